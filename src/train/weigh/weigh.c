#include "train/weigh/weigh.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/num.h"
#include "base/path.h"
#include "data/sampling/weigh_augment.h"
#include "graph/onnx.h"
#include "report/weigh_report.h"
#include "train/weigh/weigh_heads.h"
#include "train/weigh/weigh_study.h"
#include "vision/model/model.h"
#include "vision/weigh/size_fit.h"

enum { FEWEST_ASIDE = 12, ALL_PLANTS = -2 };
static const double FINE_TUNING_SHARE = 0.3; /* of the usual learning rate */

typedef struct weigh_training {
    const ws_weigh_training *training;
    ws_pool *pool;
    const ws_progress *progress;
    ws_weigh_trained *trained;
    ws_graph graph, fold_graph;
    ws_model_info info;
    ws_model *model;
    ws_specimens set, *vals;
    ws_canopy canopy;
    int count, folds;
    /* Each of these has an entry for every usable plant, from light to heavy. */
    const ws_specimen **plants, **chosen;
    int *fold_of;
    /* And these for every plant that has been held out, fold by fold. */
    ws_estimate *estimates, *baseline, *transplants, *unnamed;
    int *held_in, held_out;
    ws_size_model by_size;
    bool chose_size;
    ws_quadratic quadratic; /* of the latest run's plants */
} weigh_training;

static ws_path checkpoint_of(const weigh_training *run, int fold)
{
    if (fold == ALL_PLANTS || run->folds == 1)
        return ws_path_of("%s", run->trained->files.checkpoint);
    return ws_path_of("%s.fold%d" WS_CHECKPOINT_SUFFIX, run->training->output, fold + 1);
}

static ws_status open_data(weigh_training *run, ws_error *err)
{
    const ws_weigh_training *training = run->training;
    run->vals = WS_TRY_ALLOC(
        ws_region_alloc(&run->trained->memory, (size_t)training->data_count, sizeof *run->vals), err);
    for (int i = 0; i < training->data_count; i++) {
        WS_TRY(ws_specimens_add(&run->set, training->data[i], WS_PART_TRAIN, training->unboxed_role, err));
        if (ws_data_has_val(training->data[i]))
            WS_TRY(
                ws_specimens_add(&run->vals[i], training->data[i], WS_PART_VAL, training->unboxed_role, err));
    }
    return ws_specimens_select(&run->set, training->species, err);
}

static ws_status load_model(weigh_training *run, ws_error *err)
{
    const char *from = run->training->from;
    WS_TRY(ws_float_model_read(from, &run->graph, &run->info, err));
    WS_TRY(ws_model_from_graph(&run->graph, &run->model, err));
    WS_TRY(WS_WITHIN(ws_weigh_spec_read(run->model, &run->trained->spec, err), err, "%s", from));
    return WS_WITHIN(ws_weigh_require_network(&run->trained->spec, "trained further", err), err, "%s", from);
}

static void plan_model(weigh_training *run)
{
    const ws_two_stream_options *net = &run->training->net;
    ws_weigh_spec *spec = &run->trained->spec;
    *spec = (ws_weigh_spec){.depth = net->depth, .heads = 1, .multiple = ws_backbone_multiple(net->backbone)};
    ws_study_scale(&run->set, run->training->most_canvas, spec);
    run->info = (ws_model_info){.task = WS_TASK_WEIGH, .size_multiple = spec->multiple, .credits = ""};
}

static ws_status adapt_model(weigh_training *run, ws_error *err)
{
    ws_weigh_spec old;
    WS_TRY(ws_weigh_spec_read(run->model, &old, err));
    return WS_WITHIN(ws_weigh_heads_adopt(&run->graph, ws_model_describe(run->model), &old, &run->info,
                                          &run->trained->spec, err),
                     err, "%s", run->training->from);
}

static ws_status build_model(weigh_training *run, ws_error *err)
{
    ws_two_stream_options net = run->training->net;
    ws_weigh_spec *spec = &run->trained->spec;
    net.heads = spec->heads;
    WS_TRY(ws_two_stream_build(&net, &run->graph, err));
    WS_TRY(ws_weigh_spec_of_network(&run->graph, spec, err));
    spec->unit_g = ws_study_unit_g(run->plants, run->count);
    run->info.architecture =
        ws_region_printf(&run->trained->memory, "%s, alpha %g, %s", ws_backbone_names[net.backbone],
                         net.alpha, net.depth ? "RGB-D" : "RGB");
    return run->info.architecture ? WS_OK : WS_FAIL_MEMORY(err);
}

static int lighter_first(const void *a, const void *b)
{
    const ws_specimen *one = *(const ws_specimen *const *)a, *other = *(const ws_specimen *const *)b;
    return one->grams != other->grams ? (one->grams > other->grams) - (one->grams < other->grams)
                                      : (one > other) - (one < other);
}

static ws_status allocate_lists(weigh_training *run, ws_error *err)
{
    ws_region *memory = &run->trained->memory;
    const size_t most = (size_t)run->set.count;
    run->plants = (const ws_specimen **)ws_region_alloc(memory, 2 * most, sizeof(ws_specimen *));
    run->fold_of = ws_region_alloc(memory, 2 * most, sizeof *run->fold_of);
    run->estimates = ws_region_alloc(memory, 4 * most, sizeof *run->estimates);
    run->trained->results =
        ws_region_alloc(memory, 1 + (size_t)run->training->data_count, sizeof(ws_weigh_result));
    if (!run->plants || !run->fold_of || !run->estimates || !run->trained->results)
        return WS_FAIL_MEMORY(err);
    run->chosen = run->plants + most;
    run->baseline = run->estimates + most;
    run->transplants = run->baseline + most;
    run->unnamed = run->transplants + most;
    run->held_in = run->fold_of + most;
    return WS_OK;
}

static ws_status cut_plants(weigh_training *run, ws_error *err)
{
    ws_weigh_spec unjudged = run->trained->spec;
    unjudged.near_mm = unjudged.far_mm = unjudged.cutout_px = 0;
    if (unjudged.depth && run->set.lacks_depth)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "%s: there is no depth/ beside images/; add it, or train on colour alone with --rgb",
                       run->set.name);
    run->info.species_count = run->set.species_count;
    memcpy(run->info.species, run->set.species, sizeof run->info.species);
    const ws_cutting cutting = {.spec = &unjudged,
                                .known = &run->info,
                                .spare = WS_AUGMENT_SPARE,
                                .pool = run->pool,
                                .stop = run->progress ? run->progress->stop : NULL};
    ws_progress_show(run->progress, 0, "reading the images");
    WS_TRY(ws_specimens_cut(&run->set, &cutting, err));
    WS_TRY(allocate_lists(run, err));
    for (const ws_specimen *plant = run->set.plants; plant < run->set.plants + run->set.count; plant++)
        if (ws_specimen_usable(plant)) {
            run->plants[run->count++] = plant;
            ws_canopy_learn(&run->canopy, &plant->patch);
        }
    qsort((void *)run->plants, (size_t)run->count, sizeof(ws_specimen *), lighter_first);
    run->trained->left_out_plants = run->set.count - run->count;
    const bool network = run->training->method == WS_WEIGH_BY_NETWORK;
    const int fewest = network ? WS_FEWEST_WEIGHED_PLANTS : WS_FEWEST_CALIBRATION_PLANTS;
    if (run->count < fewest)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "%s: %s needs %d plants that are weighed, wholly in their picture and measured "
                       "by depth, and %d of %d are%s",
                       run->set.name, network ? "a network" : "training", fewest, run->count, run->set.count,
                       network ? "; without options for a network, about ten will do" : "");
    ws_progress_note(
        run->progress,
        "%s%s: %d plants of %.3g to %.3g g; %d more are cut off by an edge, lack depth or are too large",
        run->set.name, run->set.synthetic ? " (synthetic)" : "", run->count, run->plants[0]->grams,
        run->plants[run->count - 1]->grams, run->trained->left_out_plants);
    return WS_OK;
}

/* The model may claim only the species that it learns, so the last plant of a species is not set aside. */
static void name_species(weigh_training *run)
{
    bool present[WS_MAX_SPECIES] = {false};
    for (int i = 0; i < run->count; i++)
        present[run->plants[i]->species] |= run->folds > 1 || run->fold_of[i] < 0;
    for (int i = 0; i < run->count; i++)
        if (!present[run->plants[i]->species]) {
            present[run->plants[i]->species] = true;
            run->fold_of[i] = -1;
        }
    run->info.species_count = 0;
    for (int i = 0; i < run->set.species_count; i++)
        if (present[i])
            run->info.species[run->info.species_count++] = run->set.species[i];
}

static ws_status study_plants(weigh_training *run, ws_error *err)
{
    const ws_weigh_training *training = run->training;
    ws_weigh_spec *spec = &run->trained->spec;
    if (spec->depth)
        WS_TRY(ws_study_depth(run->plants, run->count, spec, err));
    if (!spec->depth && !training->from)
        spec->short_side_px = ws_study_short_side(run->plants, run->count);
    spec->canvas = run->info.working_size =
        ws_min(ws_study_canvas(run->plants, run->count, spec->multiple), WS_MAX_CANVAS);
    spec->cutout_px = ws_study_cutouts(run->plants, run->count);
    run->info.licence = training->licence ? training->licence : run->info.licence;
    return ws_credits_add(&run->info, training->credits, &run->trained->memory, err);
}

static ws_status describe_network(weigh_training *run, ws_error *err)
{
    const ws_weigh_training *training = run->training;
    ws_weigh_spec *spec = &run->trained->spec;
    spec->boxes = !ws_all_whole(run->plants, run->count);
    spec->views = training->views ? training->views : spec->boxes > 0 ? 1 : WS_VIEWS;
    spec->interval = spec->unnamed_interval = (ws_weight_interval){0, 0, 1, 1};
    const double share = fmax(training->aside_share, (double)FEWEST_ASIDE / run->count);
    WS_TRY(ws_study_folds(run->plants, run->count, run->folds, share, run->fold_of, err));
    name_species(run);
    ws_weigh_heads_plan(run->plants, run->count, run->info.species_count, spec);
    WS_TRY(training->from ? adapt_model(run, err) : build_model(run, err));
    for (ws_specimen *plant = run->set.plants; plant < run->set.plants + run->set.count; plant++)
        plant->patch.head = ws_weigh_head(&run->info, spec, run->set.species[plant->species].name);
    run->info.set_aside = run->folds > 1 ? 0 : 100 * share;
    ws_weigh_spec_write(&run->graph, spec);
    return ws_metadata_write(&run->graph, &run->info, err);
}

static int choose_plants(weigh_training *run, int fold, bool inside)
{
    int count = 0;
    for (int i = 0; i < run->count; i++)
        if ((run->fold_of[i] == fold) == inside)
            run->chosen[count++] = run->plants[i];
    return count;
}

static ws_status open_model(weigh_training *run, const ws_graph *graph, ws_error *err)
{
    ws_model_free(run->model);
    return ws_model_from_graph(graph, &run->model, err);
}

static void fit_baseline(weigh_training *run, const ws_specimen *const *plants, int count)
{
    run->quadratic = (ws_quadratic){0};
    for (int i = 0; i < count; i++)
        ws_quadratic_add(&run->quadratic, ws_canopy_area(&run->canopy, &plants[i]->patch), plants[i]->grams);
}

/* Trains `graph`, and the baseline, on all but a fold. */
static ws_status fit(weigh_training *run, const ws_graph *graph, int fold, ws_error *err)
{
    const ws_weigh_training *training = run->training;
    const int count = run->trained->train_plants = choose_plants(run, fold, false);
    if (count == 0)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "%s: no plant is left to train on; the plants must come from more pictures",
                       run->set.name);
    fit_baseline(run, run->chosen, count);
    const ws_path checkpoint = checkpoint_of(run, fold);
    ws_schedule schedule = training->schedule;
    schedule.checkpoint = checkpoint.text;
    schedule.seconds /= run->folds > 1 ? run->folds + 1 : 1;
    if (schedule.rate == 0)
        schedule.rate = ws_backbone_rate(training->net.backbone) * (training->from ? FINE_TUNING_SHARE : 1);
    const ws_weigh_setup setup = {graph,        &run->trained->spec, run->chosen,       count,
                                  &run->canopy, training->batch,     training->augment, training->loss};
    return ws_weigh_fit(&setup, &schedule, run->pool, run->progress, &run->trained->history, err);
}

static ws_status hold_out(weigh_training *run, const ws_graph *graph, int fold, ws_error *err)
{
    WS_TRY(fit(run, graph, fold, err));
    WS_TRY(open_model(run, graph, err));
    const int count = choose_plants(run, fold, true), first = run->held_out;
    WS_TRY(ws_estimate_plants(run->model, run->chosen, count, (ws_showing){0}, run->pool,
                              run->estimates + first, err));
    if (run->trained->spec.unnamed_head)
        WS_TRY(ws_estimate_plants(run->model, run->chosen, count, (ws_showing){.unnamed = true}, run->pool,
                                  run->unnamed + first, err));
    if (ws_all_whole(run->plants, run->count))
        WS_TRY(ws_estimate_plants(run->model, run->chosen, count, (ws_showing){.canopy = &run->canopy},
                                  run->pool, run->transplants + first, err));
    for (int i = 0; i < count; i++) {
        run->baseline[first + i] = ws_baseline_estimate(&run->quadratic, &run->canopy, run->chosen[i]);
        run->transplants[first + i].half_width = NAN;
        run->held_in[first + i] = fold;
    }
    run->held_out += count;
    const ws_weight_scores scores = ws_weight_scores_of(run->estimates + first, count);
    if (run->folds > 1)
        ws_progress_note(run->progress, "Fold %d of %d: RMSE %.3g g and MAPE %.1f%% on %d plants", fold + 1,
                         run->folds, scores.rmse_g, scores.mape, count);
    return WS_OK;
}

static ws_status check_folds(weigh_training *run, ws_error *err)
{
    int held_out = 0;
    for (int i = 0; i < run->count; i++)
        held_out += run->fold_of[i] >= 0;
    if (held_out < WS_FEWEST_CALIBRATION_PLANTS)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "%s: only %d plants would be set aside, and the intervals need %d; raise --set-aside, "
                       "or use --folds",
                       run->set.name, held_out, WS_FEWEST_CALIBRATION_PLANTS);
    return WS_OK;
}

/* On the plants that the network has held out. */
static bool size_fit_wins(weigh_training *run)
{
    double errors = 0;
    for (int i = 0; i < run->count; i++)
        if (run->fold_of[i] >= 0)
            errors += fabs(run->by_size.estimates[i].grams / run->plants[i]->grams - 1);
    run->trained->size_mape = 100 * errors / run->held_out;
    run->trained->network_mape = ws_weight_scores_of(run->estimates, run->held_out).mape;
    return run->trained->size_mape < run->trained->network_mape;
}

/* Stops as soon as the size fit has proved better. */
static ws_status train_network(weigh_training *run, ws_error *err)
{
    WS_TRY(describe_network(run, err));
    WS_TRY(check_folds(run, err));
    for (int fold = 0; run->folds > 1 && fold < run->folds; fold++) {
        ws_graph_free(&run->fold_graph);
        WS_TRY(ws_graph_copy(&run->graph, WS_COPY_CONSTANTS, &run->fold_graph, err));
        WS_TRY(hold_out(run, &run->fold_graph, fold, err));
    }
    if (run->folds == 1)
        WS_TRY(hold_out(run, &run->graph, 0, err));
    run->chose_size = run->by_size.estimates && size_fit_wins(run);
    if (run->chose_size)
        return WS_OK;
    if (run->folds > 1)
        WS_TRY(fit(run, &run->graph, ALL_PLANTS, err));
    ws_weigh_spec *spec = &run->trained->spec;
    if (spec->unnamed_head)
        WS_TRY(ws_study_intervals(run->unnamed, run->held_in, run->held_out, &spec->unnamed_interval, err));
    return ws_study_intervals(run->estimates, run->held_in, run->held_out, &spec->interval, err);
}

static ws_status adopt_size_fit(weigh_training *run, ws_error *err)
{
    run->trained->spec = run->by_size.spec;
    run->trained->train_plants = run->held_out = run->count;
    run->estimates = run->by_size.estimates;
    run->info = run->by_size.info;
    run->info.architecture =
        run->by_size.spec.depth ? "a fit to canopy area, volume and height" : "a fit to canopy area";
    fit_baseline(run, run->plants, run->count);
    ws_graph_free(&run->graph);
    WS_TRY(ws_size_fit_write(&run->graph, &run->trained->spec, err));
    return ws_metadata_write(&run->graph, &run->info, err);
}

static ws_status train(weigh_training *run, ws_error *err)
{
    const ws_weigh_method method = run->training->method;
    run->chose_size = method == WS_WEIGH_BY_SIZE || run->count < WS_FEWEST_WEIGHED_PLANTS;
    run->by_size = (ws_size_model){.spec = run->trained->spec, .info = run->info};
    const ws_status fitted = method == WS_WEIGH_BY_NETWORK
                                 ? WS_OK
                                 : ws_size_model_fit(run->plants, run->count, &run->canopy,
                                                     &run->trained->memory, &run->by_size, err);
    /* A network can learn leaves of any colour. */
    if (run->chose_size || fitted != WS_ERR_FORMAT)
        WS_TRY(WS_WITHIN(fitted, err, "%s", run->set.name));
    if (!run->chose_size)
        WS_TRY(train_network(run, err));
    if (run->chose_size)
        WS_TRY(adopt_size_fit(run, err));
    ws_weigh_spec_write(&run->graph, &run->trained->spec);
    WS_TRY(open_model(run, &run->graph, err));
    return ws_onnx_write(&run->graph, run->training->output, err);
}

static ws_status report(weigh_training *run, ws_error *err)
{
    ws_weigh_trained *trained = run->trained;
    const bool network = !run->chose_size;
    ws_weigh_result *held_out = &trained->results[trained->result_count++];
    *held_out = (ws_weigh_result){.part = run->folds > 1 || !network ? "cross-validation" : "set aside",
                                  .estimates = run->estimates};
    if (network)
        held_out->baseline = ws_weight_scores_of(run->baseline, run->held_out);
    if (network && trained->spec.unnamed_head)
        held_out->unnamed = ws_weight_scores_of(run->unnamed, run->held_out);
    if (network && ws_all_whole(run->plants, run->count))
        held_out->other_ground = ws_weight_scores_of(run->transplants, run->held_out);
    WS_TRY(ws_weigh_result_score(held_out, run->held_out, &run->set, &trained->memory, err));
    const ws_weigh_scoring scoring = {.canopy = &run->canopy,
                                      .baseline = &run->quadratic,
                                      .pool = run->pool,
                                      .stop = run->progress ? run->progress->stop : NULL,
                                      .memory = &trained->memory};
    for (ws_specimens *val = run->vals; val < run->vals + run->training->data_count; val++) {
        if (!ws_specimens_any_known(val, &run->info))
            continue;
        WS_TRY(ws_weigh_evaluate(run->model, val, &scoring, &trained->results[trained->result_count], err));
        trained->result_count++;
    }
    const ws_weigh_report page = {run->training->output, run->model, network ? &trained->history : NULL,
                                  trained->results, trained->result_count};
    return ws_weigh_report_write(trained->files.report, &page, err);
}

static ws_status run_job(weigh_training *run, ws_error *err)
{
    ws_run_files *files = &run->trained->files;
    WS_TRY(ws_run_files_prepare(run->training->output, false, run->training->from, &run->trained->memory,
                                files, err));
    WS_TRY(open_data(run, err));
    if (run->training->from)
        WS_TRY(load_model(run, err));
    else
        plan_model(run);
    WS_TRY(cut_plants(run, err));
    WS_TRY(study_plants(run, err));
    WS_TRY(train(run, err));
    WS_TRY(ws_run_files_finish(files, false, true, report(run, err), err));
    for (int fold = 0; fold < run->folds; fold++)
        unlink(checkpoint_of(run, fold).text);
    return WS_OK;
}

ws_status ws_train_weigh(const ws_weigh_training *training, ws_pool *pool, const ws_progress *progress,
                         ws_weigh_trained *trained, ws_error *err)
{
    *trained = (ws_weigh_trained){.size_mape = NAN, .network_mape = NAN};
    weigh_training run = {.training = training,
                          .pool = pool,
                          .progress = progress,
                          .trained = trained,
                          .folds = ws_clamp(training->folds, 1, WS_MAX_FOLDS)};
    const ws_status status = run_job(&run, err);
    for (int i = 0; run.vals && i < training->data_count; i++)
        ws_specimens_free(&run.vals[i]);
    ws_specimens_free(&run.set);
    ws_model_free(run.model);
    ws_graph_free(&run.fold_graph);
    ws_graph_free(&run.graph);
    return status;
}
