/* Moving and picking cells, whatever they hold. */
#include "kernels/vec.h"

INLINE vi load_evens(const uint32_t *in)
{
    return v_reorder(v_evens(v_load(in), v_load(in + LANES)));
}

static void gather_row(const uint32_t *in, uint32_t *out, int count, int stride)
{
    if (stride == 1) {
        for (int x = 0; x < count; x += LANES)
            v_store(out + x, v_load(in + x));
    } else if (stride == 2) {
        for (ptrdiff_t x = 0; x < count; x += LANES)
            v_store(out + x, load_evens(in + 2 * x));
    } else if (stride == 4) {
        for (ptrdiff_t x = 0; x < count; x += LANES)
            v_store(out + x, v_reorder(v_evens(load_evens(in + 4 * x),
                                               load_evens(in + 4 * x + 2 * (ptrdiff_t)LANES))));
    } else {
        for (ptrdiff_t x = 0; x < count; x++)
            memcpy(out + x, in + x * stride, WS_CELL);
    }
}

static void fill(uint32_t *out, int from, int to, uint32_t cell)
{
    for (int x = from; x < to; x++)
        memcpy(out + x, &cell, WS_CELL);
}

void WS_KERNEL(gather)(const ws_gather *plan, const void *in, void *out, int rows)
{
    const ws_gather g = *plan;
    /* Output columns `begin` to `end` - 1 come from inside the row. */
    const int begin = g.first < 0 ? ws_min(ws_div_up(-g.first, g.stride), g.out_width) : 0;
    const int end = ws_clamp(ws_div_up(ws_max(g.width - g.first, 0), g.stride), begin, g.out_width);
    for (ptrdiff_t r = 0; r < rows; r++) {
        uint32_t *to = (uint32_t *)out + r * g.out_width;
        fill(to, 0, begin, g.pad);
        if (begin < end)
            gather_row((const uint32_t *)in + r * g.row_step + (g.first + begin * g.stride), to + begin,
                       end - begin, g.stride);
        fill(to, end, g.out_width, g.pad);
    }
}

void WS_KERNEL(double_cells)(const void *in, void *out, int width, int rows)
{
    const int out_width = 2 * width;
    for (ptrdiff_t r = 0; r < rows; r++) {
        const uint32_t *from = (const uint32_t *)in + r * width;
        uint32_t *to = (uint32_t *)out + 2 * r * out_width;
        for (int x = 0; x < out_width; x += LANES) {
            const vi cells = v_load_upto(from + x / 2, width - x / 2);
            const vi doubled = v_zip_low(cells, cells);
            v_store_upto(to + x, doubled, out_width - x);
            v_store_upto(to + out_width + x, doubled, out_width - x);
        }
    }
}

void WS_KERNEL(maximum)(const char *in, const int32_t *offsets, int planes, void *out, int count, bool bytes)
{
    for (int i = 0; i < count; i += LANES, in += VECTOR_BYTES) {
        vi largest = v_load(in + offsets[0]);
        for (int p = 1; p < planes; p++) {
            const vi cells = v_load(in + offsets[p]);
            largest = bytes ? v_max_bytes(largest, cells) : (vi)vf_max((vf)largest, (vf)cells);
        }
        v_store_upto((uint32_t *)out + i, largest, count - i);
    }
}

void WS_KERNEL(adopt_bytes)(void *cells, int count)
{
    for (int i = 0; BYTE_SHIFT != 0 && i < count; i += LANES) {
        uint32_t *at = (uint32_t *)cells + i;
        v_store_upto(at, (vi)((vu8)v_load_upto(at, count - i) - BYTE_SHIFT), count - i);
    }
}
