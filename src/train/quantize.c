#include "train/quantize.h"

#include "base/num.h"
#include "data/augment.h"
#include "graph/onnx.h"
#include "train/evaluate.h"
#include "train/loss.h"
#include "train/output.h"
#include "train/segment_task.h"
#include "vision/model.h"

enum { SCORED_PER_SET = 100 };

typedef struct job {
    const ws_corpus *corpus;
    ws_pool *pool;
    ws_model_info info;
    ws_int8_task task;
    ws_picture_list *scored; /* one per data set */
    ws_region memory;
} job;

static ws_status choose_scored(job *run, ws_quantized *result, ws_error *err)
{
    const ws_corpus *corpus = run->corpus;
    run->scored = ws_region_alloc(&run->memory, (size_t)corpus->count, sizeof *run->scored);
    if (!run->scored)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < corpus->count; i++) {
        WS_TRY(
            ws_picture_list_thin(&corpus->sets[i].train, SCORED_PER_SET, &run->memory, &run->scored[i], err));
        result->images += run->scored[i].count;
        result->synthetic |= corpus->sets[i].part.synthetic;
    }
    return WS_OK;
}

static void sample(void *context, int index, int count, ws_random *random, float *input)
{
    const job *run = context;
    const ws_sample view = ws_sample_random(run->corpus, run->task.width, index, count, random);
    ws_sample_render(&view, run->task.width, input, NULL);
}

static ws_status score(void *context, const ws_graph *model, double *miou, ws_error *err)
{
    const job *run = context;
    return ws_mean_miou(model, run->scored, run->corpus->count, run->pool, miou, err);
}

static double loss(void *context, ws_session *student, const ws_session *teacher)
{
    static const float even[WS_CLASS_COUNT] = {1, 1, 1};
    const job *run = context;
    ws_loss_image images[WS_INT8_BATCH];
    for (int i = 0; i < WS_INT8_BATCH; i++)
        images[i] = ws_loss_image_of(student, i, ws_session_output(teacher, 0, i));
    const ws_shape shape = ws_session_output_shape(student, 0);
    return ws_segmentation_loss(images, WS_INT8_BATCH, shape.dim[2] * shape.dim[3], even, run->pool);
}

static ws_status describe(job *run, const ws_graph *model, ws_error *err)
{
    WS_TRY(ws_metadata_read(model, &run->info, err));
    const int size = ws_usual_crop_size(&run->info);
    run->task = (ws_int8_task){.context = run,
                               .model = model,
                               .height = size,
                               .width = size,
                               .pixels = true,
                               .sample = sample,
                               .score = score,
                               .score_unit = "points of mIoU",
                               .loss = loss};
    WS_TRY(ws_int8_check(&run->task, err));
    if (model->node_count == 0 || model->nodes[model->node_count - 1].op != WS_OP_SOFTMAX)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "only a model that ends in Softmax can be quantised");
    return WS_OK;
}

ws_status ws_quantize_check(const ws_graph *model, ws_error *err)
{
    return describe(&(job){0}, model, err);
}

static ws_status quantize(job *run, const ws_int8_options *options, const ws_watch *watch, ws_graph *int8,
                          ws_quantized *result, ws_error *err)
{
    WS_TRY(choose_scored(run, result, err));
    ws_int8_scores scores;
    WS_TRY(ws_int8_make(&run->task, options, run->pool, watch, int8, &scores, err));
    result->float_miou = scores.original;
    result->calibrated_miou = scores.calibrated;
    result->tuned_miou = scores.tuned;
    result->miou = scores.kept;
    const double own_budget = run->info.crop_budget > 0 ? run->info.crop_budget : WS_USUAL_CROP_BUDGET;
    const double budget = options->crop_budget > 0 ? options->crop_budget : own_budget;
    return ws_threshold_choose(int8, run->corpus, budget, run->pool, watch, &result->threshold, err);
}

ws_status ws_quantize_graph(const ws_graph *model, const ws_corpus *corpus, const ws_int8_options *options,
                            ws_pool *pool, const ws_watch *watch, ws_graph *int8, ws_quantized *result,
                            ws_error *err)
{
    *int8 = (ws_graph){0};
    *result = (ws_quantized){.tuned_miou = NAN};
    job run = {.corpus = corpus, .pool = pool};
    WS_TRY(describe(&run, model, err));
    const ws_status status = quantize(&run, options, watch, int8, result, err);
    ws_region_free(&run.memory);
    return status;
}

static ws_status load(const ws_quantization *options, ws_pool *pool, const ws_watch *watch, ws_graph *model,
                      ws_corpus *corpus, ws_error *err)
{
    ws_model_info info;
    WS_TRY(ws_float_model_read(options->model, model, &info, err));
    const ws_status status = ws_quantize_check(model, err);
    if (status != WS_OK) {
        ws_error_prefix(err, "%s", options->model);
        return status;
    }
    WS_TRY(ws_output_check(options->output, options->model, err));
    info.set_aside = ws_set_aside_of(&info, WS_USUAL_SET_ASIDE);
    WS_TRY(ws_metadata_write(model, &info, err));
    const ws_corpus_options data = {.data = options->data,
                                    .count = options->data_count,
                                    .working_size = info.working_size,
                                    .aside_share = info.set_aside / 100,
                                    .left_out = info.left_out,
                                    .stop = watch ? watch->stop : NULL};
    ws_watch_progress(watch, 0, "reading the images");
    return ws_corpus_load(&data, pool, corpus, err);
}

ws_status ws_quantize(const ws_quantization *quantization, ws_pool *pool, const ws_watch *watch,
                      ws_quantized *result, ws_error *err)
{
    ws_graph model = {0}, int8 = {0};
    ws_corpus corpus = {0};
    ws_status status = load(quantization, pool, watch, &model, &corpus, err);
    if (status == WS_OK)
        status = ws_quantize_graph(&model, &corpus, &quantization->int8, pool, watch, &int8, result, err);
    if (status == WS_OK)
        status = ws_onnx_write(&int8, quantization->output, err);
    ws_graph_free(&int8);
    ws_corpus_free(&corpus);
    ws_graph_free(&model);
    return status;
}
