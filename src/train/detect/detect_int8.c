#include "train/detect/detect_int8.h"

#include "base/scope.h"
#include "data/sampling/plant_sample.h"
#include "eval/detect_eval.h"
#include "graph/onnx.h"
#include "train/loop/record_fields.h"
#include "train/segment/quantize_pictures.h"

static void sample(void *context, int index, int count, ws_random *random, float *input)
{
    const ws_picture_job *run = context;
    const ws_sample view =
        ws_plant_sample(run->plants, &(ws_plant_changes){0}, run->task.width, index, count, random, NULL);
    ws_sample_render(&view, run->task.width, input, NULL);
}

static ws_status score(void *context, const ws_graph *model, double *map, ws_error *err)
{
    const ws_picture_job *run = context;
    ws_detect_summary summary;
    WS_TRY(ws_detect_summarise(model, run->corpus, run->scored, run->pool, &summary, err));
    *map = summary.map50_95;
    return WS_OK;
}

static ws_status describe(ws_picture_job *run, const ws_graph *model, ws_error *err)
{
    const ws_int8_task task = {
        .model = model, .sample = sample, .score = score, .score_unit = "points of mAP50-95"};
    return ws_picture_job_describe(run, task, err);
}

ws_status ws_detect_quantize_check(const ws_graph *model, ws_error *err)
{
    return describe(&(ws_picture_job){0}, model, err);
}

ws_status ws_detect_quantize_graph(const ws_graph *model, const ws_plant_corpus *plants,
                                   const ws_int8_options *options, ws_pool *pool, const ws_progress *progress,
                                   ws_graph *int8, ws_detect_quantized *result, ws_error *err)
{
    *int8 = (ws_graph){0};
    *result = (ws_detect_quantized){0};
    ws_picture_job run = {.corpus = plants->corpus, .plants = plants, .pool = pool};
    WS_TRY(describe(&run, model, err));
    WS_TRY(ws_picture_job_run(&run, options, progress, int8, &result->scores, &result->images, err));
    return ws_record_fields(int8, plants->corpus, pool, progress, err);
}

ws_status ws_detect_quantize(const ws_quantization *quantization, ws_pool *pool, const ws_progress *progress,
                             ws_detect_quantized *result, ws_error *err)
{
    WS_SCOPED(ws_graph_free) ws_graph model = {0};
    WS_SCOPED(ws_graph_free) ws_graph int8 = {0};
    WS_SCOPED(ws_corpus_free) ws_corpus corpus = {0};
    ws_model_info info;
    WS_TRY(ws_quantization_load(quantization, ws_detect_quantize_check, pool, progress, &model, &info,
                                &corpus, err));
    ws_plant_corpus plants = {0};
    ws_status status = ws_plant_corpus_make(&corpus, &info, &plants, err);
    if (status == WS_OK)
        status = ws_detect_quantize_graph(&model, &plants, &quantization->int8, pool, progress, &int8, result,
                                          err);
    ws_region_free(&plants.memory);
    return status == WS_OK ? ws_onnx_write(&int8, quantization->output, err) : status;
}
