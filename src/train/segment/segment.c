#include "train/segment/segment.h"

#include <string.h>

#include "base/num.h"
#include "eval/evaluate.h"
#include "graph/onnx.h"
#include "nets/widen.h"
#include "train/loop/record_fields.h"
#include "train/segment/head_thresholds.h"
#include "train/segment/segment_task.h"
#include "vision/model/crop_heads.h"
#include "vision/model/model.h"

typedef struct segment_training {
    const ws_training *training;
    ws_pool *pool;
    const ws_progress *progress;
    ws_trained *trained;
    bool out_of_memory; /* for a text */
    ws_run_files files;
    ws_schedule schedule;
    ws_graph graph, int8, narrow;
    ws_model_info info;
    ws_model *model;
    ws_corpus corpus;
    ws_part *vals; /* one per data set; empty where it has none */
    ws_task task;
    ws_teaching teaching;
    ws_teacher *teacher;
} segment_training;

static const char *checked(segment_training *run, const char *text)
{
    run->out_of_memory |= !text;
    return text ? text : "";
}

#define TEXT_OF(run, ...) checked(run, ws_region_printf(&(run)->trained->memory, __VA_ARGS__))

static ws_status prepare_outputs(segment_training *run, ws_error *err)
{
    const ws_training *training = run->training;
    const char *weights = training->from ? training->from : training->net.encoder;
    WS_TRY(ws_run_files_prepare(training->output, training->int8, weights, &run->trained->memory, &run->files,
                                err));
    run->trained->report = run->files.report;
    run->trained->float_model = run->files.float_model;
    run->schedule.checkpoint = run->files.checkpoint;
    if (training->teaching)
        run->teaching = *training->teaching;
    if (!run->teaching.folder)
        run->teaching.folder = TEXT_OF(run, "%s.soft", run->files.stem);
    return run->out_of_memory ? WS_FAIL_MEMORY(err) : WS_OK;
}

static ws_status open_teacher(segment_training *run, ws_error *err)
{
    WS_TRY(
        ws_teacher_open(&run->teaching, &run->training->data, run->pool, run->progress, &run->teacher, err));
    WS_TRY(ws_teacher_check_output(run->teacher, run->training->output, err));
    return ws_teacher_check_output(run->teacher, run->trained->float_model, err);
}

static bool trains(const ws_training *training)
{
    return training->schedule.steps > 0 || training->schedule.seconds > 0;
}

static const char *architecture_text(segment_training *run)
{
    const ws_net_options *net = &run->training->net;
    const char *text =
        TEXT_OF(run, "%s, alpha %g, %s widths", net->arch, net->alpha, ws_width_names[net->widths]);
    if (strcmp(net->arch, "mobile") != 0)
        return text;
    return TEXT_OF(run, "%s, %s blocks, %d residual layers", text, ws_block_names[net->block],
                   net->residuals);
}

/* The narrow graph stays, since the model's description points into it. */
static ws_status widen(segment_training *run, ws_error *err)
{
    run->narrow = run->graph;
    WS_TRY(ws_net_build(&run->training->net, &run->graph, err));
    run->info.architecture = architecture_text(run);
    return WS_WITHIN(ws_net_widen(&run->narrow, &run->graph, err), err, "%s", run->training->from);
}

static ws_status start_model(segment_training *run, ws_error *err)
{
    const ws_training *training = run->training;
    if (training->from) {
        WS_TRY((trains(training) ? ws_float_model_read
                                 : ws_float_model_read_whole)(training->from, &run->graph, &run->info, err));
        if (run->info.task != WS_TASK_SEGMENT)
            return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s: go on from this model with 'weedsight train %s'",
                           training->from, ws_task_name(run->info.task));
        if (training->widen)
            WS_TRY(widen(run, err));
    } else {
        const ws_net_options *net = &training->net;
        ws_net_options followed = *net;
        followed.progress = run->progress;
        WS_TRY(ws_net_build(&followed, &run->graph, err));
        ws_net_recipe recipe;
        WS_TRY(ws_net_recipe_of(net->arch, &recipe, err));
        ws_net_sizes sizes;
        WS_TRY(ws_net_sizes_of(net->arch, &sizes, err));
        run->info =
            (ws_model_info){.working_size = sizes.working, .size_multiple = sizes.multiple, .credits = ""};
        WS_TRY(ws_credits_add(&run->info, recipe.credits, &run->trained->memory, err));
        run->info.architecture = architecture_text(run);
    }
    if (training->data.working_size > 0)
        run->info.working_size = training->data.working_size;
    const double percent = 100 * training->data.aside_share;
    run->info.set_aside = trains(training) ? percent : ws_set_aside_of(&run->info, percent);
    if (training->data.left_out || trains(training))
        run->info.left_out = training->data.left_out;
    return WS_OK;
}

static ws_status load_data(segment_training *run, ws_error *err)
{
    ws_corpus_options options = run->training->data;
    options.working_size = run->info.working_size;
    options.aside_share = run->info.set_aside / 100;
    options.left_out = run->info.left_out;
    options.stop = run->progress ? run->progress->stop : NULL;
    run->vals = ws_region_alloc(&run->trained->memory, (size_t)options.count, sizeof *run->vals);
    if (!run->vals)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < options.count; i++)
        if (ws_data_has_val(options.data[i]))
            WS_TRY(ws_part_open(options.data[i], WS_PART_VAL, &run->vals[i], err));
    ws_progress_show(run->progress, 0, "reading the images");
    WS_TRY(ws_corpus_load(&options, run->pool, &run->corpus, err));
    for (const ws_corpus_set *set = run->corpus.sets; set < run->corpus.sets + options.count; set++) {
        run->trained->train_images += set->train.count;
        run->trained->aside_images += set->aside.count;
    }
    return ws_corpus_announce(&run->corpus, run->training->data.left_out, run->progress, err);
}

static const char *joined(segment_training *run, const char *list, const char *separator, const char *more)
{
    return TEXT_OF(run, "%s%s%s", list, *list ? separator : "", more);
}

static bool lists(segment_training *run, const char *list, const char *name)
{
    return strstr(TEXT_OF(run, ", %s, ", list), TEXT_OF(run, ", %s, ", name)) != NULL;
}

static ws_status inherit(segment_training *run, const ws_model_info *teacher, ws_error *err)
{
    if (!run->training->crops)
        run->info.crops = teacher->crops;
    if (*teacher->licence)
        run->info.licence = teacher->licence;
    run->info.weed_threshold = teacher->weed_threshold; /* until labelled crop chooses another */
    return ws_credits_add(&run->info, teacher->credits, &run->trained->memory, err);
}

static bool shows_crop(const ws_corpus_set *set)
{
    for (int i = 0; i < set->train.count; i++)
        if (set->train.pictures[i]->pixels[WS_MASK_CROP] > 0)
            return true;
    return false;
}

/* A machine trusts the crops that a model names, so only data in which a crop is labelled gives one. */
static ws_status name_crops(segment_training *run, ws_error *err)
{
    const char *named = run->training->crops;
    bool taught = run->teacher || !trains(run->training);
    for (int i = 0; trains(run->training) && i < run->corpus.count; i++) {
        const ws_corpus_set *set = &run->corpus.sets[i];
        taught |= shows_crop(set);
        if (!named && !shows_crop(set))
            ws_progress_note(run->progress, "No crop is labelled in %s, so the model does not name it as one",
                             set->part.name);
        else if (!named && !lists(run, run->info.crops, set->part.name))
            run->info.crops = joined(run, run->info.crops, ", ", set->part.name);
    }
    if (named && *named && !taught)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "no crop is labelled in the data, so the model cannot know %.100s; label some, or "
                       "leave out --crops",
                       named);
    return WS_OK;
}

static ws_status describe_model(segment_training *run, ws_error *err)
{
    const ws_training *training = run->training;
    ws_model_info *info = &run->info;
    if (training->crops || trains(training))
        info->crops = training->crops ? training->crops : "";
    if (run->teacher)
        WS_TRY(inherit(run, ws_model_describe(ws_teacher_model(run->teacher)), err));
    WS_TRY(name_crops(run, err));
    WS_TRY(ws_credits_add(info, training->credits, &run->trained->memory, err));
    if (training->licence)
        info->licence = training->licence;
    if (trains(training) || training->data.mm_per_pixel)
        WS_TRY(ws_corpus_ground_scale(&run->corpus, info, err));
    return run->out_of_memory ? WS_FAIL_MEMORY(err) : ws_metadata_write(&run->graph, info, err);
}

/* Their crops are then all that the model names. */
static ws_status add_heads(segment_training *run, ws_error *err)
{
    run->info.crops = "";
    const char *at = run->training->heads;
    for (const ws_corpus_set *set = run->corpus.sets; at; set++) {
        if (set == run->corpus.sets + run->corpus.count)
            return WS_FAIL(err, WS_ERR_ARGUMENT, "--heads names more crops than there are DATA (%d)",
                           run->corpus.count);
        if (ws_head_of_set(&run->graph, set) != WS_ANY_CROP)
            return WS_FAIL(err, WS_ERR_ARGUMENT,
                           "%s: an earlier DATA with a head is also called %s; rename one", set->part.folder,
                           set->part.name);
        if (!shows_crop(set))
            return WS_FAIL(err, WS_ERR_ARGUMENT,
                           "%s: no crop is labelled in it, so it can have no head; put it after those that "
                           "--heads names",
                           set->part.folder);
        at += strspn(at, " ");
        const char *crop = TEXT_OF(run, "%.*s", (int)strcspn(at, ","), at);
        WS_TRY(run->out_of_memory ? WS_FAIL_MEMORY(err)
                                  : ws_crop_head_add(&run->graph, crop, set->part.name, err));
        run->info.crops = joined(run, run->info.crops, ", ", crop);
        at = strchr(at, ',');
        at = at ? at + 1 : NULL;
    }
    return run->out_of_memory ? WS_FAIL_MEMORY(err) : ws_metadata_write(&run->graph, &run->info, err);
}

static ws_scored *add_result(segment_training *run, const ws_part *part, const char *role)
{
    ws_scored *result = &run->trained->results[run->trained->result_count++];
    *result = (ws_scored){.data = TEXT_OF(run, "%s", part->name), .part = role};
    return result;
}

static ws_status report(segment_training *run, ws_error *err)
{
    ws_trained *trained = run->trained;
    trained->results =
        ws_region_alloc(&trained->memory, 2 * (size_t)run->corpus.count, sizeof *trained->results);
    if (!trained->results)
        return WS_FAIL_MEMORY(err);
    const ws_scoring scoring = {.pool = run->pool, .progress = run->progress, .memory = &trained->memory};
    for (int i = 0; i < run->corpus.count; i++) {
        const ws_corpus_set *set = &run->corpus.sets[i];
        if (set->aside.count > 0)
            WS_TRY(ws_score_aside(run->model, set, &scoring, add_result(run, &set->part, "set aside"), err));
        if (run->vals[i].count > 0)
            WS_TRY(ws_score_part(run->model, &run->vals[i], &scoring, add_result(run, &run->vals[i], "val"),
                                 err));
    }
    if (run->out_of_memory)
        return WS_FAIL_MEMORY(err);
    if (run->teacher)
        WS_TRY(ws_teacher_compare(run->teacher, run->model, &trained->taught.agreement, err));
    const ws_report page = {run->training->output,
                            ws_model_describe(run->model),
                            trains(run->training) ? &trained->history : NULL,
                            trained->results,
                            trained->result_count,
                            trained->aside_images > 0};
    return ws_report_write(trained->report, &page, err);
}

static int crop_size(const segment_training *run)
{
    return run->training->crop_size > 0 ? run->training->crop_size : ws_usual_crop_size(&run->info);
}

static ws_status add_soft_labels(segment_training *run, ws_error *err)
{
    ws_stream *stream = NULL;
    WS_TRY(ws_teacher_label(run->teacher, run->info.working_size, run->schedule.seed, &stream,
                            &run->trained->taught, err));
    const int batch = run->training->batch;
    const double share = run->corpus.count > 0 ? run->teaching.share : 1;
    const int samples = ws_max(1, ws_min((int)lround(share * batch), share < 1 ? batch - 1 : batch));
    ws_segment_task_add_stream(&run->task, stream, samples);
    return WS_OK;
}

static ws_status train(segment_training *run, ws_error *err)
{
    const ws_training *training = run->training;
    const ws_segment_setup setup = {&run->graph,
                                    &run->corpus,
                                    training->batch,
                                    crop_size(run),
                                    run->pool,
                                    training->skip_borders,
                                    (float)training->small_plants};
    WS_TRY(ws_segment_task_create(&setup, &run->task, err));
    if (run->teacher)
        WS_TRY(add_soft_labels(run, err));
    WS_TRY(ws_train(&run->task, &run->schedule, run->pool, run->progress, &run->trained->history, err));
    /* What follows is not to depend on whether the run was resumed. */
    return ws_corpus_seek(&run->corpus, 0, run->pool, err);
}

static ws_status check_int8(const segment_training *run, ws_error *err)
{
    return WS_WITHIN(run->training->int8 ? ws_quantize_check(&run->graph, err) : WS_OK, err,
                     "this model needs --float");
}

/* All that follows the float model. */
static ws_status finish(segment_training *run, ws_error *err)
{
    ws_trained *trained = run->trained;
    if (run->training->int8) {
        /* Tuning under rounding is not to double a short run's time. */
        const int steps = run->schedule.seconds > 0 ? trained->history.steps / 10 : WS_USUAL_INT8_STEPS;
        const ws_int8_options options = {.tolerance = WS_USUAL_INT8_TOLERANCE,
                                         .steps = ws_min(steps, WS_USUAL_INT8_STEPS)};
        ws_progress_note(run->progress, "Saved %s; making it int8", trained->float_model);
        WS_TRY(ws_quantize_graph(&run->graph, &run->corpus, &options, run->pool, run->progress, &run->int8,
                                 &trained->quantized, err));
        trained->threshold = trained->quantized.threshold;
        WS_TRY(ws_onnx_write(&run->int8, run->training->output, err));
    }
    WS_TRY(ws_model_from_graph(run->training->int8 ? &run->int8 : &run->graph, &run->model, err));
    return report(run, err);
}

static ws_status run_job(segment_training *run, ws_error *err)
{
    const ws_training *training = run->training;
    ws_trained *trained = run->trained;
    WS_TRY(start_model(run, err));
    WS_TRY(prepare_outputs(run, err));
    if (training->teaching)
        WS_TRY(open_teacher(run, err));
    WS_TRY(load_data(run, err));
    WS_TRY(describe_model(run, err));
    if (training->heads)
        WS_TRY(add_heads(run, err));
    WS_TRY(check_int8(run, err));
    if (trains(training))
        WS_TRY(train(run, err));
    WS_TRY(ws_thresholds_choose(&run->graph, &run->corpus, training->crop_budget, run->pool, run->progress,
                                &trained->threshold, err));
    WS_TRY(ws_record_fields(&run->graph, &run->corpus, run->pool, run->progress, err));
    WS_TRY(ws_onnx_write(&run->graph, trained->float_model, err));
    return ws_run_files_finish(&run->files, training->int8, trains(training), finish(run, err), err);
}

ws_status ws_train_segment(const ws_training *training, ws_pool *pool, const ws_progress *progress,
                           ws_trained *trained, ws_error *err)
{
    *trained = (ws_trained){0};
    segment_training run = {.training = training,
                            .pool = pool,
                            .progress = progress,
                            .trained = trained,
                            .schedule = training->schedule};
    const ws_status status = run_job(&run, err);
    ws_segment_task_free(&run.task);
    for (int i = 0; run.vals && i < training->data.count; i++)
        ws_part_free(&run.vals[i]);
    ws_teacher_free(run.teacher);
    ws_corpus_free(&run.corpus);
    ws_model_free(run.model);
    ws_graph_free(&run.narrow);
    ws_graph_free(&run.int8);
    ws_graph_free(&run.graph);
    return status;
}
