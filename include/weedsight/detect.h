/* Pictures to plants: a box, a species and a stem for each. */
#ifndef WEEDSIGHT_DETECT_H
#define WEEDSIGHT_DETECT_H

#include <weedsight/frame.h>
#include <weedsight/model.h>
#include <weedsight/plant.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One thread drives a detector at a time. */
typedef struct ws_detector ws_detector;

/* The lowest `min_score`, which is the one to rank plants with, as for mAP. */
#define WS_LEAST_SCORE 0.001
/* A runner-up scores below this, and no model that Weedsight trains has a lower `min_score` of its own. */
#define WS_RUNNER_UP_LIMIT 0.25F

/* Zeros are the defaults. */
typedef struct ws_detect_options {
    int threads;         /* that share each frame; 0 for one per core */
    double mm_per_pixel; /* as in ws_segment_options */
    double min_score;    /* WS_LEAST_SCORE to 1; 0 for the model's own */
} ws_detect_options;

typedef struct ws_detection {
    ws_box box;           /* within the picture */
    float stem_x, stem_y; /* the box's centre, unless the model's info says `stems` */
    float score;          /* from 0 to 1 */
    float crop_score;     /* the best that any crop species scored here: for a weed, the doubt about it */
    int species;          /* an index into the species of the model's info, which give its name */
    ws_role role;         /* that species' */
    bool runner_up;       /* a plant that is listed already, as its next most likely species */
} ws_detection;

/* `plants` belongs to the detector and holds until its next use. */
typedef struct ws_detections {
    const ws_detection *plants; /* the best score first */
    int count;
    int width, height; /* of the picture */
    int faint_count; /* more follow those `count`, down to half the least score: a faint crop plant guards too
                      */
    /* The model does not recognise the picture. Every plant is then unsure, and no `crop_score` is below its
     * `score`. */
    bool unfamiliar;
    bool shrunk; /* as in ws_segmentation */
} ws_detections;

/* `model` has the task WS_TASK_DETECT and must outlive the detector. `options` may be NULL. */
ws_status ws_detector_create(const ws_model *model, const ws_detect_options *options, ws_detector **detector,
                             ws_error *err);
void ws_detector_free(ws_detector *detector);

/* Allocates only when the format or size is not one of the last few that the detector has seen. There is no
 * limit on the number of plants. */
ws_status ws_detect_frame(ws_detector *detector, const ws_frame *frame, ws_detections *result, ws_error *err);
ws_status ws_detect_file(ws_detector *detector, const char *path, ws_detections *result, ws_error *err);

/* The plants of the last picture, each with its verdict: one for each detection but the runners-up, in their
 * order. A weed is unsure if it scores half as well as crop, or if most of its box lies on a plant that may
 * be crop, even a faint one. They belong to the detector and hold until its next use. Allocates only for more
 * detections than any picture had before. */
ws_status ws_detector_plants(ws_detector *detector, const ws_plant **plants, int *count, ws_error *err);

/* Intersection over union, from 0 to 1. */
float ws_box_iou(ws_box a, ws_box b);

#ifdef __cplusplus
}
#endif

#endif
