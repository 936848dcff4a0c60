/* An ensemble on disk: a folder of member-001.onnx and so on, and ensemble.json. */
#ifndef WS_VISION_MODEL_ENSEMBLE_FOLDER_H
#define WS_VISION_MODEL_ENSEMBLE_FOLDER_H

#include <jansson.h>

#include "base/error.h"
#include "base/path.h"

enum { WS_MAX_MEMBERS = 999 };

typedef enum ws_combine { WS_COMBINE_MEAN, WS_COMBINE_MEDIAN } ws_combine;
/* In the enum's order, ending with NULL. */
extern const char *const ws_combine_names[];

typedef struct ws_manifest {
    int members; /* that are finished, from the first on */
    ws_combine combine;
    json_t *recipe; /* an object: all that the members' training had in common */
} ws_manifest;

/* After success the caller releases the recipe with json_decref. */
ws_status ws_manifest_read(const char *folder, ws_manifest *manifest, ws_error *err);
ws_status ws_manifest_write(const char *folder, const ws_manifest *manifest, ws_error *err);

ws_path ws_manifest_path(const char *folder);
/* `member` counts from 0. */
ws_path ws_member_path(const char *folder, int member);

#endif
