/* What a detector's answers must pass before a plant is weighed and treated. */
#ifndef WS_VISION_DETECT_TARGETS_H
#define WS_VISION_DETECT_TARGETS_H

#include <weedsight/weigh.h>

/* A plant is spared on this share of the score that it takes to be treated. */
#define WS_BENEFIT_OF_DOUBT 0.5

/* A detector that does not know its weeds would seem to save all the herbicide. */
ws_status ws_check_finds_weeds(const ws_model_info *detector, const char *path, ws_error *err);

/* The least score to detect with, so as to see every crop plant that deserves that benefit. */
double ws_doubting_score(double min_score);

/* Whether it is a crop plant, or a weed that scores too well as one. */
bool ws_may_be_crop(const ws_detection *plant, double min_score);

/* A box that ends close to the picture's edge is drawn out to it, so that the plant counts as cut off. */
ws_weigh_target ws_target_of(const ws_detection *plant, const ws_model_info *detector,
                             const ws_frame *picture);

#endif
