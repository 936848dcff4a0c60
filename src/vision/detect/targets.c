#include "vision/detect/targets.h"

#include <math.h>

#include "base/error.h"
#include "base/num.h"

/* In the network's pixels. Of the plants that an edge cuts, one in five has a box that stops short of it, and
 * most of those by less than this. */
enum { EDGE_REACH = 3 };

ws_status ws_check_finds_weeds(const ws_model_info *detector, const char *path, ws_error *err)
{
    for (int i = 0; i < detector->species_count; i++)
        if (detector->species[i].role == WS_ROLE_WEED)
            return WS_OK;
    return WS_FAIL(err, WS_ERR_FORMAT,
                   "%s: none of its classes is a weed, so nothing could get a dose; for an Ultralytics "
                   "model, list them as NAME,weed in a classes.csv beside it",
                   path);
}

double ws_doubting_score(double min_score)
{
    return fmax(WS_BENEFIT_OF_DOUBT * min_score, WS_LEAST_SCORE);
}

bool ws_may_be_crop(const ws_detection *plant, double min_score)
{
    return plant->role == WS_ROLE_CROP ||
           plant->crop_score >= WS_BENEFIT_OF_DOUBT * fmax(plant->score, min_score);
}

ws_weigh_target ws_target_of(const ws_detection *plant, const ws_model_info *detector,
                             const ws_frame *picture)
{
    const float width = (float)picture->width, height = (float)picture->height;
    const float reach = EDGE_REACH * ws_minf(width, height) / (float)detector->working_size;
    const ws_box box = plant->box;
    return (ws_weigh_target){{box.left < reach ? 0 : box.left, box.top < reach ? 0 : box.top,
                              box.right > width - reach ? width : box.right,
                              box.bottom > height - reach ? height : box.bottom},
                             detector->species[plant->species].name};
}
