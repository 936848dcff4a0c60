#include "geo/tiles/tile_check.h"

#include <string.h>

#include "base/num.h"
#include "vision/model/model.h"

enum { FEWEST_PARTS = 3 };

ws_status ws_tile_check_init(ws_tile_check *check, const ws_tiling *tiling, const ws_model *model,
                             double photo_sides, ws_error *err)
{
    const ws_tile_span x = tiling->x.cells, y = tiling->y.cells;
    const int side = ws_clamp((int)(photo_sides * ws_model_describe(model)->working_size) / tiling->cell_px,
                              1, ws_min(x.own, y.own));
    *check = (ws_tile_check){tiling, .side = side};
    check->squares = WS_TRY_ALLOC(calloc((size_t)x.seen * (size_t)y.seen, sizeof *check->squares), err);
    const int pixels = side * tiling->cell_px;
    WS_TRY(ws_image_reserve(&check->patchwork, WS_PIXEL_RGBX, pixels, FEWEST_PARTS * pixels, err));
    const ws_frame part = ws_frame_part(&check->patchwork.frame, (ws_pixel_box){0, 0, pixels, pixels});
    return ws_recogniser_init(&check->recogniser, ws_model_member(model, 0), &part, NULL, err);
}

void ws_tile_check_free(ws_tile_check *check)
{
    ws_recogniser_free(&check->recogniser);
    ws_image_free(&check->patchwork);
    free(check->squares);
}

/* A lone cell without data, as a glint leaves, is no hole. Returns the box of the data, in cells. */
static ws_pixel_box measure_squares(const ws_tile_check *check, const uint8_t *has_data)
{
    const int columns = check->tiling->x.cells.seen, rows = check->tiling->y.cells.seen;
    int left = columns, top = rows, right = 0, bottom = 0;
    for (int y = 1; y < rows; y++)
        for (int x = 1, i = y * columns + 1; x < columns; x++, i++) {
            const uint16_t *square = check->squares + i;
            const bool solid = has_data[i] || (has_data[i - 1] && has_data[i - columns]);
            check->squares[i] =
                (uint16_t)(solid ? 1 + ws_min(ws_min(square[-1], square[-columns]), square[-columns - 1])
                                 : 0);
            if (solid)
                left = ws_min(left, x), top = ws_min(top, y), right = ws_max(right, x + 1), bottom = y + 1;
        }
    return (ws_pixel_box){left, top, ws_max(right - left, 0), ws_max(bottom - top, 0)};
}

/* Goes on from the cell `end` to the next where a square of data ends, on a lattice of half its size, and
 * round again. -1 if there is none. */
static int next_square(const ws_tile_check *check, int size, int end)
{
    const int columns = check->tiling->x.cells.seen, cells = columns * check->tiling->y.cells.seen;
    const int step = ws_div_up(size, 2);
    for (int tried = 0; tried < cells; tried++) {
        end = end + 1 < cells ? end + 1 : 0;
        if (check->squares[end] >= size && end % columns % step == 0 && end / columns % step == 0)
            return end;
    }
    return -1;
}

/* Where few whole parts have data, parts are pieced together from smaller squares that have. */
static bool patchwork_is_familiar(ws_tile_check *check, const ws_frame *seen)
{
    const int columns = check->tiling->x.cells.seen, cell = check->tiling->cell_px, side = check->side * cell;
    int size = ws_div_up(check->side, 2), end = next_square(check, size, 0), squares = 1;
    while (end < 0 && size > 1)
        end = next_square(check, size = ws_div_up(size, 2), 0);
    if (end < 0)
        return false;
    for (int other = next_square(check, size, end); other != end; other = next_square(check, size, other))
        squares++;
    const int piece = size * cell, across = ws_div_up(side, piece), pieces = FEWEST_PARTS * across * across;
    ws_pixel_box parts[FEWEST_PARTS];
    for (int i = 0, at = 0; i < pieces; i++) {
        for (; at < (int64_t)i * squares / pieces; at++)
            end = next_square(check, size, end);
        const ws_pixel_box part = parts[i % FEWEST_PARTS] =
            (ws_pixel_box){0, i % FEWEST_PARTS * side, side, side};
        const int left = i / FEWEST_PARTS % across * piece, top = i / FEWEST_PARTS / across * piece;
        const uint8_t *from = seen->planes[0] +
                              (size_t)((end / columns + 1) * cell - piece) * seen->strides[0] +
                              4 * ((end % columns + 1) * cell - piece);
        for (int y = 0; y < ws_min(piece, side - top); y++)
            memcpy(ws_image_row(&check->patchwork, part.top + top + y) + 4 * left,
                   from + (size_t)y * seen->strides[0], 4 * (size_t)ws_min(piece, side - left));
    }
    return ws_recognises_parts(&check->recogniser, &check->patchwork.frame, parts, FEWEST_PARTS);
}

static ws_pixel_box times(ws_pixel_box box, int factor)
{
    return (ws_pixel_box){box.left * factor, box.top * factor, box.width * factor, box.height * factor};
}

bool ws_tile_is_familiar(ws_tile_check *check, const ws_frame *seen, const uint8_t *has_data)
{
    if (!check->recogniser.reader)
        return true;
    const ws_tile_span x = check->tiling->x.cells, y = check->tiling->y.cells;
    const int cell = check->tiling->cell_px;
    const bool whole = !memchr(has_data, 0, (size_t)x.seen * (size_t)y.seen);
    const ws_pixel_box ground =
        whole ? (ws_pixel_box){x.margin, y.margin, x.own, y.own} : measure_squares(check, has_data);
    ws_pixel_box parts[WS_MOST_PARTS];
    int count = 0;
    for (int i = 0, all = ws_spread_parts(times(ground, cell), check->side * cell, parts); i < all; i++) {
        const int last =
            (parts[i].top / cell + check->side - 1) * x.seen + parts[i].left / cell + check->side - 1;
        if (whole || check->squares[last] >= check->side)
            parts[count++] = parts[i];
    }
    return count >= FEWEST_PARTS || whole ? ws_recognises_parts(&check->recogniser, seen, parts, count)
                                          : patchwork_is_familiar(check, seen);
}
