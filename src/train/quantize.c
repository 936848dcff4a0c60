#include "train/quantize.h"

#include "base/num.h"
#include "graph/onnx.h"
#include "train/evaluate.h"
#include "train/int8_plan.h"
#include "train/output.h"
#include "train/segment_task.h"
#include "vision/model.h"

enum { SCORED_PER_SET = 100 };

typedef struct job {
    const ws_graph *model;
    const ws_int8_options *options;
    ws_quantized *result;
    ws_graph calibrated, tuned;
    ws_picture_list *scored; /* one per data set */
    ws_int8_plan plan;
} job;

static ws_status choose_scored(job *run, ws_error *err)
{
    const ws_corpus *corpus = run->plan.corpus;
    run->scored = ws_region_alloc(&run->plan.memory, (size_t)corpus->count, sizeof *run->scored);
    if (!run->scored)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < corpus->count; i++) {
        WS_TRY(ws_picture_list_thin(&corpus->sets[i].train, SCORED_PER_SET, &run->plan.memory,
                                    &run->scored[i], err));
        run->result->images += run->scored[i].count;
        run->result->synthetic |= corpus->sets[i].part.synthetic;
    }
    return WS_OK;
}

static ws_status score(const job *run, const ws_graph *graph, double *miou, ws_error *err)
{
    return ws_mean_miou(graph, run->scored, run->plan.corpus->count, run->plan.pool, miou, err);
}

static ws_status prepare(const ws_graph *model, ws_model_info *info, ws_int8_plan *plan, ws_error *err)
{
    WS_TRY(ws_metadata_read(model, info, err));
    return ws_int8_prepare(model, ws_usual_crop_size(info), plan, err);
}

ws_status ws_quantize_check(const ws_graph *model, ws_error *err)
{
    ws_model_info info;
    ws_int8_plan plan = {0};
    const ws_status status = prepare(model, &info, &plan, err);
    ws_int8_plan_free(&plan);
    return status;
}

static ws_status quantize(job *run, ws_graph *int8, ws_error *err)
{
    ws_quantized *result = run->result;
    ws_int8_plan *plan = &run->plan;
    ws_model_info info;
    WS_TRY(prepare(run->model, &info, plan, err));
    WS_TRY(choose_scored(run, err));
    WS_TRY(ws_int8_calibrate(plan, err));
    WS_TRY(ws_int8_round_weights(plan, err));
    WS_TRY(ws_int8_emit(plan, &run->calibrated, err));
    WS_TRY(score(run, run->model, &result->float_miou, err));
    WS_TRY(score(run, &run->calibrated, &result->calibrated_miou, err));
    const double lost = result->float_miou - result->calibrated_miou;
    if (lost > run->options->tolerance && run->options->steps > 0) {
        ws_watch_note(plan->watch, "Calibration alone loses %.2f points of mIoU; fine-tuning", lost);
        WS_TRY(ws_int8_fine_tune(plan, run->model, run->options->steps, err));
        WS_TRY(ws_int8_emit(plan, &run->tuned, err));
        WS_TRY(score(run, &run->tuned, &result->tuned_miou, err));
    }
    const bool tuned = result->tuned_miou > result->calibrated_miou;
    result->miou = tuned ? result->tuned_miou : result->calibrated_miou;
    ws_graph *kept = tuned ? &run->tuned : &run->calibrated;
    *int8 = *kept;
    *kept = (ws_graph){0};

    const double own_budget = info.crop_budget > 0 ? info.crop_budget : WS_USUAL_CROP_BUDGET;
    const double budget = run->options->crop_budget > 0 ? run->options->crop_budget : own_budget;
    return ws_threshold_choose(int8, plan->corpus, budget, plan->pool, plan->watch, &result->threshold, err);
}

ws_status ws_quantize_graph(const ws_graph *model, const ws_corpus *corpus, const ws_int8_options *options,
                            ws_pool *pool, const ws_watch *watch, ws_graph *int8, ws_quantized *result,
                            ws_error *err)
{
    *int8 = (ws_graph){0};
    *result = (ws_quantized){.tuned_miou = NAN};
    job run = {.model = model, .options = options, .result = result};
    run.plan = (ws_int8_plan){.corpus = corpus, .pool = pool, .watch = watch};
    const ws_status status = quantize(&run, int8, err);
    ws_int8_plan_free(&run.plan);
    ws_graph_free(&run.tuned);
    ws_graph_free(&run.calibrated);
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
