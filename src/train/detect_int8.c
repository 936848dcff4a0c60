#include "train/detect_int8.h"

#include "data/plant_sample.h"
#include "graph/onnx.h"
#include "train/detect_eval.h"
#include "train/output.h"
#include "train/segment_task.h"
#include "vision/model.h"

enum { SCORED_PER_SET = 100 };

typedef struct job {
    const ws_plant_corpus *plants;
    ws_pool *pool;
    ws_int8_task task;
    ws_picture_list *scored; /* one per data set */
    ws_region memory;
} job;

static void sample(void *context, int index, int count, ws_random *random, float *input)
{
    const job *run = context;
    const ws_sample view =
        ws_plant_sample(run->plants, &(ws_plant_changes){0}, run->task.width, index, count, random, NULL);
    ws_sample_render(&view, run->task.width, input, NULL);
}

static ws_status score(void *context, const ws_graph *model, double *map, ws_error *err)
{
    const job *run = context;
    ws_detect_summary summary;
    WS_TRY(ws_detect_summarise(model, run->plants->corpus, run->scored, run->pool, &summary, err));
    *map = summary.map50_95;
    return WS_OK;
}

static ws_status describe(job *run, const ws_graph *model, ws_error *err)
{
    ws_model_info info;
    WS_TRY(ws_metadata_read(model, &info, err));
    const int size = ws_usual_crop_size(&info);
    run->task = (ws_int8_task){.context = run,
                               .model = model,
                               .height = size,
                               .width = size,
                               .pixels = true,
                               .sample = sample,
                               .score = score,
                               .score_unit = "points of mAP50-95"};
    return ws_int8_check(&run->task, err);
}

ws_status ws_detect_quantize_check(const ws_graph *model, ws_error *err)
{
    return describe(&(job){0}, model, err);
}

static ws_status choose_scored(job *run, int *images, ws_error *err)
{
    const ws_corpus *corpus = run->plants->corpus;
    run->scored = ws_region_alloc(&run->memory, (size_t)corpus->count, sizeof *run->scored);
    if (!run->scored)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < corpus->count; i++) {
        WS_TRY(
            ws_picture_list_thin(&corpus->sets[i].train, SCORED_PER_SET, &run->memory, &run->scored[i], err));
        *images += run->scored[i].count;
    }
    return WS_OK;
}

ws_status ws_detect_quantize_graph(const ws_graph *model, const ws_plant_corpus *plants,
                                   const ws_int8_options *options, ws_pool *pool, const ws_watch *watch,
                                   ws_graph *int8, ws_detect_quantized *result, ws_error *err)
{
    *int8 = (ws_graph){0};
    *result = (ws_detect_quantized){0};
    job run = {.plants = plants, .pool = pool};
    WS_TRY(describe(&run, model, err));
    ws_status status = choose_scored(&run, &result->images, err);
    if (status == WS_OK)
        status = ws_int8_make(&run.task, options, pool, watch, int8, &result->scores, err);
    ws_region_free(&run.memory);
    return status;
}

typedef struct files {
    ws_graph model, int8;
    ws_model_info info;
    ws_corpus corpus;
    ws_plant_corpus plants;
} files;

static ws_status load(const ws_quantization *options, ws_pool *pool, const ws_watch *watch, files *own,
                      ws_error *err)
{
    WS_TRY(ws_float_model_read(options->model, &own->model, &own->info, err));
    const ws_status status = ws_detect_quantize_check(&own->model, err);
    if (status != WS_OK) {
        ws_error_prefix(err, "%s", options->model);
        return status;
    }
    WS_TRY(ws_output_check(options->output, options->model, err));
    const ws_corpus_options data = {.data = options->data,
                                    .count = options->data_count,
                                    .working_size = own->info.working_size,
                                    .aside_share = own->info.set_aside / 100,
                                    .left_out = own->info.left_out,
                                    .plants = true,
                                    .stop = watch ? watch->stop : NULL};
    ws_watch_progress(watch, 0, "reading the images");
    WS_TRY(ws_corpus_load(&data, pool, &own->corpus, err));
    return ws_plant_corpus_make(&own->corpus, &own->info, &own->plants, err);
}

ws_status ws_detect_quantize(const ws_quantization *quantization, ws_pool *pool, const ws_watch *watch,
                             ws_detect_quantized *result, ws_error *err)
{
    files own = {0};
    ws_status status = load(quantization, pool, watch, &own, err);
    if (status == WS_OK)
        status = ws_detect_quantize_graph(&own.model, &own.plants, &quantization->int8, pool, watch,
                                          &own.int8, result, err);
    if (status == WS_OK)
        status = ws_onnx_write(&own.int8, quantization->output, err);
    ws_region_free(&own.plants.memory);
    ws_corpus_free(&own.corpus);
    ws_graph_free(&own.int8);
    ws_graph_free(&own.model);
    return status;
}
