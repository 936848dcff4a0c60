/* Every call that a controller got, with its frames as they came, and a digest of each plan that it made. */
#ifndef WS_MACHINE_LOG_RECORDING_H
#define WS_MACHINE_LOG_RECORDING_H

#include <stdio.h>

#include <weedsight/depth.h>

#include <weedsight/control.h>

#include "base/path.h"
#include "device/protocols.h"
#include "image/image.h"

#define WS_RECORDING_NAME "recording.bin"
#define WS_MACHINE_COPY_NAME "machine.ini"

typedef enum ws_pass_step_kind {
    WS_STEP_INPUT,
    WS_STEP_FIX,
    WS_STEP_PLAN,
    WS_STEP_FINISH,
    WS_STEP_KINDS
} ws_pass_step_kind;

typedef struct ws_pass_step {
    ws_pass_step_kind kind;
    ws_control_input input; /* its time counts for every kind */
    ws_fix fix;
    uint64_t plan_digest;
} ws_pass_step;

uint64_t ws_plan_digest(const ws_plan *plan);

/* A recording is its header and then its steps. `folder` is that of the machine's file. */
size_t ws_recording_header_bytes(void);
void ws_recording_put_header(int64_t start_us, const char *folder, void *bytes);
size_t ws_recording_step_bytes(const ws_pass_step *step);
void ws_recording_put_step(const ws_pass_step *step, void *bytes);

/* The Weedsight that made a recording. */
typedef struct ws_recording_writer {
    char version[32];
    int order; /* below 0 if it is earlier than this one, and above 0 if later */
} ws_recording_writer;

typedef struct ws_recording {
    ws_recording_writer writer;
    ws_path path, folder;
    int64_t start_us, size;
    FILE *stream;
    ws_image colour;
    ws_depth depth;
} ws_recording;

/* The caller closes `recording`, on failure too. */
ws_status ws_recording_open(const char *path, ws_recording *recording, ws_error *err);
void ws_recording_close(ws_recording *recording);
/* A frame holds until the next call. *found is false at the end, also of a file that was cut short. */
ws_status ws_recording_next(ws_recording *recording, ws_pass_step *step, bool *found, ws_error *err);

/* As ws_recorder_start, in a folder that has the machine's file from the log. */
ws_status ws_recorder_open(const ws_machine_file *file, const char *folder, int64_t start_us,
                           ws_recorder **recorder, ws_error *err);
/* Both do nothing if `recorder` is NULL. The second is as ws_writer_thread_problem. */
void ws_recorder_add(ws_recorder *recorder, const ws_pass_step *step);
void ws_recorder_problem(ws_recorder *recorder, char *problem, size_t size);

/* Pictures stop before the disk is full, so that they leave room for the log. */
ws_status ws_check_room_for_pictures(const char *path, ws_error *err);

#endif
