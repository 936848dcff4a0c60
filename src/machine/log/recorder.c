#include "base/memory.h"
#include "machine/log/recording.h"

#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "machine/config/machine_file.h"
#include "machine/log/append_file.h"
#include "machine/log/writer_thread.h"

enum { MOST_WAITING_BYTES = 128 << 20, KEPT_FREE_MB = 50 };

struct ws_recorder {
    ws_writer_thread *writer;
    ws_append_file file; /* the writer's */
    bool cut;            /* after a gap, the rest would not replay */
};

ws_status ws_check_room_for_pictures(const char *path, ws_error *err)
{
    struct statvfs disk;
    if (statvfs(path, &disk) == 0 && (uint64_t)disk.f_bavail * disk.f_frsize >> 20 < KEPT_FREE_MB)
        return WS_FAIL(err, WS_ERR_IO, "%s: under %d MB are free", path, KEPT_FREE_MB);
    return WS_OK;
}

static ws_status write_step(void *context, int is_frame, const void *bytes, size_t size, ws_error *err)
{
    ws_append_file *file = context;
    if (is_frame)
        WS_TRY(ws_check_room_for_pictures(file->path.text, err));
    return ws_append_file_add(file, bytes, size, err);
}

static ws_status sync_steps(void *file, ws_error *err)
{
    return ws_append_file_sync(file, err);
}

ws_status ws_recorder_open(const ws_machine_file *file, const char *folder, int64_t start_us,
                           ws_recorder **recorder, ws_error *err)
{
    *recorder = NULL;
    ws_recorder *r = WS_TRY_ALLOC(calloc(1, sizeof *r), err);
    r->file = (ws_append_file){.path = ws_path_join(folder, WS_RECORDING_NAME), .head = "", .tail = ""};
    const ws_writer_setup writer = {write_step, sync_steps, &r->file, "the recording",
                                    .most_bytes = MOST_WAITING_BYTES};
    const ws_status status = ws_writer_thread_start(&writer, &r->writer, err);
    if (status != WS_OK) {
        free(r);
        return status;
    }
    void *room = ws_writer_thread_reserve(r->writer, false, ws_recording_header_bytes());
    r->cut = !room;
    if (room) {
        ws_recording_put_header(start_us, file->folder, room);
        ws_writer_thread_send(r->writer);
    }
    *recorder = r;
    return WS_OK;
}

ws_status ws_recorder_start(const ws_machine_file *file, const char *folder, int64_t start_us,
                            ws_recorder **recorder, ws_error *err)
{
    *recorder = NULL;
    const ws_path copy = ws_path_join(folder, WS_MACHINE_COPY_NAME);
    if (ws_is_file(copy.text) || ws_is_file(ws_path_join(folder, WS_RECORDING_NAME).text))
        return WS_FAIL(err, WS_ERR_IO, "%s already holds a %s or a %s; choose another folder", folder,
                       WS_MACHINE_COPY_NAME, WS_RECORDING_NAME);
    WS_TRY(ws_make_folder(folder, err));
    WS_TRY(ws_file_write(copy.text, file->text, strlen(file->text), WS_FILE_DURABLE, err));
    return ws_recorder_open(file, folder, start_us, recorder, err);
}

void ws_recorder_add(ws_recorder *recorder, const ws_pass_step *step)
{
    if (!recorder || recorder->cut)
        return;
    const bool is_frame = step->kind == WS_STEP_INPUT && step->input.kind == WS_INPUT_FRAME;
    void *room = ws_writer_thread_reserve(recorder->writer, is_frame, ws_recording_step_bytes(step));
    recorder->cut = !room;
    if (!room)
        return;
    ws_recording_put_step(step, room);
    ws_writer_thread_send(recorder->writer);
}

void ws_recorder_add_input(ws_recorder *recorder, const ws_control_input *input)
{
    ws_recorder_add(recorder, &(ws_pass_step){.kind = WS_STEP_INPUT, .input = *input});
}

void ws_recorder_add_plan(ws_recorder *recorder, int64_t now_us, const ws_plan *plan)
{
    ws_recorder_add(
        recorder,
        &(ws_pass_step){.kind = WS_STEP_PLAN, .input.time_us = now_us, .plan_digest = ws_plan_digest(plan)});
}

void ws_recorder_problem(ws_recorder *recorder, char *problem, size_t size)
{
    if (recorder)
        ws_writer_thread_problem(recorder->writer, problem, size);
}

ws_status ws_recorder_finish(ws_recorder *recorder, int64_t now_us, ws_error *err)
{
    if (!recorder)
        return WS_OK;
    ws_recorder_add(recorder, &(ws_pass_step){.kind = WS_STEP_FINISH, .input.time_us = now_us});
    char problem[sizeof err->message] = "";
    ws_writer_thread_finish(recorder->writer, problem, sizeof problem);
    ws_append_file_close(&recorder->file);
    free(recorder);
    return *problem ? WS_FAIL(err, WS_ERR_IO, "%s", problem) : WS_OK;
}
