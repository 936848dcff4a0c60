/* A pass's log, maps and summary. docs/reference/pass-files.md describes the files. One thread drives a log
 * at a time. */
#ifndef WS_MACHINE_LOG_PASS_LOG_H
#define WS_MACHINE_LOG_PASS_LOG_H

#include <jansson.h>

#include "machine/config/machine_file.h"

typedef struct ws_pass_log ws_pass_log;

/* Also leaves a copy of the machine's file. A disk that cannot be written is a problem, not a failure. A
 * `patient` log waits for a slow disk. */
ws_status ws_pass_log_start(const ws_machine_file *file, const char *folder, int64_t start_us, bool patient,
                            ws_pass_log **log, ws_error *err);
/* Sets `problem` as ws_pass_log_problem does. */
void ws_pass_log_finish(ws_pass_log *log, const ws_pass_summary *summary, int64_t now_us, char *problem,
                        size_t size);

/* One line of the log. Takes over `fields`. */
void ws_pass_log_line(ws_pass_log *log, const char *event, int64_t time_us, json_t *fields);
void ws_pass_log_event(ws_pass_log *log, const ws_event *event);
void ws_pass_log_fix(ws_pass_log *log, int64_t time_us, const ws_fix *fix);

/* From any thread. Leaves `problem` alone unless something was left out. */
void ws_pass_log_problem(ws_pass_log *log, char *problem, size_t size);

/* The caller owns the results. */
json_t *ws_hold_names_json(unsigned holds);
json_t *ws_warnings_json(uint64_t warnings); /* each with its name, text and remedy */
json_t *ws_pass_summary_json(const ws_pass_summary *summary);

#endif
