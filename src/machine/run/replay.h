/* A recorded pass through the controller again, as fast as it goes. It drives nothing. */
#ifndef WS_MACHINE_RUN_REPLAY_H
#define WS_MACHINE_RUN_REPLAY_H

#include "machine/run/pass.h"

typedef struct ws_replay_options {
    const char *machine; /* another machine file to try; NULL for the one that the pass had */
    const char *folder;  /* that exists, for the new log and maps */
    int threads;
    const atomic_bool *stop;           /* may be NULL */
    void (*progress)(double fraction); /* may be NULL */
} ws_replay_options;

typedef struct ws_replay_result {
    ws_pass_result pass;
    ws_recording_writer writer;
    int64_t plans, plans_changed;
    bool cut_short; /* the recording lacks its end */
} ws_replay_result;

ws_status ws_replay(const char *pass_folder, const ws_replay_options *options, ws_replay_result *result,
                    ws_error *err);

#endif
