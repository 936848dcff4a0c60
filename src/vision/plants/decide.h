/* The one decision. Whatever found a plant, its verdict comes from here. */
#ifndef WS_VISION_PLANTS_DECIDE_H
#define WS_VISION_PLANTS_DECIDE_H

#include <weedsight/plant.h>

/* A plant is treated if its weed probability is above both a half and `threshold`, which runs from 0 to 1.
 * Between the two it is unsure. */
ws_verdict ws_decide(const ws_plant *plant, double threshold);

/* The threshold that asks for `times` the odds of weed that `threshold` does. */
double ws_threshold_with_odds(double threshold, double times);

#endif
