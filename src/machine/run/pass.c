#include "machine/run/pass.h"

#include <stdlib.h>

#include "machine/log/frame_file.h"
#include "machine/log/recording.h"
#include "machine/log/teaching_frames.h"
#include "machine/log/writer_thread.h"

enum { FRAMES_BYTES = 32 << 20, TOTALS_EVERY_US = 10000000, USUAL_FRAME_EVERY_MM = 1000 };

struct ws_pass {
    const ws_machine_file *file;
    ws_controller *controller;
    ws_plan plan;
    uint64_t warnings; /* all that came up */
    ws_pass_log *log;
    ws_path folder;
    int64_t totals_us;
    ws_writer_thread *frames;
    atomic_bool saving;
    double next_frame_m[WS_MAX_CAMERAS];
    ws_teaching_frames *teaching_frames;
    ws_recorder *recorder;
};

static ws_status write_frame(void *context, int camera, const void *bytes, size_t size, ws_error *err)
{
    (void)size;
    const ws_pass *pass = context;
    return ws_frame_file_write(pass->folder.text, "camera", camera, bytes, &(ws_path){0}, err);
}

static ws_pass_summary summary_of(const ws_pass *pass)
{
    ws_controller_status status;
    ws_controller_describe(pass->controller, &status);
    return status.summary;
}

static void save_frame(ws_pass *pass, const ws_control_input *input)
{
    const double distance_m = summary_of(pass).distance_m;
    if (distance_m < pass->next_frame_m[input->camera])
        return;
    const double every_mm = pass->file->log.frame_every_mm;
    pass->next_frame_m[input->camera] = distance_m + (every_mm > 0 ? every_mm : USUAL_FRAME_EVERY_MM) / 1000;
    ws_frame_file_send(pass->frames, input, distance_m);
}

static void take_event(void *context, const ws_event *event)
{
    ws_pass *pass = context;
    pass->warnings |= event->kind == WS_EVENT_WARNING ? event->warnings : 0;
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
        .threads = threads, .dry_run = file->outputs == WS_OUTPUTS_DRY_RUN, .events = {take_event, p}};
    return WS_OR_RELEASE(ws_controller_create(&file->machine, &options, &p->controller, err), free, pass);
}

ws_status ws_pass_begin(ws_pass *pass, const ws_pass_options *options, ws_error *err)
{
    if (!options->folder)
        return WS_OK;
    pass->folder = ws_path_of("%s", options->folder);
    pass->totals_us = options->start_us;
    WS_TRY(
        ws_pass_log_start(pass->file, options->folder, options->start_us, options->patient, &pass->log, err));
    const ws_writer_setup writer = {write_frame,     NULL, pass, "the saving of frames", FRAMES_BYTES,
                                    options->patient};
    const ws_control_settings *controls = &pass->file->controls;
    pass->saving = pass->file->log.frame_every_mm > 0;
    if (pass->saving || controls->switches[WS_SWITCH_SAVE_FRAMES].used || *controls->mqtt.host)
        WS_TRY(ws_writer_thread_start(&writer, &pass->frames, err));
    WS_TRY(ws_teaching_frames_start(&pass->file->machine,
                                    pass->file->outputs == WS_OUTPUTS_DRY_RUN || pass->file->log.record,
                                    options->folder, options->patient, &pass->teaching_frames, err));
    return pass->file->log.record
               ? ws_recorder_open(pass->file, options->folder, options->start_us, &pass->recorder, err)
               : WS_OK;
}

void ws_pass_finish(ws_pass *pass, int64_t now_us, ws_pass_result *result)
{
    *result = (ws_pass_result){0};
    if (!pass)
        return;

    ws_controller_finish(pass->controller, now_us);
    result->summary = summary_of(pass);
    result->warnings = pass->warnings;
    ws_writer_thread_finish(pass->frames, result->log_problem, WS_PROBLEM_BYTES);
    ws_teaching_frames_finish(pass->teaching_frames, result->log_problem, WS_PROBLEM_BYTES);
    ws_error problem;
    if (ws_recorder_finish(pass->recorder, now_us, &problem) != WS_OK)
        snprintf(result->log_problem, WS_PROBLEM_BYTES, "%.*s", WS_PROBLEM_BYTES - 1, problem.message);
    ws_pass_log_finish(pass->log, &result->summary, now_us, result->log_problem, WS_PROBLEM_BYTES);
    ws_controller_free(pass->controller);
    free(pass);
}

ws_status ws_pass_feed(ws_pass *pass, const ws_control_input *input, ws_error *err)
{
    ws_recorder_add_input(pass->recorder, input);
    WS_TRY(ws_controller_feed(pass->controller, input, err));
    if (ws_pass_is_saving_frames(pass) && input->kind == WS_INPUT_FRAME)
        save_frame(pass, input);
    if (input->kind == WS_INPUT_FRAME)
        ws_teaching_frames_see(pass->teaching_frames, input, pass->controller);
    return WS_OK;
}

void ws_pass_fix(ws_pass *pass, int64_t time_us, const ws_fix *fix)
{
    ws_recorder_add(pass->recorder,
                    &(ws_pass_step){.kind = WS_STEP_FIX, .input.time_us = time_us, .fix = *fix});
    if (pass->log)
        ws_pass_log_fix(pass->log, time_us, fix);
}

void ws_pass_warn(ws_pass *pass, uint64_t warnings)
{
    ws_controller_warn(pass->controller, warnings);
}

const ws_plan *ws_pass_plan(ws_pass *pass, int64_t now_us)
{
    ws_controller_plan(pass->controller, now_us, &pass->plan);
    ws_recorder_add_plan(pass->recorder, now_us, &pass->plan);
    if (pass->log && now_us - pass->totals_us >= TOTALS_EVERY_US) {
        pass->totals_us = now_us;
        const ws_pass_summary summary = summary_of(pass);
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

int ws_pass_teaching_frames(const ws_pass *pass)
{
    return ws_teaching_frames_count(pass->teaching_frames);
}

void ws_pass_save_frames(ws_pass *pass, bool saving)
{
    pass->saving = saving;
}

bool ws_pass_is_saving_frames(ws_pass *pass)
{
    return pass->frames && pass->saving;
}

void ws_pass_problem(ws_pass *pass, char problem[WS_PROBLEM_BYTES])
{
    problem[0] = 0;
    ws_writer_thread_problem(pass->frames, problem, WS_PROBLEM_BYTES);
    ws_teaching_frames_problem(pass->teaching_frames, problem, WS_PROBLEM_BYTES);
    ws_recorder_problem(pass->recorder, problem, WS_PROBLEM_BYTES);
    if (pass->log)
        ws_pass_log_problem(pass->log, problem, WS_PROBLEM_BYTES);
}
