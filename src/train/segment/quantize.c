#include "train/segment/quantize.h"

#include "base/scope.h"
#include "data/sampling/variety.h"
#include "eval/evaluate.h"
#include "graph/onnx.h"
#include "train/loop/record_fields.h"
#include "train/losses/segment_loss.h"
#include "train/segment/head_thresholds.h"
#include "train/segment/segment_task.h"

static void sample(void *context, int index, int count, ws_random *random, float *input)
{
    const ws_picture_job *run = context;
    const ws_sample view = ws_sample_varied(run->corpus, run->task.width, index, count, random, NULL);
    ws_sample_render(&view, run->task.width, input, NULL);
}

static ws_status score(void *context, const ws_graph *model, double *miou, ws_error *err)
{
    const ws_picture_job *run = context;
    return ws_mean_miou(model, run->scored, run->corpus->count, run->pool, miou, err);
}

static double loss(void *context, ws_session *student, const ws_session *teacher)
{
    static const float even[WS_CLASS_COUNT] = {1, 1, 1};
    const ws_picture_job *run = context;
    ws_loss_image images[WS_INT8_BATCH];
    const ws_shape shape = ws_session_output_shape(student, 0);
    double sum = 0;
    for (int head = 0; head < run->task.model->output_count; head++) {
        for (int i = 0; i < WS_INT8_BATCH; i++)
            images[i] = ws_loss_image_of(student, head, i, ws_session_output(teacher, head, i));
        sum += ws_segmentation_loss(images, WS_INT8_BATCH, shape.dim[2] * shape.dim[3], even, run->pool);
    }
    return sum;
}

static ws_status describe(ws_picture_job *run, const ws_graph *model, ws_error *err)
{
    const ws_int8_task task = {
        .model = model, .sample = sample, .score = score, .score_unit = "points of mIoU", .loss = loss};
    WS_TRY(ws_picture_job_describe(run, task, err));
    if (model->node_count == 0 || model->nodes[model->node_count - 1].op != WS_OP_SOFTMAX)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "only a model that ends in Softmax can be quantised");
    return WS_OK;
}

ws_status ws_quantize_check(const ws_graph *model, ws_error *err)
{
    return describe(&(ws_picture_job){0}, model, err);
}

ws_status ws_quantize_graph(const ws_graph *model, const ws_corpus *corpus, const ws_int8_options *options,
                            ws_pool *pool, const ws_progress *progress, ws_graph *int8, ws_quantized *result,
                            ws_error *err)
{
    *int8 = (ws_graph){0};
    *result = (ws_quantized){0};
    ws_picture_job run = {.corpus = corpus, .pool = pool};
    WS_TRY(describe(&run, model, err));
    WS_TRY(ws_picture_job_run(&run, options, progress, int8, &result->scores, &result->images, err));
    for (int i = 0; i < corpus->count; i++)
        result->synthetic |= corpus->sets[i].part.synthetic;
    const double own_budget = run.info.crop_budget > 0 ? run.info.crop_budget : WS_USUAL_CROP_BUDGET;
    const double budget = options->crop_budget > 0 ? options->crop_budget : own_budget;
    WS_TRY(ws_record_fields(int8, corpus, pool, progress, err));
    return ws_thresholds_choose(int8, corpus, budget, pool, progress, &result->threshold, err);
}

ws_status ws_quantize(const ws_quantization *quantization, ws_pool *pool, const ws_progress *progress,
                      ws_quantized *result, ws_error *err)
{
    WS_SCOPED(ws_graph_free) ws_graph model = {0};
    WS_SCOPED(ws_graph_free) ws_graph int8 = {0};
    WS_SCOPED(ws_corpus_free) ws_corpus corpus = {0};
    ws_model_info info;
    WS_TRY(
        ws_quantization_load(quantization, ws_quantize_check, pool, progress, &model, &info, &corpus, err));
    WS_TRY(ws_quantize_graph(&model, &corpus, &quantization->int8, pool, progress, &int8, result, err));
    return ws_onnx_write(&int8, quantization->output, err);
}
