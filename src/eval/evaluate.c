#include "eval/evaluate.h"

#include <math.h>
#include <string.h>

#include "base/tasks.h"
#include "vision/model/model.h"
#include "vision/segment/segmenter.h"

typedef struct worker_state {
    ws_segmenter *segmenter;
    ws_image decoded, labels;
    ws_picture_reader reader;
    const ws_frame *picture;
    ws_segmentation answer;
} worker_state;

typedef struct mask_scorer {
    const ws_model *model;
    ws_scoring scoring;
    /* The source is `pictures`, or without them the examples of `part`. */
    const ws_part *part;
    const ws_picture *const *pictures;
    const ws_picture *part_pictures; /* one for each example, to name those of `pictures` */
    int count;
    worker_state *workers;
    bool any_field;
    atomic_int unfamiliar;
    ws_tally *tallies;
    ws_tradeoff *tradeoffs; /* NULL if they are not wanted */
    ws_region memory;
} mask_scorer;

static ws_status segment_example(const ws_example *example, worker_state *state, ws_error *err)
{
    WS_TRY(ws_segmenter_read(state->segmenter, example->image, &state->decoded, err));
    state->picture = &state->decoded.frame;
    WS_TRY(WS_WITHIN(ws_segment_image(state->segmenter, &state->decoded, &state->answer, err), err, "%s",
                     example->image));
    return ws_example_read_mask(example, state->answer.width, state->answer.height, &state->labels, err);
}

static ws_status segment_picture(const ws_picture *picture, worker_state *state, ws_error *err)
{
    WS_TRY(ws_picture_fetch(picture, &state->reader, &picture, err));
    state->picture = &picture->image.frame;
    WS_TRY(ws_segment_frame(state->segmenter, state->picture, &state->answer, err));
    WS_TRY(ws_image_reserve(&state->labels, WS_PIXEL_GREY, state->answer.width, state->answer.height, err));
    ws_picture_labels(picture, state->labels.pixels);
    return WS_OK;
}

static ws_status segment(const mask_scorer *job, int index, worker_state *state, ws_error *err)
{
    const ws_segmenter_setup setup = {.mm_per_pixel = job->scoring.mm_per_pixel,
                                      .weed_threshold = job->scoring.weed_threshold,
                                      .any_field = job->any_field};
    if (!state->segmenter)
        WS_TRY(ws_segmenter_create_on(job->model, &setup, &state->segmenter, err));
    return job->pictures ? segment_picture(job->pictures[index], state, err)
                         : segment_example(&job->part->examples[index], state, err);
}

static ws_status score_image(void *context, int index, int worker, ws_error *err)
{
    mask_scorer *job = context;
    worker_state *state = &job->workers[worker];
    WS_TRY(segment(job, index, state, err));
    job->unfamiliar += state->answer.unfamiliar;
    const ws_segmentation *answer = &state->answer;
    if (job->tradeoffs)
        return ws_tradeoff_count(answer, state->labels.pixels, &job->tallies[index], &job->tradeoffs[index],
                                 err);
    return ws_tally_image(state->labels.pixels, answer->classes, answer->width, answer->height, NULL,
                          &job->tallies[index], err);
}

/* The caller ends the job, on failure too. */
static ws_status score_images(mask_scorer *job, ws_error *err)
{
    ws_pool *pool = job->scoring.pool;
    job->workers =
        WS_TRY_ALLOC(ws_region_alloc(&job->memory, (size_t)ws_pool_threads(pool), sizeof *job->workers), err);
    job->tallies =
        WS_TRY_ALLOC(ws_region_alloc(&job->memory, (size_t)job->count + 1, sizeof *job->tallies), err);
    const ws_job work = {pool, job->scoring.progress ? *job->scoring.progress : (ws_progress){0}};
    return ws_job_run(&work, "images scored", job->count, score_image, job, err);
}

static void end_job(mask_scorer *job)
{
    for (int i = 0; job->workers && i < ws_pool_threads(job->scoring.pool); i++) {
        ws_segmenter_free(job->workers[i].segmenter);
        ws_image_free(&job->workers[i].decoded);
        ws_image_free(&job->workers[i].labels);
        ws_picture_reader_free(&job->workers[i].reader);
    }
    ws_region_free(&job->memory);
}

static ws_status draw_worst(const mask_scorer *job, ws_scored *result, ws_error *err)
{
    int indices[WS_WORST_IMAGES];
    const int count = ws_worst_choose(job->tallies, job->count, indices);
    worker_state *state = &job->workers[0];
    for (int i = 0; i < count; i++) {
        const int index = indices[i];
        WS_TRY(segment(job, index, state, err));
        const ptrdiff_t example = job->pictures ? job->pictures[index] - job->part_pictures : index;
        const ws_worst_source source = {job->part->examples[example].stem, &job->tallies[index],
                                        state->picture, state->labels.pixels, &state->answer};
        WS_TRY(ws_worst_draw(&source, job->scoring.memory, &result->worst[result->worst_count++], err));
    }
    return WS_OK;
}

static ws_status fill_result(mask_scorer *job, ws_scored *result, ws_error *err)
{
    *result = (ws_scored){.data = result->data, .part = result->part};
    job->tradeoffs =
        WS_TRY_ALLOC(ws_region_alloc(&job->memory, (size_t)job->count + 1, sizeof *job->tradeoffs), err);
    WS_TRY(score_images(job, err));
    result->scores = ws_scores_of(job->tallies, job->count);
    result->scores.unfamiliar = job->unfamiliar;
    result->scores.synthetic = job->part->synthetic;
    result->scores.weed_threshold = ws_weed_threshold(job->model, job->scoring.weed_threshold);
    result->crop_budget = ws_budget_at(ws_model_describe(job->model), result->scores.weed_threshold);
    if (result->scores.images == 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: nothing to score: the masks hold only 255 (not labelled)",
                       job->part->folder);
    ws_scores_add_intervals(&result->scores, job->tallies, job->count);
    for (int i = 0; i < job->count; i++)
        ws_tradeoff_add(&result->tradeoff, &job->tradeoffs[i]);
    return job->scoring.memory ? draw_worst(job, result, err) : WS_OK;
}

ws_status ws_score_part(const ws_model *model, const ws_part *part, const ws_scoring *scoring,
                        ws_scored *result, ws_error *err)
{
    WS_SCOPED(end_job)
    mask_scorer job = {.model = model, .scoring = *scoring, .part = part, .count = part->count};
    WS_TRY(fill_result(&job, result, err));
    result->chose_threshold = result->crop_budget > 0 && strcmp(part->role, "train") == 0;
    return WS_OK;
}

ws_status ws_score_aside(const ws_model *model, const ws_corpus_set *set, const ws_scoring *scoring,
                         ws_scored *result, ws_error *err)
{
    WS_SCOPED(end_job)
    mask_scorer job = {.model = model,
                       .scoring = *scoring,
                       .part = &set->part,
                       .pictures = set->aside.pictures,
                       .part_pictures = set->pictures,
                       .count = set->aside.count};
    WS_TRY(fill_result(&job, result, err));
    result->chose_threshold = true;
    return WS_OK;
}

/* Under the most likely class. */
static ws_status score_list(const ws_graph *graph, const ws_picture_list *list, mask_scorer wanted,
                            double *miou, ws_error *err)
{
    WS_SCOPED(ws_model_free_at) ws_model *model = NULL;
    WS_TRY(ws_model_from_graph(graph, &model, err));
    WS_SCOPED(end_job) mask_scorer job = wanted;
    job.model = model;
    job.any_field = true;
    job.scoring.weed_threshold = WS_MOST_LIKELY;
    job.pictures = list->pictures;
    job.count = list->count;
    WS_TRY(score_images(&job, err));
    if (miou)
        *miou = ws_scores_of(job.tallies, job.count).miou;
    return WS_OK;
}

ws_status ws_trace_pictures(const ws_graph *graph, const ws_picture_list *list, ws_pool *pool,
                            const ws_progress *progress, ws_tradeoff *images, ws_error *err)
{
    return score_list(graph, list,
                      (mask_scorer){.scoring = {.pool = pool, .progress = progress}, .tradeoffs = images},
                      NULL, err);
}

ws_status ws_mean_miou(const ws_graph *graph, const ws_picture_list *lists, int count, ws_pool *pool,
                       double *miou, ws_error *err)
{
    double sum = 0;
    int scored = 0;
    for (int i = 0; i < count; i++) {
        if (lists[i].count == 0)
            continue;
        double own = 0;
        WS_TRY(score_list(graph, &lists[i], (mask_scorer){.scoring.pool = pool}, &own, err));
        sum += own;
        scored++;
    }
    *miou = scored ? sum / scored : NAN;
    return WS_OK;
}
