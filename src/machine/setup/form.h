/* The set-up page's form, and the machine file that it stands for. A form is a JSON object of texts:
 * "layout", "camera", and values as the file would have them, such as "height": "800 mm". */
#ifndef WS_MACHINE_SETUP_FORM_H
#define WS_MACHINE_SETUP_FORM_H

#include <jansson.h>

#include "base/path.h"
#include "device/camera_search.h"
#include "machine/config/machine_file.h"

/* The layout that is the machine's own file. All that the form does not ask for stays as it is there. */
#define WS_OWN_LAYOUT "own"

/* Beside the machine's file at `path`, where the calls below write. One of them runs at a time. */
ws_path ws_draft_path(const char *path);

/* A list of {name, title, values}, which starts with the machine's own file if that can be read. The caller
 * releases it. */
ws_status ws_form_layouts(const char *path, json_t **layouts, ws_error *err);

/* Writes the draft, and reads it as the machine would read the file. `camera` is NULL to keep the layout's. A
 * failure names no file or line, as the person has seen neither. */
ws_status ws_form_read(const char *path, const json_t *form, const ws_source_settings *camera,
                       ws_machine_file **file, ws_error *err);

#endif
