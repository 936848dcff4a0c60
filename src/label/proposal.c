/* The mask that a picture opens with. A person takes seconds to correct one plant, so it is worth several
 * runs of the model: its answers to the picture mirrored and enlarged are averaged. */
#include "label/advisor.h"

#include <math.h>
#include <stdlib.h>

#include "base/num.h"
#include "vision/model/input_layout.h"
#include "vision/segment/classify.h"
#include "vision/segment/segmenter.h"

typedef struct view {
    double zoom;       /* against the model's working size */
    bool across, down; /* mirrored */
} view;

/* The first is the finest, and gives the grid that all are averaged on. */
static const view views[] = {{1.5, false, false}, {1.25, true, true}, {1, true, false}, {1, false, true}};

typedef struct average {
    float *values;
    ws_probabilities grid;
} average;

int ws_proposal_short_side(const ws_model *model)
{
    return (int)ceil(views[0].zoom * ws_model_describe(model)->working_size);
}

/* Where in a view's cells the centre of one of the grid's lies. */
static float place_in_view(int cell, float grid_size, float view_size, bool mirrored)
{
    const float share = ((float)cell + 0.5F) / grid_size;
    return fminf(fmaxf((mirrored ? 1 - share : share) * view_size - 0.5F, 0), ceilf(view_size) - 1);
}

static void add_view(average *sum, const ws_probabilities *cells, const view *seen)
{
    const ws_probabilities *grid = &sum->grid;
    float *out = sum->values;
    for (int row = 0; row < WS_CLASS_COUNT * grid->rows; row++) {
        const float y = place_in_view(row % grid->rows, grid->covered_rows, cells->covered_rows, seen->down);
        const float down = y - (float)(int)y;
        const float *above =
            cells->values + (size_t)(row / grid->rows * cells->rows + (int)y) * (size_t)cells->columns;
        const float *below = down > 0 ? above + cells->columns : above;
        for (int column = 0; column < grid->columns; column++) {
            const float x =
                place_in_view(column, grid->covered_columns, cells->covered_columns, seen->across);
            const float across = x - (float)(int)x;
            const int left = (int)x, right = left + (across > 0);
            const float top = above[left] + across * (above[right] - above[left]);
            const float bottom = below[left] + across * (below[right] - below[left]);
            *out++ += (top + down * (bottom - top)) / (float)WS_COUNT(views);
        }
    }
}

static ws_status look(ws_segmenter *segmenter, const ws_frame *frame, const view *seen, ws_image *mirrored,
                      average *sum, ws_error *err)
{
    static const int orientations[2][2] = {{1, 2}, {4, 3}}; /* as EXIF numbers them */
    ws_probabilities answer;
    WS_TRY(ws_image_orient(frame, orientations[seen->down][seen->across], mirrored, err));
    WS_TRY(ws_segment_probabilities(segmenter, &mirrored->frame, &answer, err));
    if (!sum->values) {
        sum->grid = answer;
        const size_t cells = (size_t)answer.rows * (size_t)answer.columns;
        sum->values = WS_TRY_ALLOC(calloc(cells, WS_CLASS_COUNT * sizeof(float)), err);
    }
    add_view(sum, &answer, seen);
    return WS_OK;
}

static ws_status look_at_all(const ws_model *model, const ws_frame *frame, average *sum, ws_error *err)
{
    ws_layout usual;
    WS_TRY(ws_layout_choose(ws_model_describe(model), frame->width, frame->height, 0, &usual, err));
    const double scale = (double)ws_max(usual.x.size, usual.y.size) / ws_max(frame->width, frame->height);
    ws_segmenter *segmenter = NULL;
    WS_SCOPED(ws_image_free) ws_image mirrored = {0};
    ws_status status = WS_OK;
    for (int i = 0; status == WS_OK && i < WS_COUNT(views); i++) {
        if (i == 0 || views[i].zoom != views[i - 1].zoom) {
            const ws_segmenter_setup setup = {.weed_threshold = WS_MOST_LIKELY,
                                              .scale = views[i].zoom * scale};
            ws_segmenter_free(segmenter);
            status = ws_segmenter_create_on(model, &setup, &segmenter, err);
        }
        if (status == WS_OK)
            status = look(segmenter, frame, &views[i], &mirrored, sum, err);
    }
    ws_segmenter_free(segmenter);
    return status;
}

static ws_status classify(const average *sum, ws_image *mask, ws_error *err)
{
    ws_classify_options options = ws_classify_options_for(&sum->grid, mask->frame.width, mask->frame.height);
    ws_classifier *classifier = NULL;
    WS_TRY(ws_isa_choose(&options.isa, err));
    WS_TRY(ws_classifier_create(&options, &classifier, err));
    ws_classifier_bind(classifier, sum->values, NULL);
    ws_classifier_rows(classifier, 0, mask->frame.height, mask->pixels, 0);
    ws_classifier_free(classifier);
    return WS_OK;
}

ws_status ws_proposal_make(const ws_model *model, const ws_image *picture, ws_image *mask, ws_error *err)
{
    WS_TRY(ws_image_reserve(mask, WS_PIXEL_GREY, picture->full_width, picture->full_height, err));
    average sum = {0};
    ws_status status = look_at_all(model, &picture->frame, &sum, err);
    if (status == WS_OK)
        status = classify(&sum, mask, err);
    free(sum.values);
    return status;
}
