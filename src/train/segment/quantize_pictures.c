#include "train/segment/quantize_pictures.h"

#include "train/loop/output.h"
#include "train/segment/segment_task.h"
#include "vision/model/model.h"

enum { SCORED_PER_SET = 100 };

ws_status ws_picture_job_describe(ws_picture_job *job, ws_int8_task task, ws_error *err)
{
    WS_TRY(ws_metadata_read(task.model, &job->info, err));
    job->task = task;
    job->task.context = job;
    job->task.height = job->task.width = ws_usual_crop_size(&job->info);
    job->task.pixels = true;
    return ws_int8_check(&job->task, err);
}

static ws_status choose_scored(ws_picture_job *job, ws_region *memory, int *images, ws_error *err)
{
    const ws_corpus *corpus = job->corpus;
    job->scored = ws_region_alloc(memory, (size_t)corpus->count, sizeof *job->scored);
    if (!job->scored)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < corpus->count; i++) {
        WS_TRY(ws_picture_list_thin(&corpus->sets[i].train, SCORED_PER_SET, memory, &job->scored[i], err));
        *images += job->scored[i].count;
    }
    return WS_OK;
}

ws_status ws_picture_job_run(ws_picture_job *job, const ws_int8_options *options, const ws_progress *progress,
                             ws_graph *int8, ws_int8_scores *scores, int *images, ws_error *err)
{
    ws_region memory = {0};
    ws_status status = choose_scored(job, &memory, images, err);
    if (status == WS_OK)
        status = ws_int8_make(&job->task, options, job->pool, progress, int8, scores, err);
    ws_region_free(&memory);
    return status;
}

ws_status ws_quantization_load(const ws_quantization *options,
                               ws_status (*check)(const ws_graph *, ws_error *), ws_pool *pool,
                               const ws_progress *progress, ws_graph *model, ws_model_info *info,
                               ws_corpus *corpus, ws_error *err)
{
    WS_TRY(ws_float_model_read_whole(options->model, model, info, err));
    WS_TRY(WS_WITHIN(check(model, err), err, "%s", options->model));
    WS_TRY(ws_output_check(options->output, options->model, err));
    if (info->task == WS_TASK_SEGMENT) { /* its threshold is chosen on the slice that is set aside */
        info->set_aside = ws_set_aside_of(info, WS_USUAL_SET_ASIDE);
        WS_TRY(ws_metadata_write(model, info, err));
    }
    const ws_corpus_options data = {.data = options->data,
                                    .count = options->data_count,
                                    .working_size = info->working_size,
                                    .aside_share = info->set_aside / 100,
                                    .left_out = info->left_out,
                                    .plants = info->task == WS_TASK_DETECT,
                                    .stop = progress ? progress->stop : NULL};
    ws_progress_show(progress, 0, "reading the images");
    return ws_corpus_load(&data, pool, corpus, err);
}
