/* Cases for the kernels between the network and a mask. */
#include "kernels/trial.h"

/* Runs of like cells, since a chunk whose cells agree takes a short cut. */
static float *random_runs(trial *t, int count)
{
    float *values = random_floats(t, count);
    for (int i = 1; i < count; i++)
        values[i] = any(t, 0, 15) ? values[i - 1] : values[i];
    return values;
}

static const ws_mask_chunk *chunks_over(trial *t, int width, int cells)
{
    const int count = ws_div_up(width, WS_CHUNK_PIXELS);
    ws_mask_chunk *chunks = zeros(t, count, sizeof *chunks);
    for (int x = 0; x < count * WS_CHUNK_PIXELS; x++) {
        ws_mask_chunk *chunk = &chunks[x / WS_CHUNK_PIXELS];
        const float cell = (float)(ws_min(x, width - 1) * (cells - 1)) / (float)width;
        chunk->cells[x % WS_CHUNK_PIXELS] = cell;
        chunk->first_cell = (int)chunk->cells[0];
        chunk->last_cell = (int)ceilf(cell);
    }
    return chunks;
}

void check_classify_band(trial *t)
{
    const int cells = any_size(t, 1, 80), width = any_size(t, 1, 320), rows = any_size(t, 1, 4);
    const float *top = random_runs(t, 4 * cells), *bottom = random_runs(t, 4 * cells);
    const ws_mask_band band = {.top = top,
                               .bottom = bottom,
                               .plane = (size_t)cells,
                               .top_marks = top + 3 * (ptrdiff_t)cells,
                               .bottom_marks = bottom + 3 * (ptrdiff_t)cells,
                               .least_mark = any_float(t),
                               .cells = cells,
                               .chunks = chunks_over(t, width, cells),
                               .shares = (const float[]){0.125F, 0.375F, 0.625F, 0.875F},
                               .width = width,
                               .rows = rows};
    int32_t *scratch = new_output(t, SCRATCH, (size_t)cells * sizeof *scratch, 0);
    uint8_t *classes = new_output(t, EXACT_OUTPUT, (size_t)width * (size_t)rows, 0);
    CALL(t, classify_band, &band, scratch, classes);
}
