#include "eval/detect_eval.h"

#include <math.h>
#include <stdlib.h>

#include "base/num.h"
#include "base/tasks.h"
#include "data/sampling/plant_corpus.h"
#include "image/resample.h"
#include "vision/detect/box_overlay.h"
#include "vision/detect/detector.h"
#include "vision/model/model.h"

enum { DRAWN_SIDE = 640, MOST_CAPTIONS = 30 };

typedef struct scoring_worker {
    ws_detector *detector;
    ws_picture_reader reader;
    const ws_image *image;
    ws_detections found;
    ws_detected_plants decided;
} scoring_worker;

typedef struct detect_evaluation {
    const ws_model *model;
    const ws_detect_scoring *scoring;
    const ws_part *part;
    const ws_annotations *annotations;
    const ws_corpus_set *set; /* with `list`, if the pictures are in memory */
    const ws_picture_list *list;
    ws_detect_scored *result;
    ws_match_setup setup;
    const ws_annotated_image **labels; /* of the images to score */
    ws_image_matches *matched;
    int count;
    scoring_worker *workers;
    ws_image canvas;
    ws_region memory;
} detect_evaluation;

static ws_status match_species(detect_evaluation *job, ws_error *err)
{
    const ws_annotations *annotations = job->annotations;
    ws_model_info *info = &job->result->info;
    int *species_of = WS_TRY_ALLOC(
        ws_region_alloc(&job->memory, (size_t)annotations->category_count + 1, sizeof *species_of), err);
    job->setup = (ws_match_setup){info, species_of, ws_min_score(info, job->scoring->min_score)};
    for (int i = 0; i < annotations->category_count; i++)
        species_of[i] = ws_species_find(info, annotations->categories[i].name);
    for (int i = 0; i < job->count; i++)
        for (int j = 0; j < job->labels[i]->count; j++) {
            const int index = job->labels[i]->plants[j].category;
            const ws_category *category = &annotations->categories[index];
            if (species_of[index] < 0 && info->species_count == WS_MAX_SPECIES)
                return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                               "%s: with the model's, there are over %d species; merge some",
                               job->part->folder, WS_MAX_SPECIES);
            if (species_of[index] < 0)
                info->species[species_of[index] = info->species_count++] =
                    (ws_species){category->name, ws_category_role(category)};
            if (info->species[species_of[index]].role != ws_category_role(category))
                return WS_FAIL(
                    err, WS_ERR_FORMAT,
                    "%s: '%s' is a %s here, and the model has the other role for it; correct the labels, "
                    "or use a model for this crop",
                    job->part->folder, category->name, ws_role_name(ws_category_role(category)));
        }
    return WS_OK;
}

static const char *kept(const detect_evaluation *job, const char *text, bool *whole)
{
    const char *copy = ws_region_strdup(job->scoring->memory, text);
    *whole &= copy != NULL;
    return copy;
}

static ws_status prepare(detect_evaluation *job, ws_error *err)
{
    const int offered = job->list ? job->list->count : job->part->count;
    job->labels =
        WS_TRY_ALLOC(ws_region_alloc(&job->memory, (size_t)offered + 1, sizeof(ws_annotated_image *)), err);
    job->matched =
        WS_TRY_ALLOC(ws_region_alloc(&job->memory, (size_t)offered + 1, sizeof *job->matched), err);
    job->workers = WS_TRY_ALLOC(
        ws_region_alloc(&job->memory, (size_t)ws_pool_threads(job->scoring->pool), sizeof *job->workers),
        err);
    for (int i = 0; i < offered; i++) {
        const ptrdiff_t example = job->list ? job->list->pictures[i] - job->set->pictures : i;
        if (job->annotations->images[example].labelled)
            job->labels[job->count++] = &job->annotations->images[example];
    }
    const ws_model_info *info = ws_model_describe(job->model);
    ws_detect_scored *result = job->result;
    bool whole = true;
    *result = (ws_detect_scored){.data = kept(job, job->part->name, &whole),
                                 .part = job->list ? "set aside" : job->part->role,
                                 .synthetic = job->part->synthetic,
                                 .info = {.stems = info->stems, .min_score = info->min_score},
                                 .known_species = info->species_count};
    for (; result->info.species_count < info->species_count; result->info.species_count++)
        result->info.species[result->info.species_count] = info->species[result->info.species_count];
    WS_TRY(match_species(job, err));
    for (int i = 0; i < result->info.species_count; i++)
        result->info.species[i].name = kept(job, result->info.species[i].name, &whole);
    return whole ? WS_OK : WS_FAIL_MEMORY(err);
}

static ptrdiff_t example_of(const detect_evaluation *job, int index)
{
    return job->labels[index] - job->annotations->images;
}

static ws_status detect(const detect_evaluation *job, int index, scoring_worker *w, ws_error *err)
{
    const ws_detector_setup setup = {.mm_per_pixel = job->scoring->mm_per_pixel, .min_score = WS_LEAST_SCORE};
    if (!w->detector)
        WS_TRY(ws_detector_create_on(job->model, &setup, &w->detector, err));
    const char *path = job->part->examples[example_of(job, index)].image;
    const ws_picture *picture = NULL;
    WS_TRY(job->list
               ? ws_picture_fetch(&job->set->pictures[example_of(job, index)], &w->reader, &picture, err)
               : ws_detector_read(w->detector, path, &w->reader.decoded, err));
    w->image = picture ? &picture->image : &w->reader.decoded;
    WS_TRY(ws_plants_check_size(job->labels[index], w->image, path, err));
    WS_TRY(WS_WITHIN(ws_detect_image(w->detector, w->image, &w->found, err), err, "%s", path));
    return ws_detected_plants_decide(&w->decided, &w->found, &job->result->info, job->setup.min_score, 0,
                                     err);
}

static ws_status match_image(void *context, int index, int thread, ws_error *err)
{
    const detect_evaluation *job = context;
    scoring_worker *w = &job->workers[thread];
    WS_TRY(detect(job, index, w, err));
    return ws_match_image(&job->setup, job->labels[index], &w->found, &w->decided, &job->matched[index], err);
}

static ws_status draw(detect_evaluation *job, const scoring_worker *w, const ws_plant *plants, int count,
                      ws_jpeg_bytes *jpeg, ws_error *err)
{
    const int width = w->found.width, height = w->found.height;
    const double scale = (double)DRAWN_SIDE / ws_max(width, height);
    WS_TRY(ws_image_resize(&w->image->frame, (int)ceil(width * scale), (int)ceil(height * scale),
                           &job->canvas, err));
    ws_draw_detected(&job->canvas, plants, count, &job->result->info, (float)scale,
                     count > MOST_CAPTIONS ? WS_CAPTION_NONE : WS_CAPTION_SPECIES);
    return ws_jpeg_keep(&job->canvas.frame, job->scoring->memory, jpeg, err);
}

static ws_status draw_image(detect_evaluation *job, int index, struct ws_worst_detection *worst,
                            ws_error *err)
{
    scoring_worker *w = &job->workers[0];
    WS_TRY(detect(job, index, w, err));
    const ws_annotated_image *labels = job->labels[index];
    ws_plant *plants = ws_region_alloc(&job->memory, (size_t)labels->count + 1, sizeof *plants);
    *worst = (struct ws_worst_detection){
        .stem = ws_region_strdup(job->scoring->memory, job->part->examples[example_of(job, index)].stem),
        .missed = job->matched[index].missed,
        .false_alarms = job->matched[index].false_alarms};
    if (!plants || !worst->stem)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < labels->count; i++) {
        const ws_annotation *label = &labels->plants[i];
        const ws_species *species = &job->result->info.species[job->setup.species_of[label->category]];
        /* A stem that is not labelled is drawn outside the picture. */
        const ws_detection drawn = {.box = ws_annotation_box(label),
                                    .stem_x = (float)(label->has_stem ? label->stem_x : -labels->width),
                                    .stem_y = (float)label->stem_y,
                                    .score = 1,
                                    .role = species->role};
        plants[i] = ws_plant_of_detection(&drawn, species->name);
    }
    WS_TRY(draw(job, w, plants, labels->count, &worst->labels, err));
    return draw(job, w, w->decided.plants, w->decided.count, &worst->answer, err);
}

static int mistakes_in(const ws_image_matches *matched)
{
    return matched->missed + matched->false_alarms;
}

static ws_status draw_worst(detect_evaluation *job, ws_error *err)
{
    ws_detect_scored *result = job->result;
    while (result->worst_count < WS_WORST_DETECTIONS) {
        int worst = 0;
        for (int i = 1; i < job->count; i++)
            worst = mistakes_in(&job->matched[i]) > mistakes_in(&job->matched[worst]) ? i : worst;
        if (mistakes_in(&job->matched[worst]) == 0)
            break;
        WS_TRY(draw_image(job, worst, &result->worst[result->worst_count++], err));
        job->matched[worst].missed = job->matched[worst].false_alarms = 0;
    }
    return WS_OK;
}

static ws_status score(detect_evaluation *job, ws_error *err)
{
    const ws_detect_scoring *scoring = job->scoring;
    WS_TRY(prepare(job, err));
    const ws_job work = {scoring->pool, scoring->progress ? *scoring->progress : (ws_progress){0}};
    WS_TRY(ws_job_run(&work, "images scored", job->count, match_image, job, err));
    WS_TRY(ws_detect_scores_of(&job->setup, job->labels, job->matched, job->count, scoring->interval,
                               &job->result->scores, err));
    return scoring->pictures ? draw_worst(job, err) : WS_OK;
}

static void end_job(detect_evaluation *job)
{
    for (int i = 0; job->workers && i < ws_pool_threads(job->scoring->pool); i++) {
        ws_detector_free(job->workers[i].detector);
        ws_picture_reader_free(&job->workers[i].reader);
        ws_detected_plants_free(&job->workers[i].decided);
    }
    for (int i = 0; i < job->count; i++)
        free(job->matched[i].matches);
    ws_image_free(&job->canvas);
    ws_region_free(&job->memory);
}

ws_status ws_detect_score_part(const ws_model *model, const ws_part *part, const ws_annotations *annotations,
                               const ws_detect_scoring *scoring, ws_detect_scored *result, ws_error *err)
{
    WS_SCOPED(end_job) detect_evaluation job = {model, scoring, part, annotations, .result = result};
    return score(&job, err);
}

ws_status ws_detect_score_pictures(const ws_model *model, const ws_corpus_set *set,
                                   const ws_picture_list *list, const ws_detect_scoring *scoring,
                                   ws_detect_scored *result, ws_error *err)
{
    WS_SCOPED(end_job)
    detect_evaluation job = {model, scoring, &set->part, &set->annotations, set, list, .result = result};
    return score(&job, err);
}

ws_status ws_detect_summarise(const ws_graph *graph, const ws_corpus *corpus, const ws_picture_list *lists,
                              ws_pool *pool, ws_detect_summary *summary, ws_error *err)
{
    WS_SCOPED(ws_model_free_at) ws_model *model = NULL;
    WS_TRY(ws_model_from_graph(graph, &model, err));
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    const ws_detect_scoring scoring = {.pool = pool, .memory = &memory};
    ws_detect_summary sum = {0};
    int count = 0;
    for (int i = 0; i < corpus->count; i++) {
        ws_detect_scored result;
        WS_TRY(ws_detect_score_pictures(model, &corpus->sets[i], &lists[i], &scoring, &result, err));
        if (isnan(result.scores.map50_95))
            continue;
        sum.map50_95 += result.scores.map50_95;
        sum.best_min_score += result.scores.best_min_score;
        count++;
    }
    *summary = count > 0 ? (ws_detect_summary){sum.map50_95 / count, sum.best_min_score / count}
                         : (ws_detect_summary){NAN, NAN};
    return WS_OK;
}
