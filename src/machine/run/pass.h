/* A controller with its log, its saved frames and its recording. The machine and a replay drive it alike, one
 * thread at a time. */
#ifndef WS_MACHINE_RUN_PASS_H
#define WS_MACHINE_RUN_PASS_H

#include "machine/log/pass_log.h"
#include "machine/log/recording.h"
#include "machine/safety/safety.h"

typedef struct ws_pass ws_pass;

typedef struct ws_pass_options {
    const char *folder; /* NULL to write nothing */
    int64_t start_us;
    bool patient; /* waits for a slow disk */
} ws_pass_options;

/* How a pass ended. */
typedef struct ws_pass_result {
    ws_pass_summary summary;
    uint64_t warnings;                  /* all that came up */
    char log_problem[WS_PROBLEM_BYTES]; /* empty if everything was written */
} ws_pass_result;

/* Loads the models, and refuses real outputs with one that does not know the crop. Writes nothing yet. `file`
 * must outlive the pass. */
ws_status ws_pass_create(const ws_machine_file *file, int threads, ws_pass **pass, ws_error *err);
ws_status ws_pass_begin(ws_pass *pass, const ws_pass_options *options, ws_error *err);
/* Frees the pass, having ended it at `now_us` if it had begun. */
void ws_pass_finish(ws_pass *pass, int64_t now_us, ws_pass_result *result);

ws_status ws_pass_feed(ws_pass *pass, const ws_control_input *input, ws_error *err);
void ws_pass_fix(ws_pass *pass, int64_t time_us, const ws_fix *fix);
void ws_pass_warn(ws_pass *pass, uint64_t warnings);
/* Holds until the next call. */
const ws_plan *ws_pass_plan(ws_pass *pass, int64_t now_us);
/* A line for the log about the machine itself. Takes over `fields`. */
void ws_pass_note(ws_pass *pass, const char *event, int64_t time_us, json_t *fields);

const ws_controller *ws_pass_controller(const ws_pass *pass);
/* From any thread: how many frames to teach from are saved. */
int ws_pass_teaching_frames(const ws_pass *pass);
/* From any thread: starts or ends the saving of frames, where the file has a switch or a broker for that. */
void ws_pass_save_frames(ws_pass *pass, bool saving);
bool ws_pass_is_saving_frames(ws_pass *pass);
/* From any thread: why something is not being written, or "". */
void ws_pass_problem(ws_pass *pass, char problem[WS_PROBLEM_BYTES]);

#endif
