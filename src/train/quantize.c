#include "train/quantize.h"

#include "base/num.h"
#include "graph/onnx.h"
#include "train/evaluate.h"
#include "train/int8_plan.h"
#include "train/output.h"
#include "train/segment_task.h"

enum { SCORED_PER_SET = 100 };

typedef struct job {
    const ws_quantization *options;
    ws_quantized *result;
    ws_graph model, calibrated, tuned;
    ws_corpus corpus;
    ws_picture_list *scored; /* one per data set */
    ws_int8_plan plan;
} job;

static ws_status choose_scored(job *run, ws_error *err)
{
    ws_region *memory = &run->corpus.memory;
    run->scored = ws_region_alloc(memory, (size_t)run->corpus.count, sizeof *run->scored);
    const ws_picture **pictures =
        ws_region_alloc(memory, (size_t)run->corpus.count * SCORED_PER_SET, sizeof(ws_picture *));
    if (!run->scored || !pictures)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < run->corpus.count; i++) {
        const ws_picture_list *all = &run->corpus.sets[i].train;
        run->scored[i] = (ws_picture_list){pictures, ws_min(all->count, SCORED_PER_SET)};
        for (int j = 0; j < run->scored[i].count; j++)
            *pictures++ = all->pictures[(int64_t)j * all->count / run->scored[i].count];
        run->result->images += run->scored[i].count;
        run->result->synthetic |= run->corpus.sets[i].part.synthetic;
    }
    return WS_OK;
}

static ws_status score(const job *run, const ws_graph *graph, double *miou, ws_error *err)
{
    return ws_mean_miou(graph, run->scored, run->corpus.count, run->plan.pool, miou, err);
}

static ws_status load(job *run, ws_error *err)
{
    const ws_quantization *options = run->options;
    const ws_watch *watch = run->plan.watch;
    ws_model_info info;
    WS_TRY(ws_float_model_read(options->model, &run->model, &info, err));
    const ws_status status = ws_int8_prepare(&run->model, ws_usual_crop_size(&info), &run->plan, err);
    if (status != WS_OK) {
        ws_error_prefix(err, "%s", options->model);
        return status;
    }
    WS_TRY(ws_output_check(options->output, options->model, err));
    const ws_corpus_options data = {.data = options->data,
                                    .count = options->data_count,
                                    .working_size = info.working_size,
                                    .stop = watch ? watch->stop : NULL};
    ws_watch_progress(watch, 0, "reading the images");
    WS_TRY(ws_corpus_load(&data, run->plan.pool, &run->corpus, err));
    return choose_scored(run, err);
}

static ws_status quantize(job *run, ws_error *err)
{
    ws_quantized *result = run->result;
    WS_TRY(load(run, err));
    WS_TRY(ws_int8_calibrate(&run->plan, err));
    WS_TRY(ws_int8_round_weights(&run->plan, err));
    WS_TRY(ws_int8_emit(&run->plan, &run->calibrated, err));
    WS_TRY(score(run, &run->model, &result->float_miou, err));
    WS_TRY(score(run, &run->calibrated, &result->calibrated_miou, err));
    const double lost = result->float_miou - result->calibrated_miou;
    if (lost > run->options->tolerance && run->options->steps > 0) {
        ws_watch_note(run->plan.watch, "Calibration alone loses %.2f points of mIoU; fine-tuning", lost);
        WS_TRY(ws_int8_fine_tune(&run->plan, &run->model, run->options->steps, err));
        WS_TRY(ws_int8_emit(&run->plan, &run->tuned, err));
        WS_TRY(score(run, &run->tuned, &result->tuned_miou, err));
    }
    const bool tuned = result->tuned_miou > result->calibrated_miou;
    result->miou = tuned ? result->tuned_miou : result->calibrated_miou;
    return ws_onnx_write(tuned ? &run->tuned : &run->calibrated, run->options->output, err);
}

ws_status ws_quantize(const ws_quantization *quantization, ws_pool *pool, const ws_watch *watch,
                      ws_quantized *result, ws_error *err)
{
    *result = (ws_quantized){.tuned_miou = NAN};
    job run = {.options = quantization, .result = result};
    run.plan = (ws_int8_plan){.corpus = &run.corpus, .pool = pool, .watch = watch};
    const ws_status status = quantize(&run, err);
    ws_int8_plan_free(&run.plan);
    ws_corpus_free(&run.corpus);
    ws_graph_free(&run.tuned);
    ws_graph_free(&run.calibrated);
    ws_graph_free(&run.model);
    return status;
}
