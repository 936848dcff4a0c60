#include "eval/agreement.h"

#include <stdlib.h>
#include <string.h>

#include "vision/segment/segmenter.h"

typedef struct comparison {
    ws_segmenter *segmenters[2];
    ws_image labels;
    ws_tally *tallies;
    int done, count;
} comparison;

static int count_images(const ws_slices *data, ws_slice slice)
{
    int count = 0;
    for (int i = 0; i < data->count; i++)
        count += data->sets[i][slice].count;
    return count;
}

static ws_status compare_part(comparison *job, const ws_part *part, const ws_progress *watch, ws_error *err)
{
    for (int i = 0; i < part->count; i++) {
        if (ws_progress_stopped(watch))
            return WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped while comparing");
        ws_progress_show(watch, (double)job->done / job->count, "compared %d of %d images", job->done,
                         job->count);
        ws_segmentation answers[2];
        for (int m = 0; m < 2; m++)
            WS_TRY(ws_segment_file(job->segmenters[m], part->examples[i].image, &answers[m], err));
        const int width = answers[0].width, height = answers[0].height;
        WS_TRY(ws_image_reserve(&job->labels, WS_PIXEL_GREY, width, height, err));
        memcpy(job->labels.pixels, answers[0].classes, (size_t)width * (size_t)height);
        WS_TRY(ws_tally_image(job->labels.pixels, answers[1].classes, width, height, NULL,
                              &job->tallies[job->done++], err));
    }
    return WS_OK;
}

ws_status ws_agreement_of(const ws_model *first, const ws_model *second, const ws_slices *data, ws_pool *pool,
                          const ws_progress *watch, ws_agreement *agreement, ws_error *err)
{
    const ws_slice slice = count_images(data, WS_SLICE_ASIDE) > 0 ? WS_SLICE_ASIDE : WS_SLICE_TRAINED;
    comparison job = {.count = count_images(data, slice)};
    job.tallies = calloc((size_t)job.count + 1, sizeof *job.tallies);
    ws_status status = job.tallies ? WS_OK : WS_FAIL_MEMORY(err);
    for (int m = 0; m < 2 && status == WS_OK; m++)
        status = ws_segmenter_create_on(m == 0 ? first : second,
                                        &(ws_segmenter_setup){.pool = pool, .weed_threshold = WS_MOST_LIKELY},
                                        &job.segmenters[m], err);
    for (int i = 0; i < data->count && status == WS_OK; i++)
        status = compare_part(&job, &data->sets[i][slice], watch, err);
    if (status == WS_OK)
        *agreement = (ws_agreement){ws_scores_of(job.tallies, job.count), slice};
    ws_segmenter_free(job.segmenters[0]);
    ws_segmenter_free(job.segmenters[1]);
    ws_image_free(&job.labels);
    free(job.tallies);
    return status;
}
