/* A training run's state on disk: a version, a fingerprint of the run's settings and data, and a checksum. */
#ifndef WS_TRAIN_LOOP_CHECKPOINT_H
#define WS_TRAIN_LOOP_CHECKPOINT_H

#include "base/file.h"

ws_status ws_checkpoint_write(const char *path, uint32_t fingerprint, const void *state, size_t size,
                              ws_error *err);

/* Fills `state` and sets *found if there is a file. One that is damaged, or from another run, is an error,
 * and is left as it is. */
ws_status ws_checkpoint_read(const char *path, uint32_t fingerprint, void *state, size_t size, bool *found,
                             ws_error *err);

#endif
