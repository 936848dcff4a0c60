/* As gemm.c, on cells of two channels in bfloat16. Products come twice as fast as floats', so eight output
 * channels share each load. */
#include "kernels/bf16.h"

enum { OUTPUTS = 8, MOST_VECTORS = 3 };

void WS_KERNEL(pair_bf16)(const float *low, const float *high, void *cells, int count)
{
    for (int i = 0; i < count; i += LANES)
        v_store_upto((int32_t *)cells + i,
                     pair(vf_load_upto(low + i, count - i), vf_load_upto(high + i, count - i)), count - i);
}

INLINE void sum_two_tiles(const ws_tile *tile, const char *in, int vectors, vf sum[OUTPUTS][MOST_VECTORS])
{
    UNROLL
    for (int o = 0; o < OUTPUTS; o++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            sum[o][v] = vf_set(tile[o / 4].bias[o % 4]);
    }
    const ws_term *first = tile[0].terms, *second = tile[1].terms;
    for (const ws_term *end = first + tile->count; first < end; first++, second++) {
        vi x[MOST_VECTORS];
        UNROLL
        for (int v = 0; v < vectors; v++)
            x[v] = v_load(in + first->offset + v * VECTOR_BYTES);
        UNROLL
        for (int o = 0; o < OUTPUTS; o++) {
            const vi weight = v_repeat_one_of_four(o < 4 ? &first->weight : &second->weight, o % 4);
            UNROLL
            for (int v = 0; v < vectors; v++)
                sum[o][v] = add_pair_products(sum[o][v], x[v], weight);
        }
    }
}

/* Of `vectors` vectors of pixels, the last has `last` cells. */
INLINE void run_column(const ws_gemm *gemm, const char *in, char *out, int vectors, int last)
{
    const vf floor = vf_set(gemm->epilogue.floor);
    const ptrdiff_t pitch = gemm->out_pitch;
    for (const ws_tile *tile = gemm->tiles, *end = tile + gemm->tile_count; tile < end; tile += 2) {
        vf sum[OUTPUTS][MOST_VECTORS];
        sum_two_tiles(tile, in, vectors, sum);
        const int outputs[2] = {tile[0].outputs, tile[1].outputs};
        char *const planes[2] = {out + tile[0].offset, out + tile[1].offset};
        UNROLL
        for (int o = 0; o < OUTPUTS; o++) {
            UNROLL
            for (int v = 0; v < vectors; v++)
                if (o % 4 < outputs[o / 4])
                    v_store_upto(planes[o / 4] + o % 4 * pitch + v * VECTOR_BYTES,
                                 (vi)vf_max(floor, sum[o][v]), v + 1 < vectors ? LANES : last);
        }
    }
}

void WS_KERNEL(gemm_bf16)(const ws_gemm *gemm, const char *in, char *out, int count)
{
    while (count > 0) {
        const int left = ws_div_up(count, LANES);
        /* A lone vector would wait for its own sums. */
        const int vectors = left == MOST_VECTORS + 1 ? 2 : ws_min(left, MOST_VECTORS);
        const int last = ws_min(count - (vectors - 1) * LANES, LANES);
        UNROLL
        for (int size = 1; size <= MOST_VECTORS; size++)
            if (size == vectors)
                run_column(gemm, in, out, size, last);
        count -= vectors * LANES;
        in += vectors * VECTOR_BYTES;
        out += vectors * VECTOR_BYTES;
    }
}
