/* What the rest of the library may ask of a picture weigher, beyond the public calls. */
#ifndef WS_VISION_DOSE_PICTURE_WEIGHER_H
#define WS_VISION_DOSE_PICTURE_WEIGHER_H

#include <weedsight/weigh_picture.h>

#include "vision/dose/dose_setup.h"

const ws_dose_setup *ws_picture_weigher_setup(const ws_picture_weigher *weigher);

#endif
