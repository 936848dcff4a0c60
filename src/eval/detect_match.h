/* Matching one image's detections with its labels, by COCO's rules: the best score chooses first, and takes
 * the free plant that it overlaps most. A crowd excuses any number of boxes that lie on it. */
#ifndef WS_EVAL_DETECT_MATCH_H
#define WS_EVAL_DETECT_MATCH_H

#include <weedsight/eval.h>

#include "data/formats/annotations.h"
#include "vision/detect/detected_plants.h"

enum { WS_IOU_LEVELS = 10 }; /* 0.5 to 0.95 */
/* As in COCO, only so many of a group in an image count for AP. */
enum { WS_RANKED_PER_IMAGE = 100 };

typedef struct ws_match_setup {
    const ws_model_info *info; /* lists the model's species and then any others of the labels */
    const int *species_of;     /* by the labels' category */
    double min_score;
} ws_match_setup;

typedef struct ws_box_match {
    float score;
    int group, image, rank;              /* the rank is within its image and group */
    uint16_t hits, excused;              /* by level: it found a plant, or lies on a crowd */
    float iou, stem_error, centre_error; /* at the first level; the errors are NaN without a stem */
} ws_box_match;

/* What became of one image's detections. Start with {0}, and free `matches`. */
typedef struct ws_image_matches {
    ws_box_match *matches;
    int count;
    int missed, false_alarms; /* by role, at the least score in use */
    ws_box_plant_counts plants;
} ws_image_matches;

/* `found` goes down to WS_LEAST_SCORE, and `decided` has its plants at the least score in use. */
ws_status ws_match_image(const ws_match_setup *setup, const ws_annotated_image *labels,
                         const ws_detections *found, const ws_detected_plants *decided,
                         ws_image_matches *matched, ws_error *err);

/* Detections are matched in groups: each species, then each role, and last the weeds against the crop's
 * labels. */
static inline int ws_role_group(const ws_match_setup *setup, ws_role role)
{
    return setup->info->species_count + (int)role;
}

static inline int ws_damage_group(const ws_match_setup *setup)
{
    return ws_role_group(setup, WS_ROLE_COUNT);
}

bool ws_label_in_group(const ws_match_setup *setup, const ws_annotation *label, int group);

#endif
