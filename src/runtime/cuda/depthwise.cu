/* Depthwise convolutions, which have too little arithmetic for cuDNN's matrix kernels. A window is taken in
 * tiles of 3x3 taps, whose weights or sums stay in registers; most windows are one such tile. */
#include "runtime/cuda/octet.cuh"

constexpr int TILE = 3, PIXELS_PER_GRADIENT = 8;

#define FOR_TILE(i) _Pragma("unroll") for (int i = 0; i < TILE; i++)

/* Calls visit(row, column, values) for each tap of the tile at (top, left) that lies inside `in`. */
template <class T, bool TRANSPOSED, class Visit>
__device__ void visit_tile(const ws_map &in, const ws_window &w, const position &at, int channel, int top,
                           int left, Visit visit)
{
    const auto find = [&](int axis, int from, int tap, int size) {
        return tap >= w.kernel[axis] ? -1
               : TRANSPOSED          ? tap_source(w, axis, from, tap, size)
                                     : tap_target(w, axis, from, tap, size);
    };
    int rows[TILE], columns[TILE];
    FOR_TILE (i) {
        rows[i] = find(0, at.y, top + i, in.height);
        columns[i] = find(1, at.x, left + i, in.width);
    }
    /* No branch lies between the loads, so all nine are in flight together. */
    FOR_TILE (row)
        FOR_TILE (column) {
            const bool inside = (rows[row] | columns[column]) >= 0;
            const int pixel = pixel_at(in, at.image, rows[row], columns[column]);
            visit(row, column, load_if(inside, place<T>(in, inside ? pixel : 0, channel)));
        }
}

__device__ static float *tap_of(const ws_cuda_depthwise &job, int row, int column, int channel)
{
    const ws_window &w = job.window;
    return row < w.kernel[0] && column < w.kernel[1]
               ? job.weights + (row * w.kernel[1] + column) * ws_filled(job.wide.channels) + channel
               : nullptr;
}

template <class T, bool TRANSPOSED, bool ONE_TILE>
__global__ void __launch_bounds__(BLOCK, 2) filter(ws_cuda_depthwise job)
{
    const ws_map &in = TRANSPOSED ? job.narrow : job.wide, &out = TRANSPOSED ? job.wide : job.narrow;
    const walk own(out);
    if (own.first >= own.end)
        return;
    octet weights[TILE][TILE];
    const auto load_weights = [&](int top, int left) {
        FOR_TILE (row)
            FOR_TILE (column) {
                const float *tap = tap_of(job, top + row, left + column, own.channel);
                weights[row][column] = load_if(tap != nullptr, tap);
            }
    };
    if (ONE_TILE)
        load_weights(0, 0);
    FOR_PIXELS (pixel, own) {
        octet sum = job.bias ? per_channel(job.bias, own.channel, out.channels) : octet{};
        for (int top = 0; top < (ONE_TILE ? 1 : job.window.kernel[0]); top += TILE)
            for (int left = 0; left < (ONE_TILE ? 1 : job.window.kernel[1]); left += TILE) {
                if (!ONE_TILE)
                    load_weights(top, left);
                visit_tile<T, TRANSPOSED>(in, job.window, position(out, pixel), own.channel, top, left,
                                          [&](int row, int column, const octet &x) {
                                              FOR_OCTET (i)
                                                  sum[i] += x[i] * weights[row][column][i];
                                          });
            }
        put<T>(out, pixel, own.channel, job.finish, sum);
    }
}

template <bool TRANSPOSED> void launch_filter(const ws_cuda_depthwise &job, cudaStream_t stream)
{
    const bool one = job.window.kernel[0] <= TILE && job.window.kernel[1] <= TILE;
    launch(job.wide.bf16 ? (one ? filter<bf16, TRANSPOSED, true> : filter<bf16, TRANSPOSED, false>)
                         : (one ? filter<float, TRANSPOSED, true> : filter<float, TRANSPOSED, false>),
           grid_over(TRANSPOSED ? job.wide : job.narrow, 1, MAX_BLOCKS / 4), job, stream);
}

void ws_cuda_filter(const ws_cuda_depthwise *job, cudaStream_t stream)
{
    launch_filter<false>(*job, stream);
}

void ws_cuda_filter_transposed(const ws_cuda_depthwise *job, cudaStream_t stream)
{
    launch_filter<true>(*job, stream);
}

template <class T> __global__ void __launch_bounds__(BLOCK, 2) filter_gradient(ws_cuda_depthwise job)
{
    const walk own(job.narrow);
    const int tiles_across = ws_div_up(job.window.kernel[1], TILE);
    const int top = blockIdx.z / tiles_across * TILE, left = blockIdx.z % tiles_across * TILE;
    octet sums[TILE][TILE] = {};
    FOR_PIXELS (pixel, own) {
        const octet dy = load(place<T>(job.narrow, pixel, own.channel));
        visit_tile<T, false>(job.wide, job.window, position(job.narrow, pixel), own.channel, top, left,
                             [&](int row, int column, const octet &x) {
                                 FOR_OCTET (i)
                                     sums[row][column][i] += x[i] * dy[i];
                             });
    }
    FOR_TILE (row)
        FOR_TILE (column) {
            const float total = own.total(sums[row][column]);
            float *tap = tap_of(job, top + row, left + column, own.block_channel);
            if (own.has_channel && tap)
                atomicAdd(tap, total);
        }
}

void ws_cuda_filter_gradient(const ws_cuda_depthwise *job, cudaStream_t stream)
{
    dim3 grid = grid_over(job->narrow, PIXELS_PER_GRADIENT, MAX_BLOCKS / 4);
    grid.z = ws_div_up(job->window.kernel[0], TILE) * ws_div_up(job->window.kernel[1], TILE);
    launch(FOR_TYPE(filter_gradient, job->wide), grid, *job, stream);
}
