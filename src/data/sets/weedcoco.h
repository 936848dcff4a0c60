/* WeedCOCO's names of categories. */
#ifndef WS_DATA_SETS_WEEDCOCO_H
#define WS_DATA_SETS_WEEDCOCO_H

#include "data/formats/annotations.h"

/* A role alone, or with a botanical name in lower case, as in "weed: chenopodium album". A species whose
 * botanical name is unknown gives "crop" or "weed: UNSPECIFIED". */
ws_path ws_weedcoco_name(const ws_category *category);

#endif
