/* The threads of one process, at work on a batch's inputs. */
#ifndef WS_BATCH_THREADS_H
#define WS_BATCH_THREADS_H

#include "batch/batch.h"

typedef struct ws_batch_threads ws_batch_threads;

/* Starts the job's workers. Borrows all its arguments. The caller frees *made, on failure too. */
ws_status ws_batch_threads_create(const ws_batch_job *job, const ws_inputs *inputs,
                                  const ws_batch_options *options, ws_batch_totals *totals,
                                  ws_batch_threads **made, ws_error *err);
void ws_batch_threads_free(ws_batch_threads *self);
WS_DEFINE_RELEASE_AT(ws_batch_threads, ws_batch_threads_free)

/* Works on the inputs from `first` to before `end`, and merges their records. Fails as ws_batch_run does. */
ws_status ws_batch_threads_take(ws_batch_threads *self, int first, int end, ws_error *err);

#endif
