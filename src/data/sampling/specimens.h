/* The weighed plants of data sets, each cut out of its picture. */
#ifndef WS_DATA_SAMPLING_SPECIMENS_H
#define WS_DATA_SAMPLING_SPECIMENS_H

#include <stdatomic.h>

#include "base/pool.h"
#include "data/formats/part.h"
#include "vision/weigh/cutout.h"

typedef struct ws_specimen {
    const char
        *picture;    /* its path, the same pointer for all of a picture's plants, which follow each other */
    const char *tag; /* "" without one */
    int species;
    int group; /* the first plant with the same tag or else picture: a group is never split by a fold */
    double grams;
    double covered; /* the share that other plants hide; negative if unknown */
    bool boxed;     /* otherwise the picture shows this plant alone */
    ws_box box;
    double focal_px; /* of its camera, or 0 */

    /* Set by cutting. */
    int short_side_px; /* of its picture */
    bool missed;       /* by the detector */
    float iou;         /* of the box that was cut with the true one */
    ws_weigh_outcome outcome;
    ws_patch patch;
} ws_specimen;

/* Start with {0}. */
typedef struct ws_specimens {
    ws_specimen *plants;
    int count;
    ws_species species[WS_MAX_SPECIES];
    int species_count;
    const char *name, *role; /* of the first part, as in ws_part */
    bool synthetic;
    bool lacks_depth; /* some part has no depth/ */
    ws_region memory;
} ws_specimens;

static inline bool ws_specimen_usable(const ws_specimen *plant)
{
    return !plant->missed && plant->outcome == WS_WEIGHED;
}

/* Adds the plants in a part's weights.csv, and reads no picture whose size a camera.json gives. Plants
 * without a box get `unboxed_role`. The caller frees `set`, on failure too. */
ws_status ws_specimens_add(ws_specimens *set, const char *data, ws_part_kind kind, ws_role unboxed_role,
                           ws_error *err);
/* Keeps the species that `names` lists with commas between; with NULL, the weeds if there are any. */
ws_status ws_specimens_select(ws_specimens *set, const char *names, ws_error *err);
bool ws_specimens_any_known(const ws_specimens *set, const ws_model_info *info);
void ws_specimens_free(ws_specimens *set);

typedef struct ws_cutting {
    const ws_weigh_spec *spec;  /* if it has a range of depth, a picture far outside it is an error */
    const ws_model_info *known; /* the species that may be cut */
    float spare;                /* as for ws_patch_cut */
    /* Boxes are the true ones, unless they come from this detector, or are misplaced on purpose. */
    const ws_model *detector;
    double min_score;
    bool misplace;
    ws_pool *pool;
    const atomic_bool *stop; /* may be NULL */
} ws_cutting;

ws_status ws_specimens_cut(ws_specimens *set, const ws_cutting *cutting, ws_error *err);

#endif
