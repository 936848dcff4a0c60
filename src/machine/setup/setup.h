/* Setting a machine up without a terminal: looking through its cameras, trying its tools, and saving its
 * file. Any thread may make any call. form.h says what a form is. */
#ifndef WS_MACHINE_SETUP_SETUP_H
#define WS_MACHINE_SETUP_SETUP_H

#include <stdatomic.h>

#include <jansson.h>

#include "image/image.h"

typedef struct ws_setup ws_setup;

/* `path` is the machine's file, which need not exist. `quit`, which may be NULL, is as for a rig. Both must
 * outlive it. */
ws_status ws_setup_open(const char *path, const atomic_bool *quit, ws_setup **setup, ws_error *err);
/* Switches the tools off for good, and ends a wait for a picture. */
void ws_setup_end(ws_setup *setup);
void ws_setup_free(ws_setup *setup);

/* Looks for cameras, and gives {layouts, cameras: [{name, title}], crops}. The caller releases it. */
ws_status ws_setup_choices(ws_setup *setup, json_t **choices, ws_error *err);
/* A fresh frame from the camera of that name. The caller frees `picture`. */
ws_status ws_setup_look(ws_setup *setup, const char *camera, ws_image *picture, ws_error *err);

/* For a person's command only. Takes the lines of the form's tools, which can then be fired one at a time,
 * until a minute has passed without. Fails if a stop has come since the status's `stops` were `seen`. */
ws_status ws_setup_arm(ws_setup *setup, const json_t *form, uint32_t seen, ws_error *err);
/* Fires a tool, from 0, for a moment. */
ws_status ws_setup_fire(ws_setup *setup, int tool, ws_error *err);
void ws_setup_stop(ws_setup *setup);

/* Checks the form and its models, and makes it the machine's file. One that was there is kept as PATH.1,
 * PATH.2 and so on. Set-up is then done. */
ws_status ws_setup_save(ws_setup *setup, const json_t *form, ws_error *err);
/* Is done without saving, if there is a file. */
ws_status ws_setup_leave(ws_setup *setup, ws_error *err);

typedef struct ws_setup_status {
    bool done;
    int armed_tools; /* 0 while it is not armed */
    uint32_t stops;
} ws_setup_status;

/* Call it a few times a second, as it also disarms after that minute. */
ws_setup_status ws_setup_describe(ws_setup *setup);

#endif
