#include "eval/agreement.h"

#include <string.h>

#include "vision/segment/segmenter.h"

static int count_images(const ws_slices *data, ws_slice slice)
{
    int count = 0;
    for (int i = 0; i < data->count; i++)
        count += data->sets[i][slice].count;
    return count;
}

static ws_status compare(ws_segmenter *labeller, ws_segmenter *answerer, const char *path, ws_tally *tally,
                         ws_error *err)
{
    ws_segmentation labels, answer;
    WS_TRY(ws_segment_file(labeller, path, &labels, err));
    WS_TRY(ws_segment_file(answerer, path, &answer, err));
    WS_SCOPED(ws_image_free) ws_image copy = {0};
    WS_TRY(ws_image_reserve(&copy, WS_PIXEL_GREY, labels.width, labels.height, err));
    memcpy(copy.pixels, labels.classes, (size_t)labels.width * (size_t)labels.height);
    return ws_tally_image(copy.pixels, answer.classes, labels.width, labels.height, NULL, tally, err);
}

ws_status ws_agreement_of(const ws_model *first, const ws_model *second, const ws_slices *data, ws_pool *pool,
                          const ws_progress *progress, ws_agreement *agreement, ws_error *err)
{
    const ws_slice slice = count_images(data, WS_SLICE_ASIDE) > 0 ? WS_SLICE_ASIDE : WS_SLICE_TRAINED;
    const int count = count_images(data, slice);
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    ws_tally *tallies = WS_TRY_ALLOC(ws_region_alloc(&memory, (size_t)count + 1, sizeof *tallies), err);
    const ws_segmenter_setup setup = {.pool = pool, .weed_threshold = WS_MOST_LIKELY};
    WS_SCOPED(ws_segmenter_free_at) ws_segmenter *labeller = NULL, *answerer = NULL;
    WS_TRY(ws_segmenter_create_on(first, &setup, &labeller, err));
    WS_TRY(ws_segmenter_create_on(second, &setup, &answerer, err));
    for (int set = 0, done = 0; set < data->count; set++) {
        const ws_part *part = &data->sets[set][slice];
        for (int i = 0; i < part->count; i++, done++) {
            if (ws_progress_stopped(progress))
                return WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped while comparing");
            ws_progress_show(progress, (double)done / count, "compared %d of %d images", done, count);
            WS_TRY(compare(labeller, answerer, part->examples[i].image, &tallies[done], err));
        }
    }
    *agreement = (ws_agreement){ws_scores_of(tallies, count), slice};
    return WS_OK;
}
