/* Training an ensemble: members that differ in their seed alone. */
#ifndef WS_TRAIN_SEGMENT_ENSEMBLE_H
#define WS_TRAIN_SEGMENT_ENSEMBLE_H

#include "base/ranks.h"
#include "eval/agreement.h"
#include "train/segment/segment.h"
#include "vision/model/ensemble_folder.h"

typedef struct ws_ensembling {
    ws_training training; /* of the first member, but its output is the folder; the next has the next seed */
    int members;
    const ws_combine *combine; /* NULL keeps the folder's, which at first is the mean */
    /* The training's settings by name. A folder that was begun with others is refused. Borrowed; the data's
     * checksum is added. */
    json_t *recipe;
    const ws_ranks *ranks; /* that share the members. Only the leader gets results. */
} ws_ensembling;

typedef struct ws_ensembled {
    int members; /* more than were asked for, if the folder had more */
    int trained; /* of them, by this run */
    ws_combine combine;
    ws_agreement halves;
    ws_scored *results; /* for each data set: its slice set aside, and its val, where it has them */
    int result_count;
    ws_slices data; /* owns the results and their texts */
} ws_ensembled;

/* Trains the members that the folder lacks. The caller frees ensembled->data, on failure too. */
ws_status ws_train_ensemble(const ws_ensembling *ensembling, ws_pool *pool, const ws_progress *progress,
                            ws_ensembled *ensembled, ws_error *err);

#endif
