/* Kernels in which a pixel depends on no other: biases, curves and their slopes, sums, and Softmax. */
#include "runtime/cuda/octet.cuh"

template <class T> __global__ void apply(ws_cuda_pointwise job)
{
    const walk own(job.out);
    const octet bias = per_channel(job.bias, own.channel, job.out.channels);
    FOR_PIXELS (pixel, own) {
        octet v = load(place<T>(job.in, pixel, own.channel));
        FOR_OCTET (i)
            v[i] += bias[i];
        v = job.at.data ? through_curve(job.finish.curve, load(place<T>(job.at, pixel, own.channel)), v)
                        : curve_of(job.finish.curve, v);
        put<T>(job.out, pixel, own.channel, job.finish, v);
    }
}

void ws_cuda_apply(const ws_cuda_pointwise *job, cudaStream_t stream)
{
    launch(FOR_TYPE(apply, job->out), grid_over(job->out), *job, stream);
}

template <class T> __global__ void softmax(ws_cuda_pointwise job)
{
    const int pixel = blockIdx.x * BLOCK + threadIdx.x, channels = job.in.channels;
    if (pixel >= pixels_of(job.in))
        return;
    const T *in = place<T>(job.in, pixel, 0);
    float top = in[0], total = 0;
    for (int c = 1; c < channels; c++)
        top = fmaxf(top, in[c]);
    for (int c = 0; c < channels; c++)
        total += expf((float)in[c] - top);
    for (int c = 0; c < ws_filled(channels); c++)
        *place<T>(job.out, pixel, c) = c < channels ? expf((float)in[c] - top) / total : 0.0F;
}

void ws_cuda_softmax(const ws_cuda_pointwise *job, cudaStream_t stream)
{
    launch(FOR_TYPE(softmax, job->out), dim3(ws_div_up(pixels_of(job->out), BLOCK)), *job, stream);
}
