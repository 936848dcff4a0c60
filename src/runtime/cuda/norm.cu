/* Batch norm. Either way it is two kernels: one sums, and the next finishes the sums and applies them. */
#include "runtime/cuda/octet.cuh"

constexpr int PIXELS_PER_SUM = 4;

static dim3 summing_grid(const ws_map &map)
{
    return grid_over(map, PIXELS_PER_SUM, MAX_SUMMING_BLOCKS);
}

__device__ static void add_totals(const walk &own, const octet &first, const octet &second, double *sums)
{
    const float totals[2] = {own.total(first), own.total(second)};
    for (int k = 0; own.has_channel && k < 2; k++)
        atomicAdd(sums + 2 * own.block_channel + k, (double)totals[k]);
}

/* About the first pixel, which keeps the variance exact in floats. */
template <class T> __global__ void sum_moments(ws_cuda_norm job)
{
    const walk own(job.x);
    const octet centre = own.end ? load(place<T>(job.x, 0, own.channel)) : octet{};
    octet sum = {}, square = {};
#pragma unroll 4
    FOR_PIXELS (pixel, own) {
        const octet x = load(place<T>(job.x, pixel, own.channel));
        FOR_OCTET (i) {
            sum[i] += x[i] - centre[i];
            square[i] += (x[i] - centre[i]) * (x[i] - centre[i]);
        }
    }
    add_totals(own, sum, square, job.sums);
}

enum { FACTOR, SHIFT, SLOPE, OFFSET };

/* The backward kernels repeat the forward result from these, so all three must round alike. */
__device__ static void set_affine(const ws_cuda_norm &job, int c, float mean, float inverse, float *terms)
{
    terms[FACTOR] = job.scale[c] * inverse;
    terms[SHIFT] = fmaf(-mean, terms[FACTOR], job.bias[c]);
}

__device__ static octet affine(octet x, const octet *terms)
{
    FOR_OCTET (i)
        x[i] = fmaf(x[i], terms[FACTOR][i], terms[SHIFT][i]);
    return x;
}

template <class T> __device__ void use_batch_statistics(const ws_cuda_norm &job, int c, float *terms)
{
    const int count = pixels_of(job.x);
    const double share = 1.0 / count, offset = job.sums[2 * c] * share;
    const float variance = fmaxf((float)(job.sums[2 * c + 1] * share - offset * offset), 0);
    const float mean = (float)*place<T>(job.x, 0, c) + (float)offset,
                inverse = rsqrtf(variance + job.epsilon);
    set_affine(job, c, mean, inverse, terms);
    if (blockIdx.x > 0)
        return;
    job.statistics[c] = mean;
    job.statistics[job.x.channels + c] = inverse;
    job.mean[c] += (mean - job.mean[c]) * (1 - job.momentum);
    job.variance[c] += (variance * count / fmaxf(count - 1, 1) - job.variance[c]) * (1 - job.momentum);
}

template <class T> __global__ void normalise(ws_cuda_norm job)
{
    const walk own(job.x);
    const int c = own.block_channel;
    float mine[2] = {};
    if (own.has_channel && job.statistics)
        use_batch_statistics<T>(job, c, mine);
    else if (own.has_channel)
        set_affine(job, c, job.mean[c], rsqrtf(job.variance[c] + job.epsilon), mine);
    octet terms[2];
    own.share_out(mine, terms);
    FOR_PIXELS (pixel, own)
        put<T>(job.out, pixel, own.channel, job.finish,
               curve_of(job.finish.curve, affine(load(place<T>(job.x, pixel, own.channel)), terms)));
}

void ws_cuda_normalise(const ws_cuda_norm *job, cudaStream_t stream)
{
    if (job->statistics)
        launch(FOR_TYPE(sum_moments, job->x), summing_grid(job->x), *job, stream);
    launch(FOR_TYPE(normalise, job->x), grid_over(job->x), *job, stream);
}

template <class T> __global__ void sum_gradients(ws_cuda_norm job)
{
    enum { MEAN = SHIFT + 1 };
    const walk own(job.x);
    float mine[3] = {};
    if (own.has_channel) {
        mine[MEAN] = job.statistics[own.block_channel];
        set_affine(job, own.block_channel, mine[MEAN], job.statistics[job.x.channels + own.block_channel],
                   mine);
    }
    octet terms[3], sum = {}, moment = {};
    own.share_out(mine, terms);
#pragma unroll 2
    FOR_PIXELS (pixel, own) {
        const octet x = load(place<T>(job.x, pixel, own.channel));
        const octet dy =
            through_curve(job.finish.curve, affine(x, terms), load(place<T>(job.dy, pixel, own.channel)));
        FOR_OCTET (i) {
            sum[i] += dy[i];
            moment[i] += dy[i] * (x[i] - terms[MEAN][i]);
        }
    }
    add_totals(own, sum, moment, job.sums);
}

template <class T> __global__ void normalise_back(ws_cuda_norm job)
{
    const walk own(job.x);
    const int c = own.block_channel;
    float mine[4] = {};
    if (own.has_channel) {
        const float mean = job.statistics[c], inverse = job.statistics[job.x.channels + c];
        const float sum = (float)job.sums[2 * c], moment = (float)job.sums[2 * c + 1] * inverse;
        set_affine(job, c, mean, inverse, mine);
        mine[SLOPE] = -mine[FACTOR] * moment * inverse / pixels_of(job.x);
        mine[OFFSET] = -mine[FACTOR] * sum / pixels_of(job.x) - mine[SLOPE] * mean;
        if (blockIdx.x == 0) {
            job.scale_gradient[c] = moment;
            job.bias_gradient[c] = sum;
        }
    }
    octet terms[4];
    own.share_out(mine, terms);
    FOR_PIXELS (pixel, own) {
        const octet x = load(place<T>(job.x, pixel, own.channel));
        octet v =
            through_curve(job.finish.curve, affine(x, terms), load(place<T>(job.dy, pixel, own.channel)));
        FOR_OCTET (i)
            v[i] = v[i] * terms[FACTOR][i] + (x[i] * terms[SLOPE][i] + terms[OFFSET][i]);
        put<T>(job.out, pixel, own.channel, job.finish, v);
    }
}

void ws_cuda_normalise_back(const ws_cuda_norm *job, cudaStream_t stream)
{
    launch(FOR_TYPE(sum_gradients, job->x), summing_grid(job->x), *job, stream);
    launch(FOR_TYPE(normalise_back, job->x), grid_over(job->x), *job, stream);
}

template <class T> __global__ void finish_sums(ws_cuda_norm job)
{
    const int c = blockIdx.x * BLOCK + threadIdx.x;
    if (c < job.x.channels)
        job.bias_gradient[c] =
            (float)(job.sums[2 * c] + (double)(float)*place<T>(job.x, 0, c) * pixels_of(job.x));
}

void ws_cuda_sum_channels(const ws_cuda_norm *job, cudaStream_t stream)
{
    launch(FOR_TYPE(sum_moments, job->x), summing_grid(job->x), *job, stream);
    launch(FOR_TYPE(finish_sums, job->x), dim3(ws_div_up(job->x.channels, BLOCK)), *job, stream);
}
