#include "data/sampling/canopy.h"

#include <string.h>

#include "base/num.h"

enum { FLAT = 8 * WS_HEIGHT_STEPS_PER_MM, RAISED = 30 * WS_HEIGHT_STEPS_PER_MM };

static bool is_leaf(const ws_canopy *canopy, const ws_patch_pixel *pixel)
{
    const int64_t votes = canopy->votes[ws_patch_colour(pixel)];
    return !ws_patch_is_black(pixel) && (votes != 0 ? votes > 0 : ws_patch_is_green(pixel));
}

void ws_canopy_learn(ws_canopy *canopy, const ws_patch *patch)
{
    const ws_patch_pixel *pixel = patch->pixels;
    for (int y = 0; patch->ground_mm > 0 && y < patch->height; y++)
        for (int x = 0; x < patch->width; x++, pixel++) {
            /* In a box, what is flat may be a rosette's leaf. */
            const bool in_box = ws_box_holds(patch->box, x, y);
            if (in_box && pixel->height > RAISED)
                canopy->votes[ws_patch_colour(pixel)]++;
            else if ((patch->whole || !in_box) && pixel->height < FLAT && !ws_patch_is_black(pixel))
                canopy->votes[ws_patch_colour(pixel)]--;
        }
}

double ws_canopy_area(const ws_canopy *canopy, const ws_patch *patch)
{
    int leaves = 0;
    for (int y = 0; y < patch->height; y++)
        for (int x = 0; x < patch->width; x++)
            leaves += ws_box_holds(patch->box, x, y) && is_leaf(canopy, &patch->pixels[y * patch->width + x]);
    return leaves * (double)patch->pixel_area;
}

void ws_canopy_mask(const ws_canopy *canopy, const ws_patch *patch, uint8_t *mask)
{
    memset(mask, 0, (size_t)patch->width * (size_t)patch->height);
    const ws_patch_pixel *pixel = patch->pixels;
    for (int y = 0; y < patch->height; y++)
        for (int x = 0; x < patch->width; x++, pixel++) {
            if (!is_leaf(canopy, pixel) && pixel->height <= RAISED)
                continue;
            for (int v = ws_max(0, y - 1); v <= ws_min(y + 1, patch->height - 1); v++)
                for (int u = ws_max(0, x - 1); u <= ws_min(x + 1, patch->width - 1); u++)
                    mask[v * patch->width + u] = 1;
        }
}

static ws_patch_pixel mean_ground(const ws_patch *patch, const uint8_t *mask)
{
    int64_t r = 0, g = 0, b = 0, count = 0;
    for (int i = 0; i < patch->width * patch->height; i++)
        if (!mask[i] && !ws_patch_is_black(&patch->pixels[i])) {
            r += patch->pixels[i].r;
            g += patch->pixels[i].g;
            b += patch->pixels[i].b;
            count++;
        }
    count += count == 0;
    return (ws_patch_pixel){(int16_t)(r / count), (int16_t)(g / count), (int16_t)(b / count), 0};
}

ws_patch ws_canopy_transplant(const ws_patch *plant, const uint8_t *mask, const ws_patch *other,
                              const uint8_t *other_mask, ws_patch_pixel *pixels)
{
    const ws_patch_pixel paint = mean_ground(other, other_mask);
    for (int y = 0, i = 0; y < plant->height; y++) {
        const int row = y * other->height / plant->height * other->width;
        for (int x = 0; x < plant->width; x++, i++) {
            const int from = row + (other->width == plant->width ? x : x * other->width / plant->width);
            pixels[i] = mask[i] ? plant->pixels[i] : other_mask[from] ? paint : other->pixels[from];
        }
    }
    ws_patch result = *plant;
    result.pixels = pixels;
    return result;
}
