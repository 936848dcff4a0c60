/* Kernels that only move values: into and out of maps, between them, and to and from packed weights. */
#include "runtime/cuda/octet.cuh"

/* Here neighbouring threads take neighbouring pixels, as the planes have them. */
static dim3 grid_over_planes(const ws_map &map)
{
    return dim3(ws_div_up(map.height * map.width, BLOCK), ws_div_up(map.channels, WS_OCTET), map.images);
}

template <class T> __global__ void import_planes(ws_cuda_planes job)
{
    const ws_map &map = job.map;
    const int cells = map.height * map.width, cell = blockIdx.x * BLOCK + threadIdx.x;
    const int channel = blockIdx.y * WS_OCTET, image = blockIdx.z;
    if (cell >= cells)
        return;
    octet v = {};
    if (job.rgbx_pitch) {
        const uchar4 pixel =
            ((const uchar4 *)job.planes)[cell / map.width * job.rgbx_pitch + cell % map.width];
        v = {{pixel.x / 255.0F, pixel.y / 255.0F, pixel.z / 255.0F}};
    } else {
        FOR_OCTET (i)
            if (channel + i < map.channels)
                v[i] = job.planes[((size_t)image * map.channels + channel + i) * cells + cell];
    }
    store(place<T>(map, image * cells + cell, channel), v);
}

void ws_cuda_import(const ws_cuda_planes *job, cudaStream_t stream)
{
    launch(FOR_TYPE(import_planes, job->map), grid_over_planes(job->map), *job, stream);
}

template <class T> __global__ void export_planes(ws_cuda_planes job)
{
    const ws_map &map = job.map;
    const int cells = map.height * map.width, cell = blockIdx.x * BLOCK + threadIdx.x;
    const int channel = blockIdx.y * WS_OCTET, image = blockIdx.z;
    if (cell >= cells)
        return;
    const octet v = load(place<T>(map, image * cells + cell, channel));
    FOR_OCTET (i)
        if (channel + i < map.channels)
            job.planes[((size_t)image * map.channels + channel + i) * cells + cell] = v[i];
}

void ws_cuda_export(const ws_cuda_planes *job, cudaStream_t stream)
{
    launch(FOR_TYPE(export_planes, job->map), grid_over_planes(job->map), *job, stream);
}

template <class T> __global__ void copy_channels(const __grid_constant__ ws_cuda_copies job)
{
    const auto &run = job.runs[blockIdx.y];
    const bool last = run.to + run.channels == job.out.channels;
    const bool whole =
        run.from % WS_OCTET == 0 && run.to % WS_OCTET == 0 && (last || run.channels % WS_OCTET == 0);
    const unsigned span =
        (last ? ws_filled(job.out.channels) - run.to : run.channels) / (whole ? WS_OCTET : 1);
    const unsigned count = pixels_of(job.out) * span;
    for (unsigned at = blockIdx.x * BLOCK + threadIdx.x; at < count; at += gridDim.x * BLOCK) {
        const int pixel = at / span, channel = at % span * (whole ? WS_OCTET : 1);
        const T *from = place<T>(run.in, pixel, run.from + channel);
        T *to = place<T>(job.out, pixel, run.to + channel);
        if (whole)
            store(to, load(from));
        else
            *to = channel < run.channels ? *from : T(0.0F);
    }
}

void ws_cuda_copy(const ws_cuda_copies *job, cudaStream_t stream)
{
    int widest = 0;
    for (int i = 0; i < job->count; i++)
        widest = job->runs[i].channels > widest ? job->runs[i].channels : widest;
    const int blocks = ws_div_up(pixels_of(job->out) * ws_div_up(widest, WS_OCTET), BLOCK);
    launch(FOR_TYPE(copy_channels, job->out), dim3(blocks < MAX_BLOCKS ? blocks : MAX_BLOCKS, job->count),
           *job, stream);
}

template <class T> __global__ void move(ws_cuda_shift job)
{
    const walk own(job.out);
    FOR_PIXELS (pixel, own) {
        const position at(job.out, pixel);
        const int y = at.y - job.by[0], x = at.x - job.by[1];
        const bool inside = y >= 0 && y < job.in.height && x >= 0 && x < job.in.width;
        store(place<T>(job.out, pixel, own.channel),
              inside ? load(place<T>(job.in, pixel_at(job.in, at.image, y, x), own.channel)) : octet{});
    }
}

void ws_cuda_move(const ws_cuda_shift *job, cudaStream_t stream)
{
    launch(FOR_TYPE(move, job->out), grid_over(job->out), *job, stream);
}

static __global__ void pack(ws_cuda_packing job)
{
    const ws_weight_run run = item_of_block(job.runs, job.count);
    const unsigned first = (blockIdx.x - run.first_block) * WS_WEIGHTS_PER_BLOCK;
    const unsigned count = run.rows * run.columns * run.taps;
    for (unsigned at = first + threadIdx.x; at < first + WS_WEIGHTS_PER_BLOCK && at < count; at += BLOCK) {
        /* Stores are the ones to keep together. */
        const unsigned inner = job.back ? run.taps : run.columns, outer = job.back ? run.columns : run.taps;
        const unsigned low = at % inner, high = at / inner % outer, row = at / inner / outer;
        const unsigned column = job.back ? high : low, tap = job.back ? low : high;
        float &plain = run.plain[((size_t)row * run.plain_columns + column) * run.taps + tap];
        const size_t packed =
            (size_t)row * run.row_stride + tap * run.tap_stride + row / run.group_rows * run.columns + column;
        if (job.back)
            plain = run.bf16 ? (float)((bf16 *)run.packed)[packed] : ((float *)run.packed)[packed];
        else if (run.bf16)
            ((bf16 *)run.packed)[packed] = plain;
        else
            ((float *)run.packed)[packed] = plain;
    }
}

void ws_cuda_pack(const ws_cuda_packing *job, cudaStream_t stream)
{
    if (job->count > 0)
        launch(pack, dim3(job->blocks), *job, stream);
}
