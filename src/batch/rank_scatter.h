/* A batch that the ranks of a job share. */
#ifndef WS_BATCH_RANK_SCATTER_H
#define WS_BATCH_RANK_SCATTER_H

#include "batch/batch.h"

/* As ws_batch_run, for inputs that are files. */
ws_status ws_batch_scatter(const ws_batch_job *job, const ws_inputs *inputs, const ws_batch_options *options,
                           ws_batch_totals *totals, ws_error *err);

#endif
