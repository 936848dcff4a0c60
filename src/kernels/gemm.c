/* Convolution as a sum of scaled planes: a few vectors of pixels by four output channels at a time. */
#include "kernels/vec.h"

typedef enum gemm_kind { FLOATS, BYTES, BYTES_TO_FLOATS } gemm_kind;

enum { MAX_VECTORS = 4 };

INLINE void sum_floats(const ws_tile *tile, const char *in, int vectors, vf sum[][4])
{
    UNROLL
    for (int v = 0; v < vectors; v++) {
        UNROLL
        for (int o = 0; o < 4; o++)
            sum[v][o] = vf_set(tile->bias[o]);
    }
    const ws_term *end = tile->terms + tile->count;
    for (const ws_term *term = tile->terms; term < end; term++) {
        const char *plane = in + term->offset;
        vf x[MAX_VECTORS];
        UNROLL
        for (int v = 0; v < vectors; v++)
            x[v] = (vf)v_load(plane + v * VECTOR_BYTES);
        UNROLL
        for (int o = 0; o < 4; o++) {
            const vf weight = (vf)v_repeat_one_of_four(&term->weight, o);
            UNROLL
            for (int v = 0; v < vectors; v++)
                sum[v][o] = vf_fma(x[v], weight, sum[v][o]);
        }
    }
}

#ifdef HAS_CHAINS
/* Adds `length` terms in 16 bits and widens once. Two vectors at a time fit the registers. */
INLINE void add_chain(const ws_term *terms, int length, const char *in, int vectors, vi sum[][4])
{
    vchain chain[2][4];
    UNROLL
    for (int i = 0; i < length; i++) {
        vi x[2];
        UNROLL
        for (int v = 0; v < vectors; v++)
            x[v] = v_load(in + terms[i].offset + v * VECTOR_BYTES);
        UNROLL
        for (int o = 0; o < 4; o++) {
            const vi weights = v_repeat_one_of_four(&terms[i].weight, o);
            UNROLL
            for (int v = 0; v < vectors; v++)
                chain[v][o] = i == 0 ? v_chain_start(x[v], weights) : v_chain_add(chain[v][o], x[v], weights);
        }
    }
    UNROLL
    for (int v = 0; v < vectors; v++) {
        UNROLL
        for (int o = 0; o < 4; o++)
            sum[v][o] = v_chain_end(sum[v][o], chain[v][o]);
    }
}

INLINE void add_byte_terms(const ws_tile *tile, const char *in, int vectors, vi sum[][4])
{
    const ws_term *term = tile->terms;
    const ws_term *last = term + tile->count;
    UNROLL
    for (int kind = 0; kind < WS_CHAIN_LENGTHS; kind++) {
        for (const ws_term *end = term + tile->chained[kind]; term < end; term += WS_CHAIN >> kind)
            add_chain(term, WS_CHAIN >> kind, in, vectors, sum);
        if (term == last)
            break;
    }
}
#else
INLINE void add_byte_terms(const ws_tile *tile, const char *in, int vectors, vi sum[][4])
{
    const ws_term *end = tile->terms + tile->count;
    for (const ws_term *term = tile->terms; term < end; term++) {
        vi x[MAX_VECTORS];
        UNROLL
        for (int v = 0; v < vectors; v++)
            x[v] = v_load(in + term->offset + v * VECTOR_BYTES);
        UNROLL
        for (int o = 0; o < 4; o++) {
            UNROLL
            for (int v = 0; v < vectors; v++)
                sum[v][o] = v_dot(sum[v][o], x[v], &term->weight, o);
        }
    }
}
#endif

INLINE void sum_bytes(const ws_tile *tile, const char *in, int vectors, vf scaled[][4])
{
    vi sum[MAX_VECTORS][4];
    UNROLL
    for (int v = 0; v < vectors; v++) {
        UNROLL
        for (int o = 0; o < 4; o++)
            sum[v][o] = v_set(tile->start[o]);
    }
    add_byte_terms(tile, in, vectors, sum);
    UNROLL
    for (int o = 0; o < 4; o++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            scaled[v][o] = v_to_float(sum[v][o]) * vf_set(tile->scale[o]);
    }
}

/* All output channels of `vectors` vectors of pixels, of which the last has `last` cells. */
INLINE void run_column(const ws_gemm *gemm, const char *in, char *out, gemm_kind kind, int vectors, int last)
{
    const vepilogue epilogue = v_epilogue(&gemm->epilogue);
    const ptrdiff_t pitch = gemm->out_pitch;
    const ws_tile *end = gemm->tiles + gemm->tile_count;
    for (const ws_tile *tile = gemm->tiles; tile < end; tile++) {
        vf sum[MAX_VECTORS][4];
        if (kind == FLOATS)
            sum_floats(tile, in, vectors, sum);
        else
            sum_bytes(tile, in, vectors, sum);
        char *plane = out + tile->offset;
        if (kind == BYTES) {
            UNROLL
            for (int v = 0; v < vectors; v++)
                v_store_upto(plane + v * VECTOR_BYTES, v_round_to_cells(sum[v], &epilogue),
                             v + 1 < vectors ? LANES : last);
            continue;
        }
        const vf floor = vf_set(gemm->epilogue.floor);
        const int outputs = tile->outputs;
        UNROLL
        for (int o = 0; o < 4; o++) {
            UNROLL
            for (int v = 0; v < vectors; v++) {
                if (o < outputs)
                    v_store_upto(plane + o * pitch + v * VECTOR_BYTES, (vi)vf_max(floor, sum[v][o]),
                                 v + 1 < vectors ? LANES : last);
            }
        }
    }
}

INLINE void run(const ws_gemm *gemm, const char *in, char *out, int count, gemm_kind kind)
{
    const int most = kind == FLOATS ? GEMM_VECTORS : GEMM_BYTE_VECTORS;
    for (; count >= most * LANES; count -= most * LANES) {
        run_column(gemm, in, out, kind, most, LANES);
        in += most * VECTOR_BYTES;
        out += most * VECTOR_BYTES;
    }
    UNROLL
    for (int vectors = 1; vectors <= most; vectors++) {
        if (ws_div_up(count, LANES) == vectors)
            run_column(gemm, in, out, kind, vectors, count - (vectors - 1) * LANES);
    }
}

void WS_KERNEL(gemm_f32)(const ws_gemm *gemm, const char *in, char *out, int count)
{
    run(gemm, in, out, count, FLOATS);
}

void WS_KERNEL(gemm_bytes)(const ws_gemm *gemm, const char *in, char *out, int count)
{
    run(gemm, in, out, count, BYTES);
}

void WS_KERNEL(gemm_bytes_to_f32)(const ws_gemm *gemm, const char *in, char *out, int count)
{
    run(gemm, in, out, count, BYTES_TO_FLOATS);
}
