#include "data/sampling/variety.h"

#include <string.h>

#include <weedsight/segment.h>

#include "base/num.h"
#include "data/sampling/leaf_tip.h"

/* Factors go both ways. */
#define HALF_ZOOM 1.55F /* applied twice, so most samples stay near their own scale and some reach 2.4 */
#define COMMON_SCALE_CHANCE 0.22F
#define PASTED_ZOOM 1.4F
#define MAX_ENLARGEMENT 2.5F /* of an image as it is stored */
#define MAX_SHRINKING 4.0F
#define OTHER_SOIL_CHANCE 0.25F
#define OTHER_SOIL_CHANCE_APART 0.8F /* where the soil would tell crop from weed */
#define OTHER_WEEDS_CHANCE 0.2F
#define LEAVES_CHANCE 0.6F   /* that only the green part of an outline is pasted */
#define LEAF_TIP_CHANCE 0.4F /* for each of MAX_TIPS */
#define SPARSE_COVER 0.004   /* below this share of plants, a crop placed anywhere would be bare */
#define ODD_LIGHT_CHANCE 0.25F
#define ODD_DIMMING 0.6F
#define ODD_CAST 1.2F
#define ODD_FADING 0.3F          /* towards grey, or twice as far away from it */
#define FALSE_COLOUR_CHANCE 0.4F /* of those in odd light */
#define SOFT_FOCUS_CHANCE 0.1F

enum { MAX_COPIES = 4, MAX_TIPS = 3, GROUND_TRIES = 4 };

typedef struct sample_maker {
    const ws_corpus *corpus;
    int crop_size;
    ws_random *random;
    ws_sample sample;
} sample_maker;

static const ws_picture *random_picture(const ws_picture_list *list, ws_random *random)
{
    return list->pictures[ws_random_below(random, list->count)];
}

/* The picture's pixels to one of the image as it is stored. */
static float kept_scale(const ws_picture *picture)
{
    return (float)picture->image.frame.width / (float)picture->image.full_width;
}

/* Of one of the picture's pixels. Where the scale is unknown, all sets are alike at the working size. */
static float pixel_mm(const ws_corpus_set *set, const ws_picture *picture)
{
    return set->mm_per_pixel > 0 ? (float)set->mm_per_pixel / kept_scale(picture) : 1 / picture->detail;
}

static float limited_step(const ws_picture *picture, float step)
{
    const float stored = kept_scale(picture);
    return fminf(fmaxf(step, stored / MAX_ENLARGEMENT), fmaxf(stored, picture->detail) * MAX_SHRINKING);
}

static float own_step(const sample_maker *m, const ws_corpus_set *set, const ws_picture *picture)
{
    const float common_mm = (float)m->corpus->variety.mm_per_pixel;
    if (common_mm > 0 && ws_random_chance(m->random, COMMON_SCALE_CHANCE))
        return limited_step(picture, common_mm * ws_random_factor(m->random, WS_SCALE_TOLERANCE) /
                                         pixel_mm(set, picture));
    /* A small cut-out is not blown up to the working size. */
    const float usual = fmaxf(picture->detail, kept_scale(picture) / 1.25F);
    const float zoom = ws_random_factor(m->random, HALF_ZOOM);
    return usual * zoom * (common_mm > 0 ? ws_random_factor(m->random, HALF_ZOOM) : 1);
}

/* How many of the crop's pixels the picture's shorter side spans. */
static float span(const ws_picture *picture, float step)
{
    return (float)ws_min(picture->image.frame.width, picture->image.frame.height) / step;
}

static bool fills_crop(const sample_maker *m, const ws_picture *picture, float step)
{
    return span(picture, step) >= 0.7F * (float)m->crop_size;
}

static const ws_spots *aim_of(const ws_picture *picture, bool on_weed)
{
    const double plants = (double)(picture->pixels[WS_CROP] + picture->pixels[WS_WEED]);
    if (on_weed)
        return &picture->weed_spots;
    return plants < SPARSE_COVER * (double)picture->pixels[WS_SOIL] ? &picture->crop_spots : NULL;
}

/* Lays a picture's plants over the sample. A picture that is smaller than the crop goes anywhere in it. */
static void lay_plants(sample_maker *m, const ws_picture *picture, float step, bool on_weed, int only_class)
{
    ws_inlay inlay = {
        .place = ws_placement_random(picture, step, m->crop_size, aim_of(picture, on_weed), m->random),
        .right = m->crop_size,
        .bottom = m->crop_size,
        .only_class = only_class,
        .only_leaves = ws_random_chance(m->random, LEAVES_CHANCE)};
    if (!fills_crop(m, picture, step)) {
        const ws_frame *frame = &picture->image.frame;
        const float half = (float)m->crop_size / 2;
        const float x = ws_random_uniform(m->random, -0.8F, 0.8F) * half;
        const float y = ws_random_uniform(m->random, -0.8F, 0.8F) * half;
        const float reach = hypotf((float)frame->width, (float)frame->height) / step / 2;
        ws_placement *place = &inlay.place;
        for (int axis = 0; axis < 2; axis++)
            place->centre[axis] -= x * place->across[axis] + y * place->down[axis];
        inlay.left = ws_max(0, (int)(half + x - reach));
        inlay.top = ws_max(0, (int)(half + y - reach));
        inlay.right = ws_min(m->crop_size, (int)(half + x + reach) + 1);
        inlay.bottom = ws_min(m->crop_size, (int)(half + y + reach) + 1);
    }
    m->sample.inlays[m->sample.inlay_count++] = inlay;
}

/* From one picture or, if those are small, from a few. `mm` is the ground scale of the sample. */
static void lay_more_plants(sample_maker *m, const ws_corpus_set *set, float mm, bool weeds, int most)
{
    float covered = 0;
    for (int i = 0; i < most && covered < 0.4F; i++) {
        const ws_picture *picture = random_picture(weeds ? &set->weedy : &set->loaded, m->random);
        const float step =
            limited_step(picture, mm * ws_random_factor(m->random, PASTED_ZOOM) / pixel_mm(set, picture));
        lay_plants(m, picture, step, weeds, weeds ? WS_WEED : WS_ALL_PLANTS);
        covered += powf(span(picture, step) / (float)m->crop_size, 2);
    }
}

/* Any but `own`, each as often as the next, so that every soil and every weed gets its turn. */
static const ws_corpus_set *other_set(const sample_maker *m, const ws_corpus_set *own)
{
    const ws_corpus_set *set = &m->corpus->sets[ws_random_below(m->random, m->corpus->count - 1)];
    return set + (set >= own);
}

/* It keeps its own plants, with their labels. */
static void lay_other_ground(sample_maker *m, const ws_corpus_set *own)
{
    for (int i = 0; i < GROUND_TRIES; i++) {
        const ws_corpus_set *set = other_set(m, own);
        const ws_picture *picture = random_picture(&set->loaded, m->random);
        const float step = own_step(m, set, picture);
        m->sample.place = ws_placement_random(picture, step, m->crop_size, NULL, m->random);
        const uint64_t *pixels = picture->pixels;
        if (fills_crop(m, picture, step) && pixels[WS_SOIL] > 2 * (pixels[WS_CROP] + pixels[WS_WEED]))
            return;
    }
}

static void compose(sample_maker *m, const ws_corpus_set *set)
{
    const bool mixes = m->corpus->variety.mix_sets && m->corpus->count > 1;
    const bool on_weed = set->weedy.count > 0 && ws_random_chance(m->random, WS_WEED_CHANCE);
    const ws_picture *picture = random_picture(on_weed ? &set->weedy : &set->loaded, m->random);
    const float step = own_step(m, set, picture), mm = step * pixel_mm(set, picture);
    const bool fills = fills_crop(m, picture, step);
    const float chance = set->classes_apart ? OTHER_SOIL_CHANCE_APART : OTHER_SOIL_CHANCE;
    if (mixes && (!fills || ws_random_chance(m->random, chance))) {
        lay_other_ground(m, set);
        lay_plants(m, picture, step, on_weed, WS_ALL_PLANTS);
        if (!fills)
            lay_more_plants(m, set, mm, false, MAX_COPIES - 1);
    } else {
        m->sample.place =
            ws_placement_random(picture, step, m->crop_size, aim_of(picture, on_weed), m->random);
        ws_sample_clutter(&m->sample, set, m->crop_size, step / picture->detail, m->random);
    }
    const ws_corpus_set *donor = mixes ? other_set(m, set) : NULL;
    if (donor && donor->weedy.count > 0 && ws_random_chance(m->random, OTHER_WEEDS_CHANCE))
        lay_more_plants(m, donor, mm, true, MAX_COPIES);
    for (int i = 0; mixes && i < MAX_TIPS; i++)
        if (ws_random_chance(m->random, LEAF_TIP_CHANCE))
            ws_sample_add_leaf_tip(&m->sample, picture, step, m->crop_size, m->random);
}

/* Follows the sample's colours with another light and camera. In false colour, as from a camera with other
 * bands, red and blue are each some mixture of the two. */
static void change_light(ws_sample *sample, ws_random *random)
{
    float mix[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    if (ws_random_chance(random, FALSE_COLOUR_CHANCE))
        for (int to = 0; to < 3; to += 2) {
            mix[to][0] = ws_random_uniform(random, 0, 1);
            mix[to][2] = 1 - mix[to][0];
        }
    const float brightness = ws_random_uniform(random, ODD_DIMMING, 1);
    const float fading = ws_random_uniform(random, -2 * ODD_FADING, ODD_FADING);
    float before[3][4];
    memcpy(before, sample->colour, sizeof before);
    memset(sample->colour, 0, sizeof before);
    for (int to = 0; to < 3; to++) {
        const float gain = brightness * ws_random_factor(random, ODD_CAST);
        for (int via = 0; via < 3; via++)
            for (int from = 0; from < 4; from++)
                sample->colour[to][from] +=
                    gain * ((1 - fading) * mix[to][via] + fading / 3) * before[via][from];
    }
}

ws_sample ws_sample_varied(const ws_corpus *corpus, int crop_size, int index, int count, ws_random *random,
                           int *source)
{
    ws_random ahead = *random;
    const ws_corpus_set *set = ws_corpus_set_random(corpus, index, count, &ahead);
    if (source)
        *source = (int)(set - corpus->sets);
    const ws_variety *variety = &corpus->variety;
    if (!variety->mix_sets && !variety->any_light && variety->mm_per_pixel == 0)
        return ws_sample_random(corpus, crop_size, index, count, random);
    *random = ahead;
    sample_maker m = {.corpus = corpus, .crop_size = crop_size, .random = random};
    compose(&m, set);
    ws_sample_recolour(&m.sample, random);
    ws_sample_spoil(&m.sample, crop_size, random);
    if (variety->any_light && ws_random_chance(random, ODD_LIGHT_CHANCE))
        change_light(&m.sample, random);
    if (variety->any_light && ws_random_chance(random, SOFT_FOCUS_CHANCE))
        m.sample.blur[0] = m.sample.blur[1] = 1 + ws_random_chance(random, 0.25F);
    return m.sample;
}
