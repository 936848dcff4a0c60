/* A lesson on the machine itself. Its frames, its taps and its models stand in lessons/CROP-N beside the
 * machine's file, so that it outlasts a power cut. */
#ifndef WS_LABEL_MACHINE_LESSON_H
#define WS_LABEL_MACHINE_LESSON_H

#include "base/path.h"
#include "label/lesson_runner.h"
#include "machine/config/machine_file.h"

/* `plan` points into it, so it must not move. */
typedef struct ws_machine_lesson {
    const ws_machine_file *file;
    ws_path folder, taps, model;
    ws_lesson_plan plan;
} ws_machine_lesson;

/* Whether a taught model would be what tells this machine's crop from weeds. */
bool ws_machine_can_be_taught(const ws_machine *machine);
/* Whether its crop has a last lesson whose model is not in use. */
bool ws_machine_lesson_waits(const ws_machine_file *file);

/* Adds the pictures in FOLDER/images, with the ground scale and the rows of the camera that took each. */
ws_status ws_machine_frames_add(const ws_machine *machine, const char *folder, ws_lesson *to, ws_error *err);

/* Begins a lesson on copies of the frames that a pass has saved, or with NULL goes on with the last one.
 * `file` must outlive it. */
ws_status ws_machine_lesson_open(const ws_machine_file *file, const char *pass_folder,
                                 ws_machine_lesson *lesson, ws_error *err);
/* Names its model in the machine's file at `path`. The old model stays where it is, and the old file is kept
 * as *kept. */
ws_status ws_machine_lesson_adopt(const ws_machine_lesson *lesson, const char *path, ws_path *kept,
                                  ws_error *err);

#endif
