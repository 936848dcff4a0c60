/* What our own machine needs of a recorder, beyond <weedsight/control.h>. */
#ifndef WS_MACHINE_LOG_RECORDER_H
#define WS_MACHINE_LOG_RECORDER_H

#include "machine/log/recording.h"

/* As ws_recorder_start, in a folder that has the machine's file from the log. */
ws_status ws_recorder_open(const ws_machine_file *file, const char *folder, int64_t start_us,
                           ws_recorder **recorder, ws_error *err);
/* Both do nothing if `recorder` is NULL. The second is as ws_writer_thread_problem. */
void ws_recorder_add(ws_recorder *recorder, const ws_pass_step *step);
void ws_recorder_problem(ws_recorder *recorder, char *problem, size_t size);

/* Pictures stop before the disk is full, so that they leave room for the log. */
ws_status ws_check_room_for_pictures(const char *path, ws_error *err);

#endif
