/* The optimiser's step, in a number of launches that does not depend on the number of parameters. */
#include "runtime/cuda/launch.cuh"
#include "train/cuda/kernels.h"

constexpr int TILE = WS_PRODUCT_TILE, MAX_MEASURING_BLOCKS = 1056;

struct announcement {
    ws_step_facts facts, *to;
};

static __global__ void announce(announcement job)
{
    if (threadIdx.x == 0)
        *job.to = job.facts;
}

void ws_cuda_announce(const ws_step_facts *facts, ws_step_facts *to, cudaStream_t stream)
{
    launch(announce, dim3(1), announcement{*facts, to}, stream);
}

__device__ static void add_block_sum(double *total, float own)
{
    const float sum = block_sum(own);
    if (threadIdx.x == 0)
        atomicAdd(total, (double)sum);
}

static __global__ void measure_gradient(ws_cuda_optimizer job)
{
    float sum = 0;
#pragma unroll 4
    for (size_t i = blockIdx.x * BLOCK + threadIdx.x; i < job.value_count; i += gridDim.x * BLOCK)
        sum += job.gradients[i] * job.gradients[i];
    add_block_sum(job.squares + job.parameter_count, sum);
}

/* A block's values of one parameter. It has none if the gradient is not finite. */
struct portion {
    ws_cuda_parameter parameter;
    int index;
    ws_update by;
    size_t first, end;

    __device__ explicit portion(const ws_cuda_optimizer &job)
    {
        const double squares = job.squares[job.parameter_count];
        index = (int)(&item_of_block(job.parameters, job.parameter_count) - job.parameters);
        parameter = job.parameters[index];
        by = job.facts->by;
        by.clip = ws_clip_for(squares);
        by.keep = parameter.decays ? by.keep : 1;
        const int start = ((int)blockIdx.x - parameter.first_block) * WS_VALUES_PER_BLOCK;
        const int stop =
            start + WS_VALUES_PER_BLOCK < parameter.count ? start + WS_VALUES_PER_BLOCK : parameter.count;
        first = parameter.offset + start + threadIdx.x;
        end = isfinite(squares) ? parameter.offset + stop : 0;
    }
};

static __global__ void update(ws_cuda_optimizer job)
{
    const portion own(job);
    if (blockIdx.x == 0 && threadIdx.x == 0)
        *job.facts->outcome = own.end ? job.facts->loss : (double)NAN;
    float squares = 0;
    for (size_t i = own.first; i < own.end; i += BLOCK) {
        float mean = job.mean[i], square = job.square[i];
        if (own.parameter.longer_side) {
            square = ws_muon_direction(own.by, job.gradients[i], &mean);
            squares += square * square;
        } else {
            ws_adamw_step(own.by, job.gradients[i], job.values + i, &mean, &square);
        }
        job.mean[i] = mean;
        job.square[i] = square;
    }
    if (own.parameter.longer_side)
        add_block_sum(job.squares + own.index, squares);
}

struct strided {
    const float *values;
    int row_step, depth_step, rows;
};

/* Calls put(row, column, value) for the tile of a times the transpose of b that starts at (top, left). Each
 * thread has 2x2 of it, and fetches the next slab while it multiplies one. */
template <class Put>
__device__ void multiply(const strided &a, const strided &b, int depth, int top, int left, Put put)
{
    constexpr int EACH = TILE * TILE / BLOCK, HALF = TILE / 2;
    __shared__ float slabs[2][TILE][TILE + 1];
    float next[2][EACH], sums[2][2] = {};
    const int fast = threadIdx.x % TILE, slow = threadIdx.x / TILE, y = threadIdx.x / HALF,
              x = threadIdx.x % HALF;
    const auto fetch = [&](const strided &m, int first_row, int start, float *to) {
        for (int i = 0; i < EACH; i++) {
            const int row = first_row + (m.depth_step == 1 ? slow * EACH + i : fast);
            const int k = start + (m.depth_step == 1 ? fast : slow * EACH + i);
            to[i] = row < m.rows && k < depth ? m.values[row * m.row_step + k * m.depth_step] : 0;
        }
    };
    const auto lay = [&](const strided &m, const float *from, float(*slab)[TILE + 1]) {
        for (int i = 0; i < EACH; i++)
            (m.depth_step == 1 ? slab[fast][slow * EACH + i] : slab[slow * EACH + i][fast]) = from[i];
    };
    fetch(a, top, 0, next[0]);
    fetch(b, left, 0, next[1]);
    for (int start = 0; start < depth; start += TILE) {
        __syncthreads();
        lay(a, next[0], slabs[0]);
        lay(b, next[1], slabs[1]);
        __syncthreads();
        fetch(a, top, start + TILE, next[0]);
        fetch(b, left, start + TILE, next[1]);
        for (int k = 0; k < TILE; k++)
            for (int i = 0; i < 4; i++)
                sums[i / 2][i % 2] += slabs[0][k][y + i / 2 * HALF] * slabs[1][k][x + i % 2 * HALF];
    }
    for (int i = 0; i < 4; i++)
        if (top + y + i / 2 * HALF < a.rows && left + x + i % 2 * HALF < b.rows)
            put(top + y + i / 2 * HALF, left + x + i % 2 * HALF, sums[i / 2][i % 2]);
}

enum product { GRAM, FACTOR, NEXT };

struct evening {
    ws_cuda_optimizer optimizer;
    int round;
};

template <product WHICH> __global__ void even_out(evening job)
{
    const ws_cuda_optimizer &o = job.optimizer;
    const ws_cuda_matrix m = item_of_block(o.matrices[WHICH == NEXT], o.matrix_count);
    const int tile = (int)blockIdx.x - m.first_block, down = ws_div_up(m.side, TILE);
    const int top = tile % down * TILE, left = tile / down * TILE;
    const float scale = job.round == 0 ? ws_evening_scale(o.squares[m.parameter]) : 1;
    const float *now = job.round % 2 ? m.copies[1] : m.copies[0];
    float *next = job.round % 2 ? m.copies[0] : m.copies[1];
    const strided wide = {now, m.side_step, m.length_step, m.side}, gram = {m.gram, m.side, 1, m.side};
    if (WHICH == GRAM)
        multiply(wide, wide, m.length, top, left, [&](int row, int column, float sum) {
            m.gram[row * m.side + column] = sum * scale * scale;
        });
    else if (WHICH == FACTOR)
        multiply(gram, gram, m.side, top, left, [&](int row, int column, float sum) {
            m.factor[row * m.side + column] =
                scale * ws_evening_factor(row == column, m.gram[row * m.side + column], sum);
        });
    else
        multiply(
            {m.factor, m.side, 1, m.side}, {now, m.length_step, m.side_step, m.length}, m.side, top, left,
            [&](int row, int column, float sum) { next[row * m.side_step + column * m.length_step] = sum; });
}

static __global__ void follow_directions(ws_cuda_optimizer job)
{
    const portion own(job);
    const float step = ws_muon_step(own.by, own.parameter.longer_side);
    for (size_t i = own.first; own.parameter.longer_side && i < own.end; i += BLOCK)
        job.values[i] = job.values[i] * own.by.keep - step * job.square[i];
}

void ws_cuda_optimise(const ws_cuda_optimizer *job, cudaStream_t stream)
{
    static_assert(WS_EVENING_ROUNDS % 2 == 0, "the direction must end where it began");
    launch(measure_gradient, dim3(job->blocks < MAX_MEASURING_BLOCKS ? job->blocks : MAX_MEASURING_BLOCKS),
           *job, stream);
    launch(update, dim3(job->blocks), *job, stream);
    if (job->matrix_count == 0)
        return;
    for (int round = 0; round < WS_EVENING_ROUNDS; round++) {
        launch(even_out<GRAM>, dim3(job->tiles[0]), evening{*job, round}, stream);
        launch(even_out<FACTOR>, dim3(job->tiles[0]), evening{*job, round}, stream);
        launch(even_out<NEXT>, dim3(job->tiles[1]), evening{*job, round}, stream);
    }
    launch(follow_directions, dim3(job->blocks), *job, stream);
}
