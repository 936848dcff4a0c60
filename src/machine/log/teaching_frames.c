#include "machine/log/teaching_frames.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "control/geometry/camera_model.h"
#include "machine/log/frame_file.h"

#define LEAST_SPACING_MM 400.0

enum { MOST_WAITING_BYTES = 32 << 20 };

struct ws_teaching_frames {
    const ws_machine *machine;
    bool dry_run;
    ws_writer_thread *writer;
    double spacing_m, next_m;
    double camera_m[WS_MAX_CAMERAS]; /* where each last gave one */
    atomic_int count;

    /* The writer's. */
    ws_path folder, paths[WS_TEACHING_FRAMES];
    int oldest;
};

static ws_status write_frame(void *context, int camera, const void *piece, size_t size, ws_error *err)
{
    (void)size;
    ws_teaching_frames *frames = context;
    ws_path path;
    WS_TRY(ws_frame_file_write(frames->folder.text, WS_TEACHING_FRAME_PREFIX, camera, piece, &path, err));
    if (frames->count < WS_TEACHING_FRAMES)
        frames->count++;
    else
        unlink(frames->paths[frames->oldest].text);
    frames->paths[frames->oldest] = path;
    frames->oldest = (frames->oldest + 1) % WS_TEACHING_FRAMES;
    return WS_OK;
}

/* No plant may be in two frames, or a model could be checked on the plants that it was trained on. */
static double spacing_mm(const ws_machine *machine)
{
    double longest_mm = LEAST_SPACING_MM;
    ws_ground_box view;
    for (int i = 0; i < machine->camera_count; i++)
        if (ws_camera_view(&machine->cameras[i], &view))
            longest_mm = fmax(longest_mm, view.front_mm - view.rear_mm);
    return longest_mm;
}

ws_status ws_teaching_frames_start(const ws_machine *machine, bool dry_run, const char *pass_folder,
                                   bool patient, ws_teaching_frames **frames, ws_error *err)
{
    *frames = NULL;
    if (machine->mode != WS_MODE_IN_CROP)
        return WS_OK;
    ws_teaching_frames *made = *frames = WS_TRY_ALLOC(calloc(1, sizeof *made), err);
    made->machine = machine;
    made->dry_run = dry_run;
    made->folder = ws_path_of("%s", pass_folder);
    made->spacing_m = made->next_m = spacing_mm(machine) / 1000;
    const ws_writer_setup writer = {write_frame,        NULL,   made, "the saving of frames to teach from",
                                    MOST_WAITING_BYTES, patient};
    return WS_OR_RELEASE(ws_writer_thread_start(&writer, &made->writer, err), free, frames);
}

void ws_teaching_frames_finish(ws_teaching_frames *frames, char *problem, size_t size)
{
    if (frames)
        ws_writer_thread_finish(frames->writer, problem, size);
    free(frames);
}

static bool is_wanted(const ws_teaching_frames *frames, const ws_camera_status *camera)
{
    const unsigned spoilt =
        1U << WS_HOLD_NO_FRAMES | 1U << WS_HOLD_DARK | 1U << WS_HOLD_GLARE | 1U << WS_HOLD_BLUR;
    return !(camera->holds & spoilt) && (frames->dry_run || camera->holds & 1U << WS_HOLD_UNFAMILIAR);
}

void ws_teaching_frames_see(ws_teaching_frames *frames, const ws_control_input *frame,
                            const ws_controller *controller)
{
    if (!frames)
        return;
    ws_controller_status now;
    ws_controller_describe(controller, &now);
    if (now.summary.distance_m < frames->next_m || !is_wanted(frames, &now.cameras[frame->camera]))
        return;
    /* The cameras take turns. */
    for (int i = 0; i < frames->machine->camera_count; i++)
        if (is_wanted(frames, &now.cameras[i]) && frames->camera_m[i] < frames->camera_m[frame->camera])
            return;
    frames->camera_m[frame->camera] = now.summary.distance_m;
    frames->next_m = now.summary.distance_m + frames->spacing_m;
    ws_frame_file_send(frames->writer, frame, now.summary.distance_m);
}

int ws_teaching_frames_count(const ws_teaching_frames *frames)
{
    return frames ? frames->count : 0;
}

void ws_teaching_frames_problem(ws_teaching_frames *frames, char *problem, size_t size)
{
    if (frames)
        ws_writer_thread_problem(frames->writer, problem, size);
}
