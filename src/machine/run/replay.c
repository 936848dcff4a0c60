#include "machine/run/replay.h"

static ws_status play(ws_recording *recording, ws_pass *pass, const ws_replay_options *options,
                      ws_replay_result *result, int64_t *now_us, ws_error *err)
{
    while (!options->stop || !atomic_load(options->stop)) {
        ws_pass_step step;
        bool found = false;
        WS_TRY(ws_recording_next(recording, &step, &found, err));
        result->cut_short = !found;
        if (!found)
            return WS_OK;
        if (step.kind == WS_STEP_INPUT) {
            WS_TRY(ws_pass_feed(pass, &step.input, err));
            continue;
        }
        if (step.kind == WS_STEP_FIX) {
            ws_pass_fix(pass, step.input.time_us, &step.fix);
            continue;
        }
        *now_us = step.input.time_us;
        if (step.kind == WS_STEP_FINISH)
            return WS_OK;
        result->plans++;
        result->plans_changed += ws_plan_digest(ws_pass_plan(pass, *now_us)) != step.plan_digest;
        if (options->progress)
            options->progress((double)ftello(recording->stream) / (double)recording->size);
    }
    return WS_FAIL(err, WS_ERR_INTERRUPTED, "interrupted");
}

ws_status ws_replay(const char *pass_folder, const ws_replay_options *options, ws_replay_result *result,
                    ws_error *err)
{
    *result = (ws_replay_result){0};
    WS_SCOPED(ws_recording_close) ws_recording recording = {0};
    WS_TRY(ws_recording_open(ws_path_join(pass_folder, WS_RECORDING_NAME).text, &recording, err));
    WS_SCOPED(ws_machine_file_free_at) ws_machine_file *file = NULL;
    const ws_path copy = ws_path_join(pass_folder, WS_MACHINE_COPY_NAME);
    WS_TRY(options->machine ? ws_machine_file_read(options->machine, &file, err)
                            : ws_machine_file_read_copy(copy.text, recording.folder.text, &file, err));
    file->outputs = WS_OUTPUTS_DRY_RUN;
    file->log.record = false;
    result->writer = recording.writer;
    ws_pass *pass = NULL;
    WS_TRY(ws_pass_create(file, options->threads, &pass, err));
    int64_t now_us = recording.start_us;
    ws_status status = ws_pass_begin(pass, &(ws_pass_options){options->folder, now_us, .patient = true}, err);
    if (status == WS_OK)
        status = play(&recording, pass, options, result, &now_us, err);
    ws_pass_finish(pass, now_us, &result->pass);
    if (status == WS_OK && *result->pass.log_problem)
        return WS_FAIL(err, WS_ERR_IO, "%s", result->pass.log_problem);
    return status;
}
