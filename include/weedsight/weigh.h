/* Colour and depth to the fresh weight of each plant. */
#ifndef WEEDSIGHT_WEIGH_H
#define WEEDSIGHT_WEIGH_H

#include <weedsight/depth.h>
#include <weedsight/detect.h>
#include <weedsight/dose.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One thread drives a weigher at a time. */
typedef struct ws_weigher ws_weigher;

/* Zeros are the defaults. */
typedef struct ws_weigh_options {
    int threads; /* that share a frame's plants; 0 for one per core */
    int views;   /* 1 to 8 turned and mirrored views of a plant, which are averaged; 0 for the model's own */
} ws_weigh_options;

/* Borrows everything. A model for RGB alone needs only `colour`. */
typedef struct ws_weigh_input {
    const ws_frame *colour;
    const ws_depth *depth;     /* registered to `colour`, with its holes left open */
    const ws_intrinsics *lens; /* of `colour`, at its size */
} ws_weigh_input;

typedef struct ws_weigh_target {
    ws_box box;          /* around the plant alone, or the whole picture if that shows one plant */
    const char *species; /* NULL if nobody has named it, which suits only a lone model that needs no name */
} ws_weigh_target;

/* "weighed", "unknown_species", "no_depth", "implausible_depth", "bad_box", "cut_off" or "unfamiliar". */
const char *ws_weigh_outcome_name(ws_weigh_outcome outcome);

/* Takes one model for all species, or several that know different ones. They have the task WS_TASK_WEIGH and
 * must outlive the weigher. `options` may be NULL. */
ws_status ws_weigher_create(const ws_model *const *models, int model_count, const ws_weigh_options *options,
                            ws_weigher **weigher, ws_error *err);
void ws_weigher_free(ws_weigher *weigher);

/* Whether any of its models reads depth. */
bool ws_weigher_needs_depth(const ws_weigher *weigher);
/* Fails, naming the likely cause, for a whole picture whose depth is empty or fits none of the models. */
ws_status ws_weigher_check_depth(const ws_weigher *weigher, const ws_depth *depth, ws_error *err);

/* Fills `weights`, which has room for `count`. A plant that cannot be weighed is no failure: its outcome says
 * why. Fails if the sizes in `input` disagree, or if depth comes without a lens. */
ws_status ws_weigh_plants(ws_weigher *weigher, const ws_weigh_input *input, const ws_weigh_target *targets,
                          int count, ws_weight *weights, ws_error *err);

/* What ws_dose_for takes. It borrows `species`. */
ws_dose_plant ws_weight_to_dose(const ws_weight *weight, const char *species, ws_role role);

#ifdef __cplusplus
}
#endif

#endif
