#include "data/sampling/augment.h"

#include <weedsight/segment.h>

/* The ranges of the changes. Factors go both ways. */
#define FREE_TURN_CHANCE 0.5F /* otherwise a multiple of 90 degrees, which leaves no empty corners */
#define MAX_ZOOM 1.6F
#define MAX_BRIGHTNESS 1.5F
#define MAX_SATURATION 1.6F
#define MAX_CONTRAST 1.3F
#define MAX_CAST 1.12F
#define PATCH_CHANCE 0.4F
#define OVERLAP_CHANCE 0.25F
#define PASTE_CHANCE 0.45F
#define MAX_DONOR_SHRINK 2.5F
#define SHADOW_CHANCE 0.2F
#define MAX_SHADOW 0.6F
#define BLUR_CHANCE 0.15F

const ws_corpus_set *ws_corpus_set_random(const ws_corpus *corpus, int index, int count, ws_random *random)
{
    double place = (index + (double)ws_random_uniform(random, 0, 1)) / count;
    int i = 0;
    for (; i < corpus->count - 1 && place >= corpus->sets[i].share; i++)
        place -= corpus->sets[i].share;
    return &corpus->sets[i];
}

void ws_placement_turn(ws_placement *place, float step, ws_random *random)
{
    const float quarters = ws_random_chance(random, FREE_TURN_CHANCE) ? ws_random_uniform(random, 0, 4)
                                                                      : (float)ws_random_below(random, 4);
    const float mirror = ws_random_chance(random, 0.5F) ? -1 : 1;
    place->across[0] = step * cosf(quarters * (float)M_PI_2);
    place->across[1] = step * sinf(quarters * (float)M_PI_2);
    place->down[0] = -mirror * place->across[1];
    place->down[1] = mirror * place->across[0];
}

float ws_centre_random(float side, float reach, const float *near, ws_random *random)
{
    const float margin = fminf(reach, side / 2);
    /* Drawn a little too wide and pushed back in, so that the picture's edges are seen often enough. */
    const float wanted = near ? *near + reach * ws_random_uniform(random, -0.7F, 0.7F)
                              : ws_random_uniform(random, margin / 2, side - margin / 2);
    return fminf(fmaxf(wanted, margin), side - margin);
}

ws_placement ws_placement_random(const ws_picture *picture, float step, int crop_size, const ws_spots *spots,
                                 ws_random *random)
{
    ws_placement place = {.picture = picture};
    ws_placement_turn(&place, step, random);
    const bool aimed = spots && spots->count > 0;
    const int size[2] = {picture->image.frame.width, picture->image.frame.height};
    const int spot = aimed ? spots->at[ws_random_below(random, spots->count)] : 0;
    const int plant[2] = {spot % size[0], spot / size[0]};
    for (int axis = 0; axis < 2; axis++) {
        const float near = (float)plant[axis];
        place.centre[axis] =
            ws_centre_random((float)size[axis], step * (float)crop_size / 2, aimed ? &near : NULL, random);
    }
    return place;
}

static ws_placement random_placement(const ws_corpus_set *set, int crop_size, bool on_weed, float shrink,
                                     ws_random *random)
{
    const ws_picture_list *list = on_weed ? &set->weedy : &set->loaded;
    const ws_picture *picture = list->pictures[ws_random_below(random, list->count)];
    const float step = picture->detail * shrink * ws_random_factor(random, MAX_ZOOM);
    return ws_placement_random(picture, step, crop_size, on_weed ? &picture->weed_spots : NULL, random);
}

/* From the same data set, since one field's weed may be another's crop. Crop plants are pasted small: stunted
 * ones are rare in the labels, and a network that takes small for weed would kill them. */
static void choose_donor(ws_sample *sample, const ws_corpus_set *set, int crop_size, float shrink,
                         ws_random *random)
{
    const bool weeds = ws_random_chance(random, 0.5F);
    shrink *= weeds ? 1 : ws_random_uniform(random, 1, MAX_DONOR_SHRINK);
    sample->donor_class = weeds ? WS_WEED : WS_CROP;
    sample->donor = random_placement(set, crop_size, weeds, shrink, random);
}

/* A corner of the crop shows another picture of the same data set, so that a plant's place in its row is not
 * all that names it. */
static void add_patch(ws_sample *sample, const ws_corpus_set *set, int crop_size, float shrink,
                      ws_random *random)
{
    int from[2], to[2];
    for (int axis = 0; axis < 2; axis++) {
        const int length = crop_size / 3 + ws_random_below(random, crop_size - crop_size / 3);
        from[axis] = ws_random_chance(random, 0.5F) ? 0 : crop_size - length;
        to[axis] = from[axis] + length;
    }
    const bool on_weed = set->weedy.count > 0 && ws_random_chance(random, WS_WEED_CHANCE);
    const ws_placement place = random_placement(set, crop_size, on_weed, shrink, random);
    sample->inlays[sample->inlay_count++] =
        (ws_inlay){place, from[0], from[1], to[0], to[1], WS_ALL_CLASSES, false};
}

/* Weeds that lie over the crop's leaves, where the two are hardest to part. */
static void add_overlap(ws_sample *sample, const ws_corpus_set *set, int crop_size, float shrink,
                        ws_random *random)
{
    const ws_placement place = random_placement(set, crop_size, true, shrink, random);
    sample->inlays[sample->inlay_count++] = (ws_inlay){place, 0, 0, crop_size, crop_size, WS_WEED, false};
}

/* A straight edge through the crop, from sharp to soft. */
static void choose_shadow(ws_sample *sample, float crop_size, ws_random *random)
{
    const float angle = ws_random_uniform(random, 0, 2 * (float)M_PI);
    const float softness = crop_size * ws_random_uniform(random, 0.01F, 0.15F);
    sample->shadow.a = cosf(angle) / softness;
    sample->shadow.b = sinf(angle) / softness;
    sample->shadow.c = -sample->shadow.a * ws_random_uniform(random, 0, crop_size);
    sample->shadow.c -= sample->shadow.b * ws_random_uniform(random, 0, crop_size);
    sample->shadow.depth = ws_random_uniform(random, MAX_SHADOW / 3, MAX_SHADOW);
}

void ws_sample_recolour(ws_sample *sample, ws_random *random)
{
    static const float luma[3] = {0.299F, 0.587F, 0.114F};
    const float mid_grey = 0.45F;
    const float brightness = ws_random_factor(random, MAX_BRIGHTNESS);
    const float saturation = ws_random_factor(random, MAX_SATURATION);
    const float contrast = ws_random_factor(random, MAX_CONTRAST);
    for (int to = 0; to < 3; to++) {
        const float gain = brightness * ws_random_factor(random, MAX_CAST);
        for (int from = 0; from < 3; from++)
            sample->colour[to][from] =
                gain * contrast * ((1 - saturation) * luma[from] + (from == to ? saturation : 0));
        sample->colour[to][3] = gain * (1 - contrast) * mid_grey;
    }
}

void ws_sample_spoil(ws_sample *sample, int crop_size, ws_random *random)
{
    if (ws_random_chance(random, SHADOW_CHANCE))
        choose_shadow(sample, (float)crop_size, random);
    if (ws_random_chance(random, BLUR_CHANCE)) {
        const int axis = ws_random_below(random, 2);
        sample->blur[axis] = 1 + ws_random_below(random, WS_MAX_BLUR);
    }
}

void ws_sample_clutter(ws_sample *sample, const ws_corpus_set *set, int crop_size, float shrink,
                       ws_random *random)
{
    if (set->weedy.count > 0 && ws_random_chance(random, PASTE_CHANCE))
        choose_donor(sample, set, crop_size, shrink, random);
    if (ws_random_chance(random, PATCH_CHANCE))
        add_patch(sample, set, crop_size, shrink, random);
    if (set->weedy.count > 0 && ws_random_chance(random, OVERLAP_CHANCE))
        add_overlap(sample, set, crop_size, shrink, random);
}

ws_sample ws_sample_random(const ws_corpus *corpus, int crop_size, int index, int count, ws_random *random)
{
    const ws_corpus_set *set = ws_corpus_set_random(corpus, index, count, random);
    const bool on_weed = set->weedy.count > 0 && ws_random_chance(random, WS_WEED_CHANCE);
    ws_sample sample = {.place = random_placement(set, crop_size, on_weed, 1, random)};
    ws_sample_recolour(&sample, random);
    ws_sample_clutter(&sample, set, crop_size, 1, random);
    ws_sample_spoil(&sample, crop_size, random);
    return sample;
}
