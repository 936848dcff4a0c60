/* A detector's scores, from its matches with the labels. AP is COCO's, as pycocotools computes it. */
#ifndef WS_EVAL_DETECT_METRICS_H
#define WS_EVAL_DETECT_METRICS_H

#include <weedsight/eval.h>

#include "eval/detect_match.h"

/* `labels` and `matched` have one entry for each image. The intervals take most of the time, and are NaN
 * unless they are asked for. */
ws_status ws_detect_scores_of(const ws_match_setup *setup, const ws_annotated_image *const *labels,
                              const ws_image_matches *matched, int images, bool interval,
                              ws_detect_scores *scores, ws_error *err);

#endif
