#include "machine/run/pass.h"

#include <stdlib.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "image/codec.h"
#include "machine/log/append_file.h"
#include "machine/log/writer_thread.h"

enum { RECORDING_BYTES = 128 << 20, FRAMES_BYTES = 32 << 20, JPEG_QUALITY = 95 };
enum { KEPT_FREE_MB = 50, TOTALS_EVERY_US = 10000000 };

struct ws_pass {
    const ws_machine_file *file;
    ws_controller *controller;
    ws_plan plan;
    ws_pass_log *log;
    ws_path folder;
    int64_t totals_us;
    ws_writer_thread *frames;
    double next_frame_m[WS_MAX_CAMERAS];
    ws_writer_thread *recorder;
    ws_append_file recording; /* the recorder's */
    bool recording_cut;       /* after a gap, the rest would not replay */
};

/* A frame for labelling, before its pixels. */
typedef struct saved_frame {
    ws_frame frame;
    double distance_m;
} saved_frame;

/* Pictures stop early, so that they leave room for the log. */
static ws_status check_room(const ws_pass *pass, ws_error *err)
{
    struct statvfs disk;
    if (statvfs(pass->folder.text, &disk) == 0 &&
        (uint64_t)disk.f_bavail * disk.f_frsize >> 20 < KEPT_FREE_MB)
        return WS_FAIL(err, WS_ERR_IO, "%s: under %d MB are free", pass->folder.text, KEPT_FREE_MB);
    return WS_OK;
}

static ws_status write_frame(void *context, int camera, const void *bytes, size_t size, ws_error *err)
{
    (void)size;
    const ws_pass *pass = context;
    const saved_frame *saved = bytes;
    const ws_path folder = ws_path_join(pass->folder.text, "images");
    WS_TRY(check_room(pass, err));
    WS_TRY(ws_make_folder(folder.text, err));
    return ws_jpeg_write(
        ws_path_of("%s/camera%d-%09.0fmm.jpg", folder.text, camera + 1, 1000 * saved->distance_m).text,
        &saved->frame, JPEG_QUALITY, err);
}

static ws_status write_step(void *context, int kind, const void *bytes, size_t size, ws_error *err)
{
    ws_pass *pass = context;
    if (kind)
        WS_TRY(check_room(pass, err));
    return ws_append_file_add(&pass->recording, bytes, size, err);
}

static ws_status sync_steps(void *context, ws_error *err)
{
    return ws_append_file_sync(&((ws_pass *)context)->recording, err);
}

static void record(ws_pass *pass, const ws_pass_step *step)
{
    if (!pass->recorder || pass->recording_cut)
        return;
    const bool is_frame = step->kind == WS_STEP_INPUT && step->input.kind == WS_INPUT_FRAME;
    void *room = ws_writer_thread_reserve(pass->recorder, is_frame, ws_recording_step_bytes(step));
    pass->recording_cut = !room;
    if (!room)
        return;
    ws_recording_put_step(step, room);
    ws_writer_thread_send(pass->recorder);
}

static void save_frame(ws_pass *pass, const ws_input *input)
{
    const double distance_m = ws_controller_summary(pass->controller).distance_m;
    if (distance_m < pass->next_frame_m[input->camera])
        return;
    pass->next_frame_m[input->camera] = distance_m + pass->file->log.frame_every_mm / 1000;
    const ws_frame *frame = &input->frame.colour;
    saved_frame *saved = ws_writer_thread_reserve(
        pass->frames, input->camera,
        sizeof *saved + ws_frame_packed_bytes(frame->format, frame->width, frame->height));
    if (!saved)
        return;
    *saved = (saved_frame){ws_frame_pack(frame, (uint8_t *)(saved + 1)), distance_m};
    ws_writer_thread_send(pass->frames);
}

static void take_event(void *context, const ws_event *event)
{
    ws_pass *pass = context;
    if (pass->log)
        ws_pass_log_event(pass->log, event);
}

ws_status ws_pass_create(const ws_machine_file *file, int threads, ws_pass **pass, ws_error *err)
{
    ws_pass *p = *pass = calloc(1, sizeof *p);
    if (!p)
        return WS_FAIL_MEMORY(err);
    p->file = file;
    const ws_controller_options options = {
        .threads = threads, .real_outputs = file->outputs == WS_OUTPUTS_GPIO, .events = {take_event, p}};
    const ws_status status = ws_controller_create(&file->machine, &options, &p->controller, err);
    if (status != WS_OK) {
        free(p);
        *pass = NULL;
    }
    return status;
}

static ws_status begin_recording(ws_pass *pass, const ws_pass_options *options, ws_error *err)
{
    pass->recording =
        (ws_append_file){.path = ws_path_join(options->folder, WS_RECORDING_NAME), .head = "", .tail = ""};
    const ws_writer_thread_writer writer = {write_step,      sync_steps,      pass,
                                            "the recording", RECORDING_BYTES, options->patient};
    WS_TRY(ws_writer_thread_start(&writer, &pass->recorder, err));
    void *room = ws_writer_thread_reserve(pass->recorder, 0, ws_recording_header_bytes());
    if (!room)
        return WS_FAIL_MEMORY(err);
    ws_recording_put_header(options->start_us, pass->file->folder, room);
    ws_writer_thread_send(pass->recorder);
    return WS_OK;
}

ws_status ws_pass_begin(ws_pass *pass, const ws_pass_options *options, ws_error *err)
{
    if (!options->folder)
        return WS_OK;
    pass->folder = ws_path_of("%s", options->folder);
    pass->totals_us = options->start_us;
    WS_TRY(
        ws_pass_log_start(pass->file, options->folder, options->start_us, options->patient, &pass->log, err));
    const ws_writer_thread_writer writer = {write_frame,     NULL, pass, "the saving of frames", FRAMES_BYTES,
                                            options->patient};
    if (pass->file->log.frame_every_mm > 0)
        WS_TRY(ws_writer_thread_start(&writer, &pass->frames, err));
    return pass->file->log.record ? begin_recording(pass, options, err) : WS_OK;
}

void ws_pass_finish(ws_pass *pass, int64_t now_us, ws_pass_result *result)
{
    *result = (ws_pass_result){0};
    if (!pass)
        return;
    record(pass, &(ws_pass_step){.kind = WS_STEP_FINISH, .input.time_us = now_us});
    ws_controller_finish(pass->controller, now_us);
    result->summary = ws_controller_summary(pass->controller);
    ws_writer_thread_finish(pass->frames, result->log_problem, WS_PROBLEM_BYTES);
    ws_writer_thread_finish(pass->recorder, result->log_problem, WS_PROBLEM_BYTES);
    ws_append_file_close(&pass->recording);
    ws_pass_log_finish(pass->log, &result->summary, now_us, result->log_problem, WS_PROBLEM_BYTES);
    ws_controller_free(pass->controller);
    free(pass);
}

ws_status ws_pass_feed(ws_pass *pass, const ws_input *input, ws_error *err)
{
    record(pass, &(ws_pass_step){.kind = WS_STEP_INPUT, .input = *input});
    WS_TRY(ws_controller_feed(pass->controller, input, err));
    if (pass->frames && input->kind == WS_INPUT_FRAME)
        save_frame(pass, input);
    return WS_OK;
}

void ws_pass_fix(ws_pass *pass, int64_t time_us, const ws_fix *fix)
{
    record(pass, &(ws_pass_step){.kind = WS_STEP_FIX, .input.time_us = time_us, .fix = *fix});
    if (pass->log)
        ws_pass_log_fix(pass->log, time_us, fix);
}

const ws_plan *ws_pass_plan(ws_pass *pass, int64_t now_us)
{
    ws_controller_plan(pass->controller, now_us, &pass->plan);
    record(pass, &(ws_pass_step){.kind = WS_STEP_PLAN,
                                 .input.time_us = now_us,
                                 .plan_digest = ws_plan_digest(&pass->plan)});
    if (pass->log && now_us - pass->totals_us >= TOTALS_EVERY_US) {
        pass->totals_us = now_us;
        const ws_pass_summary summary = ws_controller_summary(pass->controller);
        ws_pass_log_line(pass->log, "totals", now_us, ws_pass_summary_json(&summary));
    }
    return &pass->plan;
}

void ws_pass_note(ws_pass *pass, const char *event, int64_t time_us, json_t *fields)
{
    if (pass->log)
        ws_pass_log_line(pass->log, event, time_us, fields);
    else
        json_decref(fields);
}

const ws_controller *ws_pass_controller(const ws_pass *pass)
{
    return pass->controller;
}

void ws_pass_problem(ws_pass *pass, char problem[WS_PROBLEM_BYTES])
{
    problem[0] = 0;
    ws_writer_thread_problem(pass->frames, problem, WS_PROBLEM_BYTES);
    ws_writer_thread_problem(pass->recorder, problem, WS_PROBLEM_BYTES);
    if (pass->log)
        ws_pass_log_problem(pass->log, problem, WS_PROBLEM_BYTES);
}
