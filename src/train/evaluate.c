#include "train/evaluate.h"

#include <math.h>

#include "base/num.h"
#include "base/tasks.h"
#include "vision/model.h"
#include "vision/segmenter.h"

enum { IMAGES_PER_ROUND = 16 }; /* for each worker, between reports of progress */

typedef struct worker_state {
    ws_segmenter *segmenter;
    ws_image labels;
} worker_state;

typedef struct scorer {
    const ws_model *model;
    double mm_per_pixel;
    const ws_watch *watch;
    /* One of these two is the source. */
    const ws_example *examples;
    const ws_picture *const *pictures;
    int first; /* of the present round */
    worker_state *workers;
    ws_tally *tallies;
} scorer;

static ws_status segment_example(const ws_example *example, worker_state *state, ws_segmentation *answer,
                                 ws_error *err)
{
    WS_TRY(ws_segment_file(state->segmenter, example->image, answer, err));
    return ws_example_read_mask(example, answer->width, answer->height, &state->labels, err);
}

static ws_status segment_picture(const ws_picture *picture, worker_state *state, ws_segmentation *answer,
                                 ws_error *err)
{
    WS_TRY(ws_segment_frame(state->segmenter, &picture->image.frame, answer, err));
    WS_TRY(ws_image_reserve(&state->labels, WS_PIXEL_GREY, answer->width, answer->height, err));
    ws_picture_labels(picture, state->labels.pixels);
    return WS_OK;
}

static ws_status score_image(void *context, int task, int worker, ws_error *err)
{
    const scorer *job = context;
    const int index = job->first + task;
    worker_state *state = &job->workers[worker];
    if (!state->segmenter) {
        const ws_segmenter_setup setup = {.mm_per_pixel = job->mm_per_pixel};
        WS_TRY(ws_segmenter_create_on(job->model, &setup, &state->segmenter, err));
    }
    ws_segmentation answer;
    WS_TRY(job->examples ? segment_example(&job->examples[index], state, &answer, err)
                         : segment_picture(job->pictures[index], state, &answer, err));
    return ws_tally_image(state->labels.pixels, answer.classes, answer.width, answer.height,
                          &job->tallies[index], err);
}

static ws_status score_rounds(scorer *job, int count, ws_pool *pool, ws_error *err)
{
    const int round = IMAGES_PER_ROUND * ws_pool_threads(pool);
    for (job->first = 0; job->first < count; job->first += round) {
        if (ws_watch_stopped(job->watch))
            return WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped while scoring");
        ws_watch_progress(job->watch, (double)job->first / count, "scored %d of %d images", job->first,
                          count);
        WS_TRY(ws_tasks_run(pool, ws_min(round, count - job->first), score_image, job, err));
    }
    return WS_OK;
}

static ws_status score_all(scorer *job, int count, ws_pool *pool, ws_scores *scores, ws_error *err)
{
    const int workers = ws_pool_threads(pool);
    ws_region memory = {0};
    job->workers = ws_region_alloc(&memory, (size_t)workers, sizeof *job->workers);
    job->tallies = ws_region_alloc(&memory, (size_t)count + 1, sizeof *job->tallies);
    const ws_status status =
        job->workers && job->tallies ? score_rounds(job, count, pool, err) : WS_FAIL_MEMORY(err);
    if (status == WS_OK)
        *scores = ws_scores_of(job->tallies, count);
    for (int i = 0; job->workers && i < workers; i++) {
        ws_segmenter_free(job->workers[i].segmenter);
        ws_image_free(&job->workers[i].labels);
    }
    ws_region_free(&memory);
    return status;
}

ws_status ws_score_part(const ws_model *model, const ws_part *part, double mm_per_pixel, ws_pool *pool,
                        const ws_watch *watch, ws_scores *scores, ws_error *err)
{
    scorer job = {.model = model, .mm_per_pixel = mm_per_pixel, .watch = watch, .examples = part->examples};
    WS_TRY(score_all(&job, part->count, pool, scores, err));
    scores->synthetic = part->synthetic;
    if (scores->images == 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: nothing to score: the masks hold only 255 (not labelled)",
                       part->folder);
    return WS_OK;
}

ws_status ws_score_pictures(const ws_graph *graph, const ws_picture_list *list, ws_pool *pool,
                            ws_scores *scores, ws_error *err)
{
    ws_model *model = NULL;
    WS_TRY(ws_model_from_graph(graph, &model, err));
    scorer job = {.model = model, .pictures = list->pictures};
    const ws_status status = score_all(&job, list->count, pool, scores, err);
    ws_model_free(model);
    return status;
}

ws_status ws_mean_miou(const ws_graph *graph, const ws_picture_list *lists, int count, ws_pool *pool,
                       double *miou, ws_error *err)
{
    double sum = 0;
    int scored = 0;
    for (int i = 0; i < count; i++) {
        if (lists[i].count == 0)
            continue;
        ws_scores scores;
        WS_TRY(ws_score_pictures(graph, &lists[i], pool, &scores, err));
        sum += scores.miou;
        scored++;
    }
    *miou = scored ? sum / scored : NAN;
    return WS_OK;
}

ws_status ws_evaluate(const ws_model *model, const char *data, const ws_segment_options *options,
                      ws_scores *scores, ws_error *err)
{
    const ws_segment_options chosen = options ? *options : (ws_segment_options){0};
    ws_pool *pool = NULL;
    WS_TRY(ws_pool_create(chosen.threads, &pool, err));
    ws_part part;
    ws_status status = ws_part_open(data, WS_PART_VAL, &part, err);
    if (status == WS_OK)
        status = ws_score_part(model, &part, chosen.mm_per_pixel, pool, NULL, scores, err);
    ws_part_free(&part);
    ws_pool_free(pool);
    return status;
}
