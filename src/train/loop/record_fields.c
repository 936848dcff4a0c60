#include "train/loop/record_fields.h"

#include <math.h>

#include "base/num.h"
#include "base/order.h"
#include "base/scope.h"
#include "image/codec.h"
#include "image/resample.h"
#include "vision/model/known_fields.h"
#include "vision/model/metadata.h"

/* Of the pictures trained on, and of those set aside. Every other one is also recorded from closer up. */
enum { MOST_TRAINED = 112, MOST_ASIDE = 16, MOST_PICTURES = MOST_TRAINED + MOST_ASIDE };
static const double closer_share = 0.6;

/* A field's limit is the distance within which this share of its pictures have another, times the margin.
 * Neighbours in a set show the same plants or the same drive, so those within `neighbour_share` of it do not
 * count, unless they were generated. */
static const double covered_share = 0.98, margin = 1.05, neighbour_share = 0.1;
/* Pictures that are nearly the same would give a limit that no other drive could meet, and very few or very
 * mixed ones a limit that any field could. */
static const double least_limit = 0.18, most_limit = 0.25;

typedef struct field_recorder {
    ws_look_reader *reader;
    int short_side;
    const ws_progress *progress;
    ws_image decoded, small;
    ws_region memory;
} field_recorder;

static void free_recorder(field_recorder *r)
{
    ws_look_reader_free(r->reader);
    ws_image_free(&r->decoded);
    ws_image_free(&r->small);
    ws_region_free(&r->memory);
}

static bool shows_both(const ws_corpus_set *set)
{
    for (int i = 0; i < set->train.count; i++)
        if (set->train.pictures[i]->pixels[WS_MASK_CROP] > 0 &&
            set->train.pictures[i]->pixels[WS_MASK_WEED] > 0)
            return true;
    return false;
}

static ws_status add_look(field_recorder *r, const ws_frame *frame, double share, ws_known_field *field,
                          ws_error *err)
{
    const ws_frame middle = ws_frame_middle(frame, share);
    WS_TRY(ws_image_resize(&middle, WS_LOOK_SIDE, WS_LOOK_SIDE, &r->small, err));
    field->looks[field->count++] = ws_look_of(r->reader, &r->small.frame);
    return WS_OK;
}

/* `places` says where in its set each look's picture stands, from 0 to 1. */
static double limit_of(const ws_known_field *field, const double *places, const bool *whole)
{
    double nearest[MOST_PICTURES];
    int count = 0;
    for (int i = 0; i < field->count; i++) {
        double least = most_limit;
        for (int other = 0; whole[i] && other < field->count; other++)
            if (fabs(places[other] - places[i]) > (field->synthetic ? 0 : neighbour_share))
                least = fmin(least, ws_look_distance(&field->looks[i], &field->looks[other]));
        if (whole[i])
            nearest[count++] = least;
    }
    return ws_limit(margin * ws_quantile(nearest, count, covered_share), least_limit, most_limit);
}

static ws_status record_set(field_recorder *r, const ws_corpus_set *set, ws_known_field *field, ws_error *err)
{
    double places[2 * MOST_PICTURES];
    bool whole[2 * MOST_PICTURES];
    *field = (ws_known_field){set->part.name,
                              .looks = ws_region_alloc(&r->memory, WS_COUNT(places), sizeof(ws_look))};
    if (!field->looks)
        return WS_FAIL_MEMORY(err);
    for (int aside = 0; aside < 2; aside++) {
        ws_picture_list list;
        WS_TRY(ws_picture_list_thin(aside ? &set->aside : &set->train, aside ? MOST_ASIDE : MOST_TRAINED,
                                    &r->memory, &list, err));
        for (int i = 0; i < list.count; i++) {
            if (ws_progress_stopped(r->progress))
                return WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped while recording the fields");
            const ws_image *image = &list.pictures[i]->image;
            double place = (double)i / list.count;
            /* From its file if it has one, as a user's picture comes. */
            if (set->part.examples) {
                const ptrdiff_t example = list.pictures[i] - set->pictures;
                WS_TRY(ws_image_read(set->part.examples[example].image, r->short_side, &r->decoded, err));
                image = &r->decoded;
                place = (double)example / set->part.count;
            }
            field->grey |= image->one_band;
            for (int closer = 0; closer <= (i + 1) % 2; closer++) {
                places[field->count] = place;
                whole[field->count] = !closer;
                WS_TRY(add_look(r, &image->frame, closer ? closer_share : 1, field, err));
            }
        }
    }
    field->synthetic = set->part.synthetic;
    field->limit = limit_of(field, places, whole);
    return WS_OK;
}

ws_status ws_record_fields(ws_graph *graph, const ws_corpus *corpus, ws_pool *pool,
                           const ws_progress *progress, ws_error *err)
{
    ws_model_info info;
    WS_TRY(ws_metadata_read(graph, &info, err));
    WS_SCOPED(free_recorder)
    field_recorder r = {.short_side = ws_max(info.working_size, WS_LOOK_SIDE), .progress = progress};
    WS_TRY(ws_image_reserve(&r.small, WS_PIXEL_RGBX, WS_LOOK_SIDE, WS_LOOK_SIDE, err));
    WS_TRY(ws_look_reader_create(graph, &r.small.frame, pool, &r.reader, err));
    bool any_shows_both = false;
    for (int i = 0; i < corpus->count; i++)
        any_shows_both |= shows_both(&corpus->sets[i]);
    ws_known_field fields[WS_MAX_FIELDS];
    int count = 0;
    for (int i = 0; r.reader && i < corpus->count && count < WS_MAX_FIELDS; i++)
        if (corpus->sets[i].train.count > 0 && (!any_shows_both || shows_both(&corpus->sets[i])))
            WS_TRY(record_set(&r, &corpus->sets[i], &fields[count++], err));
    return ws_known_fields_write(graph, fields, count, err);
}
