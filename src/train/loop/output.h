/* Finding out before long work that its result can be stored. */
#ifndef WS_TRAIN_LOOP_OUTPUT_H
#define WS_TRAIN_LOOP_OUTPUT_H

#include "base/error.h"

/* Creates the file's folder and tries writing there; a file that has the name is untouched. Refuses the very
 * file that `input` names, which may be NULL, and any picture or video. */
ws_status ws_output_check(const char *path, const char *input, ws_error *err);

#endif
