/* Filling an empty folder so that a killed process leaves nothing that passes for a smaller data set. */
#ifndef WS_BASE_STAGING_H
#define WS_BASE_STAGING_H

#include "base/error.h"
#include "base/path.h"

typedef struct ws_staging {
    const char *folder;
    ws_path hidden; /* within `folder`, which may be a mount point: write here */
    int lock;
} ws_staging;

/* A set that is mixed with another has wrong labels. What a killed process left hidden does not count. */
ws_status ws_require_empty(const char *folder, ws_error *err);

ws_status ws_staging_begin(ws_staging *staging, const char *folder, ws_error *err);
/* The same in a folder that may hold other files. Those of the same names are replaced at the end. */
ws_status ws_staging_begin_beside(ws_staging *staging, const char *folder, ws_error *err);
/* Moves everything into the folder if `status` is WS_OK. Any failure removes it all, and nothing else. */
ws_status ws_staging_end(ws_staging *staging, ws_status status, ws_error *err);

#endif
