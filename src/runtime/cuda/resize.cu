/* Resize and its gradient, from tables of where each row and column comes from. */
#include "runtime/cuda/octet.cuh"

__device__ static float weight_of(const ws_blend &blend, int source)
{
    return (blend.first == source ? 1 - blend.share : 0) + (blend.second == source ? blend.share : 0);
}

template <class T> __device__ void add_weighted(octet &sum, float weight, const T *from)
{
    const octet v = load_if(weight != 0, from);
    FOR_OCTET (i)
        sum[i] += weight * v[i];
}

template <class T> __global__ void resize(ws_cuda_resizing job)
{
    const walk own(job.result);
    FOR_PIXELS (pixel, own) {
        const position at(job.result, pixel);
        const ws_blend row = job.blends[at.y], column = job.blends[job.result.height + at.x];
        octet sum = {};
        for (int y = row.first; y <= row.second; y++)
            for (int x = column.first; x <= column.second; x++)
                add_weighted(sum, weight_of(row, y) * weight_of(column, x),
                             place<T>(job.source, pixel_at(job.source, at.image, y, x), own.channel));
        put<T>(job.result, pixel, own.channel, job.finish, sum);
    }
}

void ws_cuda_resize(const ws_cuda_resizing *job, cudaStream_t stream)
{
    launch(FOR_TYPE(resize, job->result), grid_over(job->result), *job, stream);
}

template <class T> __global__ void resize_back(ws_cuda_resizing job)
{
    const walk own(job.source);
    FOR_PIXELS (pixel, own) {
        const position at(job.source, pixel);
        const int *rows = job.readers + 2 * at.y, *columns = job.readers + 2 * (job.source.height + at.x);
        octet sum = {};
        for (int y = rows[0]; y < rows[1]; y++)
            for (int x = columns[0]; x < columns[1]; x++)
                add_weighted(
                    sum, weight_of(job.blends[y], at.y) * weight_of(job.blends[job.result.height + x], at.x),
                    place<T>(job.result, pixel_at(job.result, at.image, y, x), own.channel));
        put<T>(job.source, pixel, own.channel, job.finish, sum);
    }
}

void ws_cuda_resize_back(const ws_cuda_resizing *job, cudaStream_t stream)
{
    launch(FOR_TYPE(resize_back, job->result), grid_over(job->source), *job, stream);
}
