/* Chooses between one process and the ranks of a job. */
#include "batch/batch.h"
#include "batch/record_log.h"
#include "batch/threads.h"
#include "image/formats.h"

/* A stream reaches one process only, and cannot be read again. */
static bool has_stream(const ws_inputs *inputs)
{
    for (int i = 0; i < inputs->count; i++)
        if (ws_is_stream(inputs->items[i].path))
            return true;
    return false;
}

ws_status ws_batch_run(const ws_batch_job *job, const ws_inputs *inputs, const ws_batch_options *options,
                       ws_batch_totals *totals, ws_error *err)
{
    *totals = (ws_batch_totals){0};
    if (options->ranks && (!ws_ranks_lead(options->ranks) || !has_stream(inputs)))
        return ws_batch_scatter(job, inputs, options, totals, err);
    WS_SCOPED(ws_batch_threads_free_at) ws_batch_threads *threads = NULL;
    WS_TRY(ws_batch_threads_create(job, inputs, options, totals, &threads, err));
    WS_TRY(ws_batch_open(job, inputs, err));
    /* The results that a killed job's logbook speaks for are about to be replaced. */
    ws_record_log_remove(job->results->folder);
    return ws_batch_close(job, ws_batch_threads_take(threads, 0, inputs->count, err), err);
}
