#include "train/losses/detect_loss.h"

#include "base/num.h"

/* A box that is turned inside out counts as one this thin, and still learns to widen. */
#define THINNEST 0.01F

float ws_ciou_loss(ws_box box, ws_box truth, float gradient[4])
{
    const float low[2] = {box.left, box.top}, high[2] = {box.right, box.bottom};
    const float true_low[2] = {truth.left, truth.top}, true_high[2] = {truth.right, truth.bottom};
    float side[2], shared[2], around[2], apart[2];
    for (int axis = 0; axis < 2; axis++) {
        side[axis] = ws_maxf(high[axis] - low[axis], THINNEST);
        shared[axis] = ws_maxf(ws_minf(high[axis], true_high[axis]) - ws_maxf(low[axis], true_low[axis]), 0);
        around[axis] = ws_maxf(high[axis], true_high[axis]) - ws_minf(low[axis], true_low[axis]);
        apart[axis] = (low[axis] + high[axis] - true_low[axis] - true_high[axis]) / 2;
    }
    const float overlap = shared[0] * shared[1];
    const float both = side[0] * side[1] + ws_box_area(truth) - overlap;
    const float iou = overlap / both;
    const float diagonal = around[0] * around[0] + around[1] * around[1];
    const float distance = (apart[0] * apart[0] + apart[1] * apart[1]) / diagonal;
    const float per_square_angle = (float)(4 / (M_PI * M_PI));
    const float angle =
        atanf(side[0] / side[1]) - atanf((truth.right - truth.left) / (truth.bottom - truth.top));
    const float aspect = per_square_angle * angle * angle;
    const float alpha = aspect / (1 - iou + aspect + 1e-7F);

    const float by_iou = alpha * alpha - 1;
    const float by_angle = alpha * (2 - alpha) * 2 * per_square_angle * angle;
    for (int axis = 0; axis < 2; axis++) {
        const float by_side =
            by_iou * -iou / both * side[!axis] +
            by_angle * (axis ? -side[0] : side[1]) / (side[0] * side[0] + side[1] * side[1]);
        const float by_shared = overlap > 0 ? by_iou * (1 + iou) / both * shared[!axis] : 0;
        const float by_around = -2 * distance * around[axis] / diagonal;
        const float by_shift = apart[axis] / diagonal;
        gradient[axis] = by_shift - by_side - (low[axis] > true_low[axis] ? by_shared : by_around);
        gradient[2 + axis] = by_shift + by_side + (high[axis] < true_high[axis] ? by_shared : by_around);
    }
    return 1 - iou + distance + alpha * aspect;
}

ws_cell_span ws_cells_within(ws_box box, int stride, int cells)
{
    const float edges[] = {box.left, box.top, box.right, box.bottom};
    int at[4];
    for (int i = 0; i < 4; i++)
        at[i] = ws_clamp((int)ceilf(edges[i] / (float)stride - 0.5F), 0, cells);
    return (ws_cell_span){{at[0], at[1]}, {at[2], at[3]}};
}

void ws_matches_clear(const ws_box_targets *targets, int stride, int cells, ws_target_match *matches)
{
    for (int i = 0; i < cells * cells; i++)
        matches[i] = (ws_target_match){.target = WS_MATCH_NONE};
    const float half = (float)stride / 2;
    for (const ws_box_target *target = targets->items; target < targets->items + targets->count; target++) {
        if (!target->ignored)
            continue;
        const ws_box box = target->box;
        const ws_cell_span span = ws_cells_within(
            (ws_box){box.left - half, box.top - half, box.right + half, box.bottom + half}, stride, cells);
        for (int row = span.first[1]; row < span.end[1]; row++)
            for (int column = span.first[0]; column < span.end[0]; column++)
                matches[row * cells + column].target = WS_MATCH_IGNORED;
    }
}
