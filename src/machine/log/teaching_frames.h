/* The frames that a model can be taught a field from. Only the latest are kept, so that they show the ground
 * where the driver stopped, and not the way from the yard. */
#ifndef WS_MACHINE_LOG_TEACHING_FRAMES_H
#define WS_MACHINE_LOG_TEACHING_FRAMES_H

#include "control/geometry/machine.h"

/* In a pass's images/. The camera's number, from 1, follows. */
#define WS_TEACHING_FRAME_PREFIX "latest-camera"

enum { WS_TEACHING_FRAMES = 30 };

typedef struct ws_teaching_frames ws_teaching_frames;

/* Gives NULL for a machine that tells no crop from weed by segmenting. `machine` must outlive them. `patient`
 * is the writer thread's. The calls below do nothing with NULL. */
ws_status ws_teaching_frames_start(const ws_machine *machine, bool dry_run, const char *pass_folder,
                                   bool patient, ws_teaching_frames **frames, ws_error *err);
/* As ws_writer_thread_finish. */
void ws_teaching_frames_finish(ws_teaching_frames *frames, char *problem, size_t size);

/* Takes each frame once the controller has had it. It saves some of those of a dry run, and of a field that
 * the model does not know. */
void ws_teaching_frames_see(ws_teaching_frames *frames, const ws_control_input *frame,
                            const ws_controller *controller);

/* From any thread: how many are saved, and as ws_writer_thread_problem. */
int ws_teaching_frames_count(const ws_teaching_frames *frames);
void ws_teaching_frames_problem(ws_teaching_frames *frames, char *problem, size_t size);

#endif
