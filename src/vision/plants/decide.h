/* The one decision. Whatever found a plant, its verdict comes from here. */
#ifndef WS_VISION_PLANTS_DECIDE_H
#define WS_VISION_PLANTS_DECIDE_H

#include <weedsight/plant.h>

/* A plant is treated if its weed probability is above both a half and `threshold`, which runs from 0 to 1.
 * Between the two it is unsure. */
ws_verdict ws_decide(const ws_plant *plant, double threshold);

/* For counts and cover, where sparing would be a bias: a plant is crop (WS_SPARE) or weed (WS_TREAT) if that
 * is twice as likely as the other. */
ws_verdict ws_count_as(const ws_plant *plant);

/* The threshold that asks for `times` the odds of weed that `threshold` does. */
double ws_threshold_with_odds(double threshold, double times);

/* For a threshold from version 1 of a model or a machine file. That bounded the share of the crop's area
 * which was called weed, where small plants count for little, so a plant needs 2.3 times its odds. */
static inline double ws_threshold_from_area(double threshold)
{
    return ws_threshold_with_odds(threshold, 2.3);
}

#endif
