/* Cases for the kernels between camera bytes and the network. */
#include "image/taps.h"
#include "kernels/trial.h"

void check_blend_rows(trial *t)
{
    const int bytes = any_size(t, 1, 700), count = any_size(t, 1, 9), stride = bytes + any(t, 0, 9);
    uint16_t weights[9] = {0};
    const int step = 1 << any(t, 0, 8);
    for (int given = 0; given < WS_BLEND_ONE; given += step)
        weights[any(t, 0, count - 1)] += step;
    uint8_t *rows = random_bytes(t, count * stride), *out = new_output(t, EXACT_OUTPUT, (size_t)bytes, 0);
    CALL(t, blend_rows, rows, (size_t)stride, weights, count, (size_t)bytes, out);
}

void check_filter_row(trial *t)
{
    static const ws_row_layout layouts[] = {
        {1, 1, {0}}, {2, 1, {1}}, {3, 4, {2, 1, 0, 0}}, {4, 4, {0, 1, 2, 2}}};
    const ws_row_layout *layout = &layouts[any(t, 0, WS_COUNT(layouts) - 1)];
    const int pixels = any_size(t, 1, 640), outputs = any_size(t, 1, 320),
              bytes = pixels * layout->sample_bytes;
    ws_row_filter filter;
    if (!ws_row_filter_plan(&t->memory, (ws_scaling){pixels, 1, outputs}, layout, bytes, &filter))
        return;
    const uint8_t *row = random_bytes(t, bytes);
    uint8_t *out = new_output(t, EXACT_OUTPUT, (size_t)filter.blocks * WS_FILTER_BLOCK, 0);
    CALL(t, filter_row, &filter, row, out);
}

void check_yuv_to_rgbx(trial *t)
{
    static const ws_yuv_matrix matrices[] = {{16, 149, 115, -14, -34, 135}, {0, 128, 90, -22, -46, 113}};
    const int count = any_size(t, 1, 320), matrix = any(t, 0, 1);
    const uint8_t *y = random_bytes(t, count), *u = random_bytes(t, count), *v = random_bytes(t, count);
    uint8_t *rgbx = new_output(t, EXACT_OUTPUT, 4 * (size_t)count, 64);
    CALL(t, yuv_to_rgbx, y, u, v, matrices[matrix], count, rgbx);
    for (int x = 0; x < count; x++)
        rgbx[4 * x + 3] = 0; /* which is unspecified */
}
