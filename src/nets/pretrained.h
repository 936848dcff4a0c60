/* Pretrained weights from the Hugging Face hub, which are kept in the user's cache. */
#ifndef WS_NETS_PRETRAINED_H
#define WS_NETS_PRETRAINED_H

#include <stddef.h>

#include "base/error.h"
#include "base/path.h"
#include "base/progress.h"

#define WS_WEIGHTS_FILE "model.safetensors"

/* The WS_WEIGHTS_FILE of one repository. */
typedef struct ws_pretrained {
    const char *repository; /* OWNER/NAME */
    const char *sha256;     /* in lower-case hexadecimal */
    size_t bytes;
} ws_pretrained;

/* Gives the file that is installed under XDG_DATA_DIRS, in weedsight/pretrained/OWNER/NAME, or else the one
 * in the cache, after downloading it if it is missing or is not the right one. The hub is HF_ENDPOINT if that
 * is set. The cache gets the right file whole or not at all, so processes may share it.
 */
ws_status ws_pretrained_fetch(const ws_pretrained *model, const ws_progress *progress, ws_path *path,
                              ws_error *err);

#endif
