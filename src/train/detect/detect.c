#include "train/detect/detect.h"

#include "base/num.h"
#include "graph/onnx.h"
#include "graph/passes.h"
#include "nets/architectures.h"
#include "nets/detectors.h"
#include "report/detect_report.h"
#include "train/detect/detect_task.h"
#include "train/loop/record_fields.h"
#include "train/segment/segment_task.h"
#include "vision/detect/detector.h"
#include "vision/model/model.h"

/* With the head, it says how to build the network again for other species. */
static const char ALPHA_KEY[] = "weedsight.alpha";

#define FINE_TUNING_SHARE 0.3 /* of the usual rate */

typedef struct val {
    ws_part part; /* empty where the data set has none */
    ws_annotations annotations;
} val;

typedef struct detect_training {
    ws_detect_training *training;
    ws_training *common;
    ws_pool *pool;
    const ws_progress *progress;
    ws_detect_trained *trained;
    const ws_detector_arch *arch;
    ws_graph source;
    ws_model_info source_info, info;
    ws_heads heads;
    ws_corpus corpus;
    ws_plant_corpus plants;
    val *vals;
    ws_graph graph; /* that is trained */
    ws_graph saved; /* borrows its weights */
    ws_graph int8;
    ws_model *model; /* the output */
    ws_region memory;
} detect_training;

static bool continues(const detect_training *run)
{
    return run->common->from && run->source_info.task == WS_TASK_DETECT;
}

static ws_status adopt_architecture(detect_training *run, ws_error *err)
{
    ws_net_options *net = &run->common->net;
    if (net->arch || net->alpha > 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "--from keeps this detector's architecture; leave out --arch and --alpha");
    if (!ws_graph_property(&run->source, ALPHA_KEY))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "only a detector that Weedsight trained can be trained further");
    WS_TRY(ws_metadata_read_numbers(&run->source, ALPHA_KEY, 0.001, 100, &net->alpha, 1, err));
    WS_TRY(ws_heads_read(&run->source, &run->source_info, &run->heads, err));
    net->arch = ws_detector_arch_with(run->heads.kind)->name;
    return WS_OK;
}

static ws_status about_source(const detect_training *run, ws_status status, ws_error *err)
{
    if (status != WS_OK)
        ws_error_prefix(err, "%s", run->common->from);
    return status;
}

static ws_status fill_in_defaults(detect_training *run, ws_error *err)
{
    ws_training *common = run->common;
    if (common->from)
        WS_TRY(ws_float_model_read(common->from, &run->source, &run->source_info, err));
    if (continues(run))
        WS_TRY(about_source(run, adopt_architecture(run, err), err));
    common->net.arch = common->net.arch ? common->net.arch : ws_detector_arch_with(WS_HEAD_CELLS)->name;
    if (common->net.alpha == 0)
        common->net.alpha = common->from ? ws_net_field_alpha(&run->source) : 1;
    WS_TRY(ws_detector_arch_named(common->net.arch, &run->arch, err));
    run->heads.kind = run->arch->head;
    common->int8 |= run->arch->int8 && !run->training->float_only;
    if (common->schedule.rate == 0)
        common->schedule.rate = run->arch->rate * (continues(run) ? FINE_TUNING_SHARE : 1);
    if (run->training->changes.mosaic_percent < 0)
        run->training->changes.mosaic_percent = run->arch->mosaic_percent;
    if (common->data.working_size == 0)
        common->data.working_size = common->from ? run->source_info.working_size : run->arch->sizes.working;
    run->info = (ws_model_info){.task = WS_TASK_DETECT,
                                .credits = common->from ? run->source_info.credits : "",
                                .licence = common->licence ? common->licence : run->source_info.licence,
                                .left_out = common->data.left_out,
                                .working_size = common->data.working_size,
                                .size_multiple = run->arch->sizes.multiple,
                                .set_aside = 100 * common->data.aside_share,
                                .min_score = WS_USUAL_MIN_SCORE};
    if (common->crop_size == 0)
        common->crop_size = ws_usual_crop_size(&run->info);
    if (common->crop_size % run->info.size_multiple != 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the crop size must be a multiple of %d",
                       run->info.size_multiple);
    return WS_OK;
}

static ws_status load_data(detect_training *run, ws_error *err)
{
    ws_corpus_options options = run->common->data;
    options.plants = true;
    options.stop = run->progress ? run->progress->stop : NULL;
    run->vals = ws_region_alloc(&run->memory, (size_t)options.count, sizeof *run->vals);
    if (!run->vals)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < options.count; i++)
        if (ws_data_has_val(options.data[i]))
            WS_TRY(ws_part_open_plants(options.data[i], WS_PART_VAL, &run->vals[i].part,
                                       &run->vals[i].annotations, err));
    ws_progress_show(run->progress, 0, "reading the images");
    WS_TRY(ws_corpus_load(&options, run->pool, &run->corpus, err));
    WS_TRY(ws_corpus_announce(&run->corpus, options.left_out, run->progress, err));
    WS_TRY(ws_corpus_species(&run->corpus, &run->info, err));
    WS_TRY(ws_plant_corpus_make(&run->corpus, &run->info, &run->plants, err));
    for (int species = 0; species < run->info.species_count; species++) {
        int count = 0;
        for (int i = 0; i < options.count; i++)
            count += run->plants.sets[i].totals[species];
        ws_progress_note(run->progress, "  %s (%s): %d plant%s to learn from",
                         run->info.species[species].name, ws_role_name(run->info.species[species].role),
                         count, count == 1 ? "" : "s");
    }
    return WS_OK;
}

static ws_status describe_model(detect_training *run, ws_error *err)
{
    const ws_training *common = run->common;
    ws_model_info *info = &run->info;
    info->stems = run->plants.stems && run->heads.kind == WS_HEAD_CELLS;
    info->architecture = ws_region_printf(&run->memory, "%s, alpha %g", common->net.arch, common->net.alpha);
    info->crops = "";
    for (int i = 0; info->crops && i < info->species_count; i++)
        if (info->species[i].role == WS_ROLE_CROP)
            info->crops = ws_region_printf(&run->memory, "%s%s%s", info->crops, *info->crops ? ", " : "",
                                           info->species[i].name);
    if (!info->architecture || !info->crops)
        return WS_FAIL_MEMORY(err);
    if (!*info->crops)
        ws_progress_note(run->progress, "No crop plant is labelled, so this model will call any crop a weed");
    WS_TRY(ws_credits_add(info, common->credits, &run->memory, err));
    WS_TRY(ws_corpus_ground_scale(&run->corpus, info, err));
    if (run->heads.kind == WS_HEAD_ANCHORS && !continues(run))
        WS_TRY(ws_anchors_fit(&run->plants, run->heads.anchors, WS_ANCHORS, err));
    return WS_OK;
}

static ws_status drop_cover(ws_graph *graph, ws_error *err)
{
    graph->output_count = WS_HEAD_OUTPUTS;
    return ws_graph_prune(graph, err);
}

static ws_status build_model(detect_training *run, ws_error *err)
{
    ws_training *common = run->common;
    common->net.classes = run->info.species_count;
    WS_TRY(ws_detector_build(&common->net, &run->graph, err));
    if (common->from)
        WS_TRY(about_source(run,
                            ws_detector_inherit(&run->graph, &run->info, run->heads.kind, &run->source,
                                                &run->source_info, err),
                            err));
    if (run->training->cover_weight == 0)
        WS_TRY(drop_cover(&run->graph, err));
    WS_TRY(ws_graph_copy(&run->graph, WS_BORROW_CONSTANTS, &run->saved, err));
    WS_TRY(drop_cover(&run->saved, err));
    WS_TRY(ws_metadata_write(&run->saved, &run->info, err));
    ws_heads_write(&run->saved, &run->heads);
    ws_metadata_write_numbers(&run->saved, ALPHA_KEY, &common->net.alpha, 1);
    return WS_WITHIN(common->int8 ? ws_detect_quantize_check(&run->saved, err) : WS_OK, err,
                     "this model needs --float");
}

static ws_status train(detect_training *run, ws_error *err)
{
    ws_training *common = run->common;
    const ws_detect_setup setup = {.graph = &run->graph,
                                   .model = &run->saved,
                                   .heads = &run->heads,
                                   .corpus = &run->corpus,
                                   .plants = &run->plants,
                                   .changes = run->training->changes,
                                   .cover_weight = run->training->cover_weight,
                                   .stem_weight = run->training->stem_weight,
                                   .batch = common->batch,
                                   .crop_size = common->crop_size,
                                   .pool = run->pool};
    ws_task task;
    WS_TRY(ws_detect_task_create(&setup, &run->memory, &task, err));
    common->schedule.checkpoint = run->trained->files.checkpoint;
    WS_TRY(ws_train(&task, &common->schedule, run->pool, run->progress, &run->trained->history, err));
    /* What follows is not to depend on whether the run was resumed. */
    return task.prepare(task.context, 0, err);
}

/* On images that were trained on, scores are too high to choose by. */
static ws_status choose_min_score(detect_training *run, ws_error *err)
{
    const ws_picture_list *slices = ws_aside_lists(&run->corpus, &run->memory);
    if (!slices)
        return WS_FAIL_MEMORY(err);
    ws_detect_summary summary;
    WS_TRY(ws_detect_summarise(&run->saved, &run->corpus, slices, run->pool, &summary, err));
    if (!isnan(summary.best_min_score))
        run->info.min_score = summary.best_min_score;
    run->trained->min_score = run->info.min_score;
    return ws_metadata_write(&run->saved, &run->info, err);
}

static ws_status report(detect_training *run, ws_error *err)
{
    ws_detect_trained *trained = run->trained;
    trained->results =
        ws_region_alloc(&trained->memory, 2 * (size_t)run->corpus.count, sizeof *trained->results);
    if (!trained->results)
        return WS_FAIL_MEMORY(err);
    const ws_detect_scoring scoring = {.pool = run->pool,
                                       .progress = run->progress,
                                       .interval = true,
                                       .pictures = true,
                                       .memory = &trained->memory};
    for (int i = 0; i < run->corpus.count; i++) {
        const ws_corpus_set *set = &run->corpus.sets[i];
        if (set->aside.count > 0)
            WS_TRY(ws_detect_score_pictures(run->model, set, &set->aside, &scoring,
                                            &trained->results[trained->result_count++], err));
        if (run->vals[i].part.count > 0)
            WS_TRY(ws_detect_score_part(run->model, &run->vals[i].part, &run->vals[i].annotations, &scoring,
                                        &trained->results[trained->result_count++], err));
    }
    const ws_detect_report page = {run->common->output, ws_model_describe(run->model), &trained->history,
                                   trained->results, trained->result_count};
    return ws_detect_report_write(trained->files.report, &page, err);
}

/* All that follows the float model. */
static ws_status finish(detect_training *run, ws_error *err)
{
    ws_detect_trained *trained = run->trained;
    if (run->common->int8) {
        /* Tuning under rounding is not to double a short run's time. */
        const ws_int8_options options = {.tolerance = WS_USUAL_INT8_TOLERANCE,
                                         .steps = ws_min(trained->history.steps / 10, WS_USUAL_INT8_STEPS)};
        ws_progress_note(run->progress, "Saved %s; making it int8", trained->files.float_model);
        WS_TRY(ws_detect_quantize_graph(&run->saved, &run->plants, &options, run->pool, run->progress,
                                        &run->int8, &trained->quantized, err));
        WS_TRY(ws_onnx_write(&run->int8, run->common->output, err));
    }
    WS_TRY(ws_model_from_graph(run->common->int8 ? &run->int8 : &run->saved, &run->model, err));
    return report(run, err);
}

static ws_status run_job(detect_training *run, ws_error *err)
{
    const ws_training *common = run->common;
    ws_run_files *files = &run->trained->files;
    WS_TRY(fill_in_defaults(run, err));
    WS_TRY(
        ws_run_files_prepare(common->output, common->int8, common->from, &run->trained->memory, files, err));
    WS_TRY(load_data(run, err));
    WS_TRY(describe_model(run, err));
    WS_TRY(build_model(run, err));
    WS_TRY(train(run, err));
    WS_TRY(choose_min_score(run, err));
    WS_TRY(ws_record_fields(&run->saved, &run->corpus, run->pool, run->progress, err));
    WS_TRY(ws_onnx_write(&run->saved, files->float_model, err));
    return ws_run_files_finish(files, common->int8, true, finish(run, err), err);
}

ws_status ws_train_detect(ws_detect_training *training, ws_pool *pool, const ws_progress *progress,
                          ws_detect_trained *trained, ws_error *err)
{
    *trained = (ws_detect_trained){0};
    detect_training run = {.training = training,
                           .common = training->common,
                           .pool = pool,
                           .progress = progress,
                           .trained = trained};
    const ws_status status = run_job(&run, err);
    ws_model_free(run.model);
    ws_graph_free(&run.int8);
    ws_graph_free(&run.saved);
    ws_graph_free(&run.graph);
    ws_graph_free(&run.source);
    for (int i = 0; run.vals && i < run.common->data.count; i++) {
        ws_annotations_free(&run.vals[i].annotations);
        ws_part_free(&run.vals[i].part);
    }
    ws_region_free(&run.plants.memory);
    ws_corpus_free(&run.corpus);
    ws_region_free(&run.memory);
    return status;
}
