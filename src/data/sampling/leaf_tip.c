#include "data/sampling/leaf_tip.h"

#include <weedsight/segment.h>

#include "base/num.h"

/* In the sample's pixels. */
#define USUAL_LENGTH 7.0F
#define LENGTH_FACTOR 3.5F
enum { HALF_WIDTH = 28, BEYOND = 8 };

/* Moves `at` by `way` until it has left the leaf. False if it leaves the picture first. */
static bool walk_off_leaf(const ws_picture *picture, const float way[2], float at[2])
{
    const ws_frame *frame = &picture->image.frame;
    while (at[0] >= 0 && at[0] < (float)frame->width && at[1] >= 0 && at[1] < (float)frame->height) {
        const uint8_t *pixel = ws_image_row(&picture->image, (int)at[1]) + 4 * (ptrdiff_t)at[0];
        if (pixel[3] != 1 << (WS_LABEL_BITS * WS_CROP) ||
            2 * pixel[1] - pixel[0] - pixel[2] <= picture->leaf_greenness)
            return true;
        at[0] += way[0];
        at[1] += way[1];
    }
    return false;
}

void ws_sample_add_leaf_tip(ws_sample *sample, const ws_picture *picture, float step, int crop_size,
                            ws_random *random)
{
    if (picture->crop_spots.count == 0)
        return;
    ws_placement place = {.picture = picture};
    ws_placement_turn(&place, step, random);
    const int axis = ws_random_below(random, 2), sign = ws_random_chance(random, 0.5F) ? 1 : -1;
    const float *along = axis ? place.down : place.across;
    const int spot = picture->crop_spots.at[ws_random_below(random, picture->crop_spots.count)];
    const int width = picture->image.frame.width, row = spot / width;
    float tip[2] = {(float)(spot % width) + 0.5F, (float)row + 0.5F};
    if (!walk_off_leaf(picture, (float[]){(float)sign * along[0], (float)sign * along[1]}, tip))
        return;

    const int length = (int)(USUAL_LENGTH * ws_random_factor(random, LENGTH_FACTOR));
    int at[2], from[2], to[2];
    for (int i = 0; i < 2; i++) {
        at[i] = ws_random_below(random, crop_size);
        from[i] = ws_max(at[i] - (i != axis ? HALF_WIDTH : sign > 0 ? length : BEYOND), 0);
        to[i] = ws_min(at[i] + (i != axis ? HALF_WIDTH : sign > 0 ? BEYOND : length), crop_size);
    }
    const float middle = (float)crop_size / 2;
    for (int i = 0; i < 2; i++)
        place.centre[i] =
            tip[i] - ((float)at[0] - middle) * place.across[i] - ((float)at[1] - middle) * place.down[i];
    sample->inlays[sample->inlay_count++] = (ws_inlay){place, from[0], from[1], to[0], to[1], WS_CROP, true};
}
