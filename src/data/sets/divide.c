#include "data/sets/divide.h"

#include <math.h>
#include <string.h>

#include "base/names.h"
#include "base/num.h"
#include "base/path.h"
#include "base/random.h"
#include "data/overlap/twins.h"
#include "data/sets/split.h"

/* Images are numbered among those that take part. */
typedef struct divider {
    const ws_job *job;
    int count;
    const char **paths, **stems;
    ws_landmarks *landmarks;
    ws_twins *twins;
    int *parents; /* each leads towards the image that stands for its group */
    int *sizes;   /* of the group that an image stands for, less what has been taken */
    int *order;   /* those images, shuffled */
    int *sides;
    ws_division *division;
} divider;

static int group_of(const divider *d, int image)
{
    while (d->parents[image] != image)
        image = d->parents[image] = d->parents[d->parents[image]];
    return image;
}

static void join(const divider *d, int a, int b)
{
    const int group = group_of(d, a);
    d->parents[group_of(d, b)] = group;
}

static ws_status join_videos(const divider *d, ws_error *err)
{
    WS_SCOPED(ws_names_free) ws_names firsts = {0};
    for (int i = 0; i < d->count; i++) {
        const ws_path video = ws_path_of("%.*s", (int)ws_video_name_length(d->stems[i]), d->stems[i]);
        if (ws_names_has(&firsts, video.text))
            join(d, ws_names_get(&firsts, video.text), i);
        else if (*video.text)
            WS_TRY(ws_names_set(&firsts, video.text, i, err));
    }
    return WS_OK;
}

static ws_status find_groups(const divider *d, uint64_t seed, ws_error *err)
{
    for (int i = 0; i < d->count; i++)
        d->parents[i] = i;
    WS_TRY(join_videos(d, err));
    /* Frames of one video are together already, and would crowd out the overlaps between videos. */
    for (int i = 0; i < d->count; i++)
        d->order[i] = group_of(d, i);
    WS_TRY(ws_twins_find(d->landmarks, d->order, d->count, WS_OVERLAP_SHARE, d->job->pool, d->twins, err));
    for (int i = 0; i < d->count; i++)
        for (int j = 0; j < d->twins[i].count; j++)
            join(d, i, d->twins[i].items[j].image);
    ws_random random = ws_random_stream(seed, 0);
    for (int i = 0; i < d->count; i++) {
        const int group = group_of(d, i);
        d->division->largest = ws_max(d->division->largest, ++d->sizes[group]);
        if (group != i)
            continue;
        const int place = ws_random_below(&random, ++d->division->groups);
        d->order[d->division->groups - 1] = d->order[place];
        d->order[place] = i;
    }
    return WS_OK;
}

static int take_group(const divider *d, int group, ws_side side)
{
    const int size = d->sizes[group];
    d->sides[group] = side;
    d->sizes[group] = 0;
    return size;
}

/* Takes each group that brings the total nearer to `wanted`. If that gives under half, it adds the smallest
 * of the rest, provided that training keeps as much. Returns how many are still needed: 0 unless under half.
 */
static int take_groups(const divider *d, ws_side side, int wanted)
{
    int left = 0, taken = 0, smallest = -1;
    for (int i = 0; i < d->count; i++)
        left += d->sizes[i];
    for (int i = 0; i < d->division->groups; i++) {
        const int group = d->order[i], size = d->sizes[group];
        if (size == 0 || 2 * size > left)
            continue;
        if (size < 2 * (wanted - taken) && taken + size < left)
            taken += take_group(d, group, side);
        else if (smallest < 0 || size < d->sizes[smallest])
            smallest = group;
    }
    if (2 * taken < wanted && smallest >= 0)
        taken += take_group(d, smallest, side);
    return 2 * taken < wanted ? wanted - taken : 0;
}

/* Takes the last images of the largest group, which for a video are its end. */
static void cut_run(const divider *d, ws_side side, int wanted)
{
    int largest = 0;
    for (int i = 0; i < d->count; i++)
        largest = d->sizes[i] > d->sizes[largest] ? i : largest;
    for (int i = d->count - 1; i >= 0 && wanted > 0 && d->sizes[largest] > 1; i--) {
        if (group_of(d, i) == largest && d->sides[i] == WS_SIDE_TRAIN) {
            d->sides[i] = side;
            d->sizes[largest]--;
            d->division->cut = true;
            wanted--;
        }
    }
}

/* An image that overlaps one of a later part leaves its own. This is the very search that checks a set,
 * repeated until it finds nothing, since it names only a few twins of each image. */
static ws_status part_the_sides(const divider *d, ws_error *err)
{
    for (bool changed = true; changed;) {
        WS_TRY(ws_job_step(d->job, "images compared", d->count, d->count, err));
        WS_TRY(
            ws_twins_find(d->landmarks, d->sides, d->count, WS_OVERLAP_SHARE, d->job->pool, d->twins, err));
        changed = false;
        for (int i = 0; i < d->count; i++) {
            for (int j = 0; j < d->twins[i].count; j++) {
                const int other = d->twins[i].items[j].image,
                          leaving = d->sides[i] < d->sides[other] ? i : other;
                if (d->sides[i] == WS_SIDE_BETWEEN || d->sides[other] == WS_SIDE_BETWEEN)
                    continue;
                d->sides[leaving] = WS_SIDE_BETWEEN;
                d->landmarks[leaving] = (ws_landmarks){.count = 0};
                changed = true;
            }
        }
    }
    return WS_OK;
}

static ws_status divide(const divider *d, const ws_divide_options *options, ws_error *err)
{
    WS_TRY(ws_landmarks_read_all(d->paths, d->count, d->job, d->landmarks, err));
    WS_TRY(find_groups(d, options->seed, err));
    const double shares[] = {[WS_SIDE_VAL] = options->val_share, [WS_SIDE_TEST] = options->test_share};
    int needed[WS_PART_KINDS] = {0};
    for (ws_side side = WS_SIDE_TEST; side > WS_SIDE_TRAIN; side--)
        if (shares[side] > 0)
            needed[side] = take_groups(d, side, ws_max((int)lround(shares[side] * d->count), 1));
    for (int i = 0; i < d->count; i++)
        d->sides[i] = d->sides[group_of(d, i)];
    for (ws_side side = WS_SIDE_TEST; side > WS_SIDE_TRAIN; side--)
        cut_run(d, side, needed[side]);
    WS_TRY(part_the_sides(d, err));
    int counts[WS_SIDES] = {0};
    for (int i = 0; i < d->count; i++)
        counts[d->sides[i]]++;
    if (counts[WS_SIDE_TRAIN] == 0 || counts[WS_SIDE_VAL] == 0 ||
        (options->test_share > 0 && !counts[WS_SIDE_TEST]))
        return WS_FAIL(err, WS_ERR_FORMAT, "%d image%s too little separate ground for every part; add more",
                       d->count, d->count == 1 ? " shows" : "s show");
    return WS_OK;
}

ws_status ws_dataset_divide(const ws_dataset *dataset, const ws_divide_options *options, const ws_job *job,
                            int *sides, ws_division *division, ws_error *err)
{
    *division = (ws_division){0};
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    divider d = {.job = job, .division = division};
    const size_t most = (size_t)dataset->count;
    d.paths = WS_TRY_ALLOC(ws_region_alloc(&memory, 2 * most, sizeof *d.paths), err);
    d.landmarks = WS_TRY_ALLOC(ws_region_alloc(&memory, most, sizeof *d.landmarks), err);
    d.twins = WS_TRY_ALLOC(ws_region_alloc(&memory, most, sizeof *d.twins), err);
    d.parents = WS_TRY_ALLOC(ws_region_alloc(&memory, 4 * most, sizeof *d.parents), err);
    d.stems = d.paths + most;
    d.sizes = d.parents + most;
    d.order = d.sizes + most;
    d.sides = d.order + most;
    bool any_labelled = false;
    for (int i = 0; i < dataset->count; i++)
        any_labelled |= ws_item_is_labelled(&dataset->items[i]);
    for (int i = 0; i < dataset->count; i++) {
        const ws_item *item = &dataset->items[i];
        sides[i] = any_labelled && !ws_item_is_labelled(item) ? WS_SIDE_UNLABELLED : WS_SIDE_TRAIN;
        d.paths[d.count] = item->example->image;
        d.stems[d.count] = item->example->stem;
        d.count += sides[i] == WS_SIDE_TRAIN;
    }
    WS_TRY(divide(&d, options, err));
    for (int i = 0, next = 0; i < dataset->count; i++)
        if (sides[i] == WS_SIDE_TRAIN)
            sides[i] = d.sides[next++];
    return WS_OK;
}
