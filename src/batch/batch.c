#include "batch/batch.h"

#include "image/codec.h"
#include "image/resample.h"

ws_status ws_batch_ran(ws_batch_item *item, ws_status status, ws_error *err)
{
    if (status != WS_OK) {
        ws_error_prefix(err, "%s", item->input->path);
        item->fatal = status != WS_ERR_ARGUMENT && status != WS_ERR_MEMORY;
    }
    return status;
}

ws_status ws_batch_wrote(ws_batch_item *item, ws_status status)
{
    item->fatal = status == WS_ERR_IO;
    return status;
}

ws_status ws_batch_canvas(const ws_batch_item *item, int width, int height, ws_image *image, ws_error *err)
{
    if (item->picture)
        return ws_image_resize(item->picture, width, height, image, err);
    if (image->frame.width != width || image->frame.height != height)
        WS_TRY(ws_image_read(item->input->path, 0, image, err));
    if (image->frame.width != width || image->frame.height != height)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: it changed while it was being read", item->input->path);
    return WS_OK;
}

ws_status ws_batch_open(const ws_batch_job *job, const ws_inputs *inputs, ws_error *err)
{
    WS_TRY(ws_results_open(job->results, inputs, err));
    const ws_status status = job->begin_table ? job->begin_table(job->context, err) : WS_OK;
    return status == WS_OK ? WS_OK : ws_results_close(job->results, status, err);
}

ws_status ws_batch_close(const ws_batch_job *job, ws_status status, ws_error *err)
{
    const bool failed = status != WS_OK && status != WS_ERR_INTERRUPTED;
    ws_error *why = failed ? NULL : err;
    const ws_status written =
        job->end_table && job->results->rows > 0 ? job->end_table(job->context, why) : WS_OK;
    const ws_status closed = ws_results_close(job->results, written, why);
    return failed || closed == WS_OK ? status : closed;
}
