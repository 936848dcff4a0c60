#include "vision/segment/gaps.h"

#include <math.h>

#include "base/num.h"

static size_t pixel_of_cell(int cell, float cells, int pixels)
{
    return (size_t)ws_min((int)(((float)cell + 0.5F) / cells * (float)pixels), pixels - 1);
}

void ws_gaps_clear(const ws_frame *frame, const ws_probabilities *grid, float *values)
{
    for (int row = 0; row < grid->rows; row++) {
        const uint8_t *pixels =
            frame->planes[0] + pixel_of_cell(row, grid->covered_rows, frame->height) * frame->strides[0];
        for (int column = 0; column < grid->columns; column++) {
            if (pixels[4 * pixel_of_cell(column, grid->covered_columns, frame->width) + 3] > 0)
                continue;
            for (int c = 0; c < WS_CLASS_COUNT; c++)
                values[(c * grid->rows + row) * grid->columns + column] = c == WS_SOIL;
        }
    }
}

ws_ground_cover ws_cover_without_gaps(ws_ground_cover cover, double gap_share)
{
    const double plants = cover.crop + cover.weed + cover.unsure;
    const double scale = 1 / fmax(1 - gap_share, plants / 100);
    return (ws_ground_cover){100 - scale * plants, scale * cover.crop, scale * cover.weed,
                             scale * cover.unsure};
}
