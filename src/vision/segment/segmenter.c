#include "vision/segment/segmenter.h"

#include <stdlib.h>

#include "image/codec.h"
#include "vision/model/input_layout.h"
#include "vision/model/known_fields.h"
#include "vision/model/model.h"
#include "vision/segment/gaps.h"

/* Enough for a folder of upright and sideways photos from two cameras. */
enum { KEPT_PIPELINES = 4 };

struct ws_segmenter {
    const ws_model *model;
    ws_segmenter_setup setup;
    ws_pool *own_pool;
    ws_pipeline *pipelines[KEPT_PIPELINES]; /* the most recently used first */
    ws_image decoded, classes;
    bool gaps; /* in the picture at hand */
};

const char *ws_class_name(ws_class which)
{
    static const char *const names[WS_CLASS_COUNT] = {"soil", "crop", "weed"};
    if ((int)which == WS_CLASS_UNSURE)
        return "unsure";
    return (unsigned)which < WS_CLASS_COUNT ? names[which] : "unknown";
}

ws_status ws_segmenter_create_on(const ws_model *model, const ws_segmenter_setup *setup,
                                 ws_segmenter **segmenter, ws_error *err)
{
    *segmenter = NULL;
    WS_TRY(ws_model_require(model, WS_TASK_SEGMENT, err));
    WS_TRY(ws_ground_scale_check(setup->mm_per_pixel, err));
    if (!(setup->weed_threshold >= 0 && setup->weed_threshold <= 1) &&
        setup->weed_threshold != WS_MOST_LIKELY)
        return WS_FAIL(
            err, WS_ERR_ARGUMENT,
            "a weed threshold of %g: give a number up to 1, 0 for the model's own, or WS_MOST_LIKELY",
            setup->weed_threshold);
    ws_isa isa = WS_ISA_C;
    WS_TRY(ws_isa_choose(&isa, err)); /* a mistyped level is told now, not blamed on a picture */
    *segmenter = malloc(sizeof **segmenter);
    if (!*segmenter)
        return WS_FAIL_MEMORY(err);
    **segmenter = (ws_segmenter){.model = model, .setup = *setup};
    return WS_OK;
}

ws_status ws_segmenter_create(const ws_model *model, const ws_segment_options *options,
                              ws_segmenter **segmenter, ws_error *err)
{
    *segmenter = NULL;
    const ws_segment_options chosen = options ? *options : (ws_segment_options){0};
    ws_segmenter_setup setup = {.mm_per_pixel = chosen.mm_per_pixel, .weed_threshold = chosen.weed_threshold};
    WS_TRY(ws_pool_create(chosen.threads, &setup.pool, err));
    WS_TRY(WS_OR_RELEASE(ws_segmenter_create_on(model, &setup, segmenter, err), ws_pool_free, &setup.pool));
    (*segmenter)->own_pool = setup.pool;
    return WS_OK;
}

void ws_segmenter_free(ws_segmenter *segmenter)
{
    if (!segmenter)
        return;
    for (int i = 0; i < KEPT_PIPELINES; i++)
        ws_pipeline_free(segmenter->pipelines[i]);
    ws_image_free(&segmenter->decoded);
    ws_image_free(&segmenter->classes);
    ws_pool_free(segmenter->own_pool);
    free(segmenter);
}

/* Puts a pipeline that fits at the front, replacing the one used longest ago if there is none. */
static ws_status choose_pipeline(ws_segmenter *segmenter, const ws_pipeline_request *request, ws_error *err)
{
    ws_pipeline **kept = segmenter->pipelines;
    int at = 0;
    while (at < KEPT_PIPELINES - 1 && kept[at] && !ws_pipeline_fits(kept[at], request))
        at++;
    if (!kept[at] || !ws_pipeline_fits(kept[at], request)) {
        ws_pipeline_free(kept[at]);
        WS_TRY(ws_pipeline_create(segmenter->model, &segmenter->setup, request, &kept[at], err));
    }
    ws_pipeline *chosen = kept[at];
    for (; at > 0; at--)
        kept[at] = kept[at - 1];
    kept[0] = chosen;
    return WS_OK;
}

static ws_status segment(ws_segmenter *segmenter, const ws_pipeline_request *request, ws_segmentation *result,
                         ws_error *err)
{
    *result = (ws_segmentation){0};
    WS_TRY(ws_frame_check(request->frame, err));
    WS_TRY(ws_size_check(request->mask_width, request->mask_height, err));
    WS_TRY(choose_pipeline(segmenter, request, err));
    WS_TRY(
        ws_image_reserve(&segmenter->classes, WS_PIXEL_GREY, request->mask_width, request->mask_height, err));
    ws_pipeline_mind_gaps(segmenter->pipelines[0], segmenter->gaps);
    WS_TRY(ws_pipeline_run(segmenter->pipelines[0], request->frame, segmenter->classes.pixels, result, err));
    result->shrunk = ws_layout_shrinks_blindly(ws_model_describe(segmenter->model), request->full_width,
                                               request->full_height, segmenter->setup.mm_per_pixel);
    return WS_OK;
}

ws_status ws_segment_frame_to_size(ws_segmenter *segmenter, const ws_frame *frame, int width, int height,
                                   ws_segmentation *result, ws_error *err)
{
    const ws_pipeline_request request = {frame, frame->width, frame->height, width, height, 0};
    return segment(segmenter, &request, result, err);
}

ws_status ws_segment_frame(ws_segmenter *segmenter, const ws_frame *frame, ws_segmentation *result,
                           ws_error *err)
{
    return ws_segment_frame_to_size(segmenter, frame, frame->width, frame->height, result, err);
}

ws_status ws_segment_probabilities(ws_segmenter *segmenter, const ws_frame *frame,
                                   ws_probabilities *probabilities, ws_error *err)
{
    ws_segmentation result;
    WS_TRY(ws_frame_check(frame, err));
    WS_TRY(
        choose_pipeline(segmenter, &(ws_pipeline_request){frame, frame->width, frame->height, 0, 0, 0}, err));
    WS_TRY(ws_pipeline_run(segmenter->pipelines[0], frame, NULL, &result, err));
    *probabilities = result.probabilities;
    return WS_OK;
}

ws_status ws_segmenter_read(const ws_segmenter *segmenter, const char *path, ws_image *image, ws_error *err)
{
    const ws_model_info *info = ws_model_describe(segmenter->model);
    WS_TRY(ws_image_read(path, ws_layout_short_side(info, segmenter->setup.mm_per_pixel), image, err));
    return ws_known_fields_check_colour(ws_model_member(segmenter->model, 0), image, path, err);
}

ws_status ws_segment_image(ws_segmenter *segmenter, const ws_image *image, ws_segmentation *result,
                           ws_error *err)
{
    const ws_pipeline_request request = {&image->frame,     image->full_width,  image->full_height,
                                         image->full_width, image->full_height, image->mm_per_pixel};
    segmenter->gaps = image->gap_share > 0;
    const ws_status status = segment(segmenter, &request, result, err);
    segmenter->gaps = false;
    WS_TRY(status);
    if (image->gap_share > 0)
        result->cover = ws_cover_without_gaps(result->cover, image->gap_share);
    return WS_OK;
}

ws_status ws_segment_file(ws_segmenter *segmenter, const char *path, ws_segmentation *result, ws_error *err)
{
    *result = (ws_segmentation){0};
    WS_TRY(ws_segmenter_read(segmenter, path, &segmenter->decoded, err));
    return WS_WITHIN(ws_segment_image(segmenter, &segmenter->decoded, result, err), err, "%s", path);
}
