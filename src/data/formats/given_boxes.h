/* The boxes that came with pictures to be weighed. */
#ifndef WS_DATA_FORMATS_GIVEN_BOXES_H
#define WS_DATA_FORMATS_GIVEN_BOXES_H

#include "batch/inputs.h"
#include "vision/dose/frame_doses.h"

/* Sets an entry of *given for each input, from the COCO file `path` or, if that is NULL, from the
 * annotations.json of the picture's part. A picture that its file does not label gets a problem. Without such
 * a file the entry has only the species from the part's weights.csv, or is NULL. All lives in inputs->memory.
 */
ws_status ws_given_boxes(ws_inputs *inputs, const char *path, const ws_given_plants *const **given,
                         ws_error *err);

#endif
