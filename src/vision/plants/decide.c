#include "vision/plants/decide.h"

#include <math.h>

const char *ws_verdict_name(ws_verdict verdict)
{
    static const char *const names[WS_VERDICT_COUNT] = {"unsure", "spare", "treat"};
    return (unsigned)verdict < WS_VERDICT_COUNT ? names[verdict] : "unknown";
}

ws_plant_pixels ws_plant_in_pixels(const ws_plant *plant)
{
    const long left = lroundf(plant->box.left), top = lroundf(plant->box.top);
    return (ws_plant_pixels){.x = (long)plant->x,
                             .y = (long)plant->y,
                             .area_px = lroundf(plant->area_px),
                             .left = left,
                             .top = top,
                             .width = lroundf(plant->box.right) - left,
                             .height = lroundf(plant->box.bottom) - top};
}

double ws_weed_probability(const ws_plant *plant)
{
    return plant->weed > 0 ? plant->weed / ((double)plant->weed + plant->crop) : 0;
}

ws_verdict ws_decide(const ws_plant *plant, double threshold)
{
    const double probability = ws_weed_probability(plant);
    if (!(probability > 0.5))
        return WS_SPARE;
    return probability > threshold ? WS_TREAT : WS_UNSURE;
}

ws_verdict ws_count_as(const ws_plant *plant)
{
    const double probability = ws_weed_probability(plant);
    return probability >= 2.0 / 3 ? WS_TREAT : probability <= 1.0 / 3 ? WS_SPARE : WS_UNSURE;
}

double ws_threshold_with_odds(double threshold, double times)
{
    return times * threshold / (1 - threshold + times * threshold);
}
