/* Pooling. Going back, each input pixel gathers from the windows that cover it, so no two threads write one
 * value. */
#include <cfloat>

#include "runtime/cuda/octet.cuh"

struct maximum {
    octet values;
    int pixels[WS_OCTET]; /* of the first in the window */
};

/* Calls visit(pixel) for each pixel of `wide` in the window. */
template <class Visit>
__device__ void visit_window(const ws_map &wide, const ws_window &w, const position &at, Visit visit)
{
    for (int row = 0; row < w.kernel[0]; row++) {
        const int y = tap_target(w, 0, at.y, row, wide.height);
        for (int column = 0; y >= 0 && column < w.kernel[1]; column++) {
            const int x = tap_target(w, 1, at.x, column, wide.width);
            if (x >= 0)
                visit(pixel_at(wide, at.image, y, x));
        }
    }
}

template <class T>
__device__ maximum find_maximum(const ws_map &wide, const ws_window &w, const position &at, int channel)
{
    maximum best;
    FOR_OCTET (i) {
        best.values[i] = -FLT_MAX / 2; /* finite in bf16 too */
        best.pixels[i] = -1;
    }
    visit_window(wide, w, at, [&](int pixel) {
        const octet x = load(place<T>(wide, pixel, channel));
        FOR_OCTET (i) {
            best.pixels[i] = x[i] > best.values[i] ? pixel : best.pixels[i];
            best.values[i] = fmaxf(x[i], best.values[i]);
        }
    });
    return best;
}

/* One over the number of cells that the window's mean is taken of. */
__device__ static float share_of(const ws_cuda_pooling &job, const position &at)
{
    const ws_window &w = job.window;
    const auto cells = [&](int axis, int start, int size) {
        const int low = w.count_padding ? -w.pad_begin[axis] : 0;
        const int high = size + (w.count_padding ? w.pad_end[axis] : 0);
        int count = 0;
        for (int tap = 0; tap < w.kernel[axis]; tap++) {
            const int cell = start * w.stride[axis] + tap * w.dilation[axis] - w.pad_begin[axis];
            count += cell >= low && cell < high;
        }
        return count;
    };
    return 1 / fmaxf(cells(0, at.y, job.wide.height) * cells(1, at.x, job.wide.width), 1);
}

template <class T> __global__ void pool(ws_cuda_pooling job)
{
    const walk own(job.narrow);
    FOR_PIXELS (pixel, own) {
        const position at(job.narrow, pixel);
        octet result = {};
        if (job.average) {
            const float share = share_of(job, at);
            visit_window(job.wide, job.window, at, [&](int source) {
                const octet x = load(place<T>(job.wide, source, own.channel));
                FOR_OCTET (i)
                    result[i] += x[i] * share;
            });
        } else {
            result = find_maximum<T>(job.wide, job.window, at, own.channel).values;
        }
        store(place<T>(job.narrow, pixel, own.channel), result);
    }
}

void ws_cuda_pool(const ws_cuda_pooling *job, cudaStream_t stream)
{
    launch(FOR_TYPE(pool, job->wide), grid_over(job->narrow), *job, stream);
}

__device__ static int4 *maxima_of(const ws_cuda_pooling &job, int pixel, int channel)
{
    return (int4 *)(job.maxima + (size_t)pixel * ws_filled(job.narrow.channels) + channel);
}

template <class T> __global__ void note_maxima(ws_cuda_pooling job)
{
    const walk own(job.narrow);
    FOR_PIXELS (pixel, own) {
        const maximum best = find_maximum<T>(job.x, job.window, position(job.narrow, pixel), own.channel);
        const int *at = best.pixels;
        maxima_of(job, pixel, own.channel)[0] = {at[0], at[1], at[2], at[3]};
        maxima_of(job, pixel, own.channel)[1] = {at[4], at[5], at[6], at[7]};
    }
}

/* What `window`, a pixel of the narrow map, sends back to `pixel`. */
template <class T> __device__ octet sent_back(const ws_cuda_pooling &job, int window, int pixel, int channel)
{
    octet dy = load(place<T>(job.narrow, window, channel));
    if (job.average) {
        const float share = share_of(job, position(job.narrow, window));
        FOR_OCTET (i)
            dy[i] *= share;
        return dy;
    }
    maximum best;
    if (job.maxima) {
        const int4 a = maxima_of(job, window, channel)[0], b = maxima_of(job, window, channel)[1];
        best = {{}, {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
    } else {
        best = find_maximum<T>(job.x, job.window, position(job.narrow, window), channel);
    }
    FOR_OCTET (i)
        dy[i] = best.pixels[i] == pixel ? dy[i] : 0;
    return dy;
}

template <class T> __global__ void pool_back(ws_cuda_pooling job)
{
    const walk own(job.wide);
    FOR_PIXELS (pixel, own) {
        const position at(job.wide, pixel);
        octet sum = {};
        for (int row = 0; row < job.window.kernel[0]; row++) {
            const int y = tap_source(job.window, 0, at.y, row, job.narrow.height);
            for (int column = 0; y >= 0 && column < job.window.kernel[1]; column++) {
                const int x = tap_source(job.window, 1, at.x, column, job.narrow.width);
                if (x < 0)
                    continue;
                const octet part =
                    sent_back<T>(job, pixel_at(job.narrow, at.image, y, x), pixel, own.channel);
                FOR_OCTET (i)
                    sum[i] += part[i];
            }
        }
        store(place<T>(job.wide, pixel, own.channel), sum);
    }
}

void ws_cuda_pool_back(const ws_cuda_pooling *job, cudaStream_t stream)
{
    if (job->maxima)
        launch(FOR_TYPE(note_maxima, job->wide), grid_over(job->narrow), *job, stream);
    launch(FOR_TYPE(pool_back, job->wide), grid_over(job->wide), *job, stream);
}
