/* From boxes to plants with verdicts. `detect`, `weigh`, `eval` and the machine all come through here. */
#ifndef WS_VISION_DETECT_DETECTED_PLANTS_H
#define WS_VISION_DETECT_DETECTED_PLANTS_H

#include <weedsight/detect.h>

/* For ws_decide: a weed that scores half as well as crop is not treated. */
#define WS_BOX_THRESHOLD (2.0 / 3)

/* Start with {0}. Filling it again reuses the memory. */
typedef struct ws_detected_plants {
    ws_plant *plants; /* the best score first */
    int count;
    int faint_count; /* those after `count` score too little to be listed, but they may be crop */
    int *scratch;
    int capacity;
} ws_detected_plants;

/* Empties the list, and makes room for `count`. */
ws_status ws_detected_plants_reserve(ws_detected_plants *list, int count, ws_error *err);
void ws_detected_plants_free(ws_detected_plants *list);

/* `found` must go down to ws_guarding_score(min_score), with its faint detections. `mm_per_pixel` is 0 if
 * unknown. */
ws_status ws_detected_plants_decide(ws_detected_plants *list, const ws_detections *found,
                                    const ws_model_info *info, double min_score, double mm_per_pixel,
                                    ws_error *err);

/* A box that scores this much as crop guards what lies on it, though a plant needs `min_score`. */
double ws_guarding_score(double min_score);

/* The two steps of deciding, for boxes that come from a file. The first gives the verdict on a box alone. The
 * second casts doubt on each weed that lies on a plant which is not treated, and decides again; `scratch` has
 * room for `count`. */
ws_plant ws_plant_of_detection(const ws_detection *detection, const char *species);
typedef enum ws_box_source { WS_BOXES_DETECTED, WS_BOXES_LABELLED } ws_box_source;
void ws_doubt_weeds_on_crop(ws_plant *plants, int count, ws_box_source source, int *scratch);

/* Raises a weed's evidence for crop just enough that it is not treated when it is next decided. */
void ws_doubt_weed(ws_plant *plant);

/* A box that ends close to the picture's edge is drawn out to it, so that the plant counts as cut off. */
ws_box ws_box_to_weigh(ws_box box, const ws_model_info *detector, const ws_frame *picture);

#endif
