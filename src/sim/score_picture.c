#include <string.h>

#include "base/num.h"
#include "image/codec.h"
#include "image/draw.h"
#include "sim/score.h"

static const ws_ink treated_ink = {40, 120, 255};

static const struct {
    ws_ink ink;
    const char *label;
} marks[] = {[WS_CROP_HIT] = {{255, 0, 255}, "crop hit"},
             [WS_WEED_HIT] = {{255, 255, 255}, "weed hit"},
             [WS_WEED_MISSED] = {{255, 40, 40}, "weed missed"},
             [WS_WEED_EXCUSED] = {{255, 200, 0}, "too small, or too near the crop"}};

static void draw_ground(const ws_score *s, int64_t first_row, ws_image *image)
{
    const ws_terrain *t = s->terrain;
    for (int column = 0; column < t->width; column++)
        for (int x = 0; x < image->frame.width; x++) {
            uint8_t *rgbx = ws_image_row(image, column) + 4 * (size_t)x;
            memcpy(rgbx, &t->colours[(first_row + x) % t->rows * t->width + column], 4);
            const uint8_t tint[3] = {treated_ink.r, treated_ink.g, treated_ink.b};
            for (int i = 0; i < 3 && ws_score_is_treated(s, column, first_row + x); i++)
                rgbx[i] = (uint8_t)((3 * rgbx[i] + 2 * tint[i]) / 5);
        }
}

static void draw_plants(const ws_score *s, int64_t first_row, ws_image *image)
{
    const ws_terrain *t = s->terrain;
    for (int i = 0; i < t->plant_count; i++) {
        const ws_true_plant *plant = &t->plants[i];
        const int row = plant->centre / t->width, outcome = s->outcomes[i];
        const int x = (int)(((row - first_row) % t->rows + t->rows) % t->rows);
        if (outcome == WS_CROP_HIT)
            ws_draw_box(image, (float)(x + plant->first_row - row), (float)plant->left,
                        (float)(plant->end_row - plant->first_row), (float)(plant->right - plant->left),
                        marks[outcome].ink);
        else if (marks[outcome].label)
            ws_draw_mark(image, (float)x, (float)(plant->centre % t->width), marks[outcome].ink);
    }
}

ws_status ws_score_draw(const ws_score *s, const char *path, ws_error *err)
{
    const ws_terrain *t = s->terrain;
    const int64_t end_row = (int64_t)(s->length_mm / t->mm_per_pixel);
    const int length = (int)fmin(fmin(WS_DRAWN_MM / t->mm_per_pixel, t->rows), (double)end_row);
    WS_SCOPED(ws_image_free) ws_image image = {0};
    WS_TRY(ws_image_reserve(&image, WS_PIXEL_RGBX, length, t->width, err));
    draw_ground(s, end_row - length, &image);
    draw_plants(s, end_row - length, &image);
    ws_draw_label(&image, 0, 0, "treated", treated_ink);
    for (int i = WS_CROP_HIT; i < WS_COUNT(marks); i++)
        ws_draw_label(&image, (float)(length * (i - WS_CROP_HIT + 1)) / 8, 0, marks[i].label, marks[i].ink);
    return ws_jpeg_write(path, &image.frame, 88, err);
}
