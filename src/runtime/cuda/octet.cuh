/* What the kernels on feature maps share. A thread keeps to one octet of channels and walks over pixels, so
 * what belongs to a channel stays in its registers, and neighbouring threads read neighbouring memory. */
#ifndef WS_RUNTIME_CUDA_OCTET_CUH
#define WS_RUNTIME_CUDA_OCTET_CUH

#include <cuda_bf16.h>

#include "runtime/cuda/kernels.h"
#include "runtime/cuda/launch.cuh"

using bf16 = __nv_bfloat16;

#define FOR_OCTET(i) _Pragma("unroll") for (int i = 0; i < WS_OCTET; i++)
#define FOR_TYPE(kernel, map) ((map).bf16 ? kernel<bf16> : kernel<float>)

/* About what the largest cards run at once. Sums take fewer, since each block adds to the same totals. */
constexpr int MAX_BLOCKS = 1056, MAX_SUMMING_BLOCKS = 528, MAX_ACROSS = BLOCK / WS_OCTET;

struct octet {
    float values[WS_OCTET];
    __device__ float &operator[](int i)
    {
        return values[i];
    }
    __device__ float operator[](int i) const
    {
        return values[i];
    }
};

/* Zeros unless `wanted`. */
__device__ inline octet load_if(bool wanted, const float *from)
{
    const float4 a = wanted ? *(const float4 *)from : float4{},
                 b = wanted ? *(const float4 *)(from + 4) : float4{};
    return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
}

__device__ inline octet load_if(bool wanted, const bf16 *from)
{
    const uint4 bits = wanted ? *(const uint4 *)from : uint4{};
    const unsigned pairs[4] = {bits.x, bits.y, bits.z, bits.w};
    octet result;
    FOR_OCTET (i)
        result[i] = __uint_as_float(i % 2 ? pairs[i / 2] & 0xFFFF0000U : pairs[i / 2] << 16);
    return result;
}

template <class T> __device__ octet load(const T *from)
{
    return load_if(true, from);
}

__device__ inline void store(float *to, const octet &v)
{
    *(float4 *)to = {v[0], v[1], v[2], v[3]};
    *(float4 *)(to + 4) = {v[4], v[5], v[6], v[7]};
}

__device__ inline unsigned round_pair(float low, float high)
{
    const __nv_bfloat162_raw pair = __floats2bfloat162_rn(low, high);
    return pair.x | (unsigned)pair.y << 16;
}

__device__ inline void store(bf16 *to, const octet &v)
{
    *(uint4 *)to = {round_pair(v[0], v[1]), round_pair(v[2], v[3]), round_pair(v[4], v[5]),
                    round_pair(v[6], v[7])};
}

template <class T> __device__ T *place(const ws_map &map, int pixel, int channel)
{
    return (T *)map.data + (size_t)pixel * map.pitch + channel;
}

/* Of an array with one value a channel, which may be NULL for zeros. */
__device__ inline octet per_channel(const float *values, int channel, int channels)
{
    octet result;
    FOR_OCTET (i)
        result[i] = values && channel + i < channels ? values[channel + i] : 0;
    return result;
}

__host__ __device__ inline int pixels_of(const ws_map &map)
{
    return map.images * map.height * map.width;
}

/* The octets that a block takes side by side. */
__host__ __device__ inline int octets_across(const ws_map &map)
{
    const int octets = ws_div_up(map.channels, WS_OCTET);
    return ws_div_up(octets, ws_div_up(octets, MAX_ACROSS));
}

inline dim3 grid_over(const ws_map &map, int pixels_per_thread = 1, int most = MAX_BLOCKS)
{
    const int tiles = ws_div_up(map.channels, BLOCK);
    const int wanted = ws_div_up(pixels_of(map), BLOCK / octets_across(map) * pixels_per_thread);
    return dim3(wanted < ws_div_up(most, tiles) ? wanted : ws_div_up(most, tiles), tiles);
}

/* A thread's share of a map under grid_over. */
struct walk {
    int across, column, channel, first, end, step;
    int block_channel; /* the one that this thread looks after where the block has one job per channel */
    bool has_channel;

    __device__ explicit walk(const ws_map &map)
    {
        across = octets_across(map);
        const int rows = BLOCK / across, row = (int)threadIdx.x / across;
        column = (int)threadIdx.x % across;
        channel = ((int)blockIdx.y * across + column) * WS_OCTET;
        first = (int)blockIdx.x * rows + row;
        end = row < rows && channel < map.channels ? pixels_of(map) : 0;
        step = (int)gridDim.x * rows;
        block_channel = (int)blockIdx.y * across * WS_OCTET + (int)threadIdx.x;
        has_channel = (int)threadIdx.x < across * WS_OCTET && block_channel < map.channels;
    }

    /* The block's total for `block_channel`. */
    __device__ float total(const octet &own) const
    {
        __shared__ __align__(16) float parts[BLOCK * WS_OCTET];
        __shared__ float partial[BLOCK];
        const int width = across * WS_OCTET, ways = BLOCK / width;
        store(parts + threadIdx.x * WS_OCTET, own);
        __syncthreads();
        float sum = 0;
        for (int i = (int)threadIdx.x; i < BLOCK / across * width; i += ways * width)
            sum += parts[i];
        partial[threadIdx.x] = sum;
        __syncthreads();
        for (int i = 1; has_channel && i < ways; i++)
            sum += partial[threadIdx.x + i * width];
        return sum;
    }

    /* Hands each thread its octet of the values that were worked out for each `block_channel`. */
    template <int COUNT> __device__ void share_out(const float (&own)[COUNT], octet (&all)[COUNT]) const
    {
        __shared__ __align__(16) float values[COUNT][BLOCK];
        for (int k = 0; k < COUNT; k++)
            values[k][threadIdx.x] = own[k];
        __syncthreads();
        for (int k = 0; k < COUNT; k++)
            all[k] = load(values[k] + column * WS_OCTET);
    }
};

#define FOR_PIXELS(pixel, own) for (int pixel = (own).first; pixel < (own).end; pixel += (own).step)

struct position {
    int image, y, x;
    __device__ position(const ws_map &map, unsigned pixel)
        : image((int)(pixel / map.width / map.height)), y((int)(pixel / map.width % map.height)),
          x((int)(pixel % map.width))
    {
    }
};

__device__ inline int pixel_at(const ws_map &map, int image, int y, int x)
{
    return (image * map.height + y) * map.width + x;
}

/* Along one axis, the place in the wide map that a tap of window `at` reads, or -1 in the padding. */
__device__ inline int tap_target(const ws_window &w, int axis, int at, int tap, int size)
{
    const int target = at * w.stride[axis] + tap * w.dilation[axis] - w.pad_begin[axis];
    return target < 0 || target >= size ? -1 : target;
}

/* The other way: the window whose tap reads the wide map's place `at`, or -1. */
__device__ inline int tap_source(const ws_window &w, int axis, int at, int tap, int size)
{
    const int start = at + w.pad_begin[axis] - tap * w.dilation[axis], stride = w.stride[axis];
    const int source = stride <= 2 ? start >> (stride - 1) : start / stride;
    return start < 0 || source * stride != start || source >= size ? -1 : source;
}

__device__ inline float sigmoid(float x)
{
    return __fdividef(1, 1 + __expf(-x));
}

/* tanh(log(1 + e^x)), given e^x. */
__device__ inline float mish_gate(float power)
{
    const float n = power * (power + 2);
    return __fdividef(n, n + 2);
}

constexpr float MISH_LINEAR = 20; /* above this the gate is 1 */

__device__ inline octet curve_of(const ws_activate &curve, octet v)
{
    if (curve.function == WS_LEAKY_RELU) {
        FOR_OCTET (i)
            v[i] *= v[i] > 0 ? 1 : curve.alpha;
    } else if (curve.function == WS_MISH) {
        FOR_OCTET (i)
            v[i] *= mish_gate(__expf(fminf(v[i], MISH_LINEAR)));
    } else if (curve.function == WS_SOFTPLUS) {
        FOR_OCTET (i)
            v[i] = fmaxf(v[i], 0) + __logf(1 + __expf(-fabsf(v[i])));
    } else if (curve.function == WS_TANH) {
        FOR_OCTET (i)
            v[i] = 2 * sigmoid(2 * v[i]) - 1;
    } else {
        FOR_OCTET (i)
            v[i] = sigmoid(v[i]) * (curve.function == WS_SILU ? v[i] : 1);
    }
    return v;
}

/* `dy` times the curve's slope at `x`. */
__device__ inline octet through_curve(const ws_activate &curve, const octet &x, octet dy)
{
    if (curve.function == WS_LEAKY_RELU) {
        FOR_OCTET (i)
            dy[i] *= x[i] > 0 ? 1 : curve.alpha;
    } else if (curve.function == WS_MISH) {
        FOR_OCTET (i) {
            const float power = __expf(fminf(x[i], MISH_LINEAR)), gate = mish_gate(power);
            dy[i] *= gate + fminf(x[i], MISH_LINEAR) * (1 - gate * gate) * __fdividef(power, 1 + power);
        }
    } else {
        FOR_OCTET (i) {
            const float pace = curve.function == WS_TANH ? 2 : 1, s = sigmoid(pace * x[i]);
            const float bell = pace * pace * s * (1 - s);
            dy[i] *= curve.function == WS_SILU ? s + x[i] * bell : curve.function == WS_SOFTPLUS ? s : bell;
        }
    }
    return dy;
}

/* All of `finish` but its curve. */
template <class T>
__device__ void put(const ws_map &out, int pixel, int channel, const ws_finish &finish, octet v)
{
    if (finish.addend.data) {
        const octet addend = load(place<T>(finish.addend, pixel, channel));
        FOR_OCTET (i)
            v[i] += addend[i];
    }
    FOR_OCTET (i)
        v[i] = finish.relu && v[i] < 0 ? 0 : v[i];
    store(place<T>(out, pixel, channel), v);
}

#endif
