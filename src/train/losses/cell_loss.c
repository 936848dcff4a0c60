/* The loss of the anchor-free head. A plant is learnt by the cells near its middle that already find it best,
 * and each should score as well as it places the box: the task-aligned assignment of TOOD (Feng et al.,
 * 2021). So the best score is also the best box. */
#include "train/losses/detect_loss.h"

#include <string.h>

#include "base/num.h"

enum { LEAST_CHOSEN = 6, MOST_CHOSEN = 20 };

#define PIXELS_PER_CHOSEN 6.0F /* along a plant's side */
#define LEAST_QUALITY 0.2F     /* or a plant that no cell fits yet would teach nothing */
#define CIOU_WEIGHT 2.0F
#define EDGE_WEIGHT 0.25F /* of the raw values' own error, which has a slope even where boxes do not meet */
#define STEM_PIXELS 24.0F /* a stem's error counts in the geometric mean of this and the plant's size */

typedef struct choice {
    int cell;
    float merit, iou;
} choice;

static float centre_of(int index)
{
    return ws_cell_centre(index, WS_HEAD_STRIDE);
}

/* How far from the middle a cell may be. Even the smallest plant has one. */
static float reach_of(float side)
{
    return ws_maxf(0.75F * WS_HEAD_STRIDE, ws_minf(side / 2, 1.5F * WS_HEAD_STRIDE + 0.2F * side));
}

/* Returns how many, the best first. */
static int choose_cells(const ws_detect_image_loss *image, const ws_box_target *target,
                        choice chosen[MOST_CHOSEN])
{
    const int cells = image->size / WS_HEAD_STRIDE;
    const size_t plane = (size_t)cells * (size_t)cells;
    const ws_box box = target->box;
    const float x = (box.left + box.right) / 2, y = (box.top + box.bottom) / 2;
    const float across = reach_of(box.right - box.left), down = reach_of(box.bottom - box.top);
    const ws_cell_span span =
        ws_cells_within((ws_box){x - across, y - down, x + across, y + down}, WS_HEAD_STRIDE, cells);
    const int wanted =
        ws_clamp((int)(sqrtf(ws_box_area(box)) / PIXELS_PER_CHOSEN), LEAST_CHOSEN, MOST_CHOSEN);
    const float *logits = image->outputs[WS_OUT_SCORES] + (size_t)target->species * plane;
    int count = 0;
    for (int row = span.first[1]; row < span.end[1]; row++)
        for (int column = span.first[0]; column < span.end[0]; column++) {
            const int cell = row * cells + column;
            const float iou = ws_box_iou(
                ws_cell_box(image->outputs[WS_OUT_BOXES] + cell, plane, centre_of(column), centre_of(row)),
                box);
            const float off_x = (centre_of(column) - x) / across, off_y = (centre_of(row) - y) / down;
            const float fit = (iou + 0.01F) * (iou + 0.01F);
            const float merit = sqrtf(ws_sigmoid(logits[cell]) + 1e-6F) * fit * fit /
                                (1 + (off_x * off_x + off_y * off_y) / 2);
            if (count == wanted && !(merit > chosen[count - 1].merit))
                continue;
            count += count < wanted;
            int at = count - 1;
            for (; at > 0 && merit > chosen[at - 1].merit; at--)
                chosen[at] = chosen[at - 1];
            chosen[at] = (choice){cell, merit, iou};
        }
    return count;
}

double ws_cells_match(const ws_detect_image_loss *image)
{
    ws_matches_clear(&image->targets, WS_HEAD_STRIDE, image->size / WS_HEAD_STRIDE, image->matches);
    double total = 0;
    for (int t = 0; t < image->targets.count; t++) {
        choice chosen[MOST_CHOSEN];
        const ws_box_target *target = &image->targets.items[t];
        const int count = target->ignored ? 0 : choose_cells(image, target, chosen);
        float quality = LEAST_QUALITY;
        for (int i = 0; i < count; i++)
            quality = ws_maxf(quality, chosen[i].iou);
        for (int i = 0; i < count; i++) {
            ws_target_match *match = &image->matches[chosen[i].cell];
            if (match->target >= 0 && match->iou >= chosen[i].iou)
                continue;
            total -= match->weight;
            *match = (ws_target_match){t, quality * chosen[i].merit / chosen[0].merit, chosen[i].iou};
            total += match->weight;
        }
    }
    return total;
}

static float box_loss(const float *values, size_t plane, float x, float y, ws_box truth, float weight,
                      float *gradient)
{
    const ws_box box = ws_cell_box(values, plane, x, y);
    float by_edge[4];
    float loss = CIOU_WEIGHT * ws_ciou_loss(box, truth, by_edge);
    const float edges[] = {x - box.left, y - box.top, box.right - x, box.bottom - y};
    const float true_edges[] = {x - truth.left, y - truth.top, truth.right - x, truth.bottom - y};
    for (size_t i = 0; i < 4; i++) {
        const float error =
            values[i * plane] - logf(ws_maxf(true_edges[i] / WS_HEAD_STRIDE + WS_EDGE_SLACK, 0.1F));
        const float growth = (i < 2 ? -1.0F : 1.0F) * (edges[i] + WS_HEAD_STRIDE * WS_EDGE_SLACK);
        loss += EDGE_WEIGHT * fabsf(error);
        gradient[i * plane] = weight * (CIOU_WEIGHT * by_edge[i] * growth + copysignf(EDGE_WEIGHT, error));
    }
    return weight * loss;
}

/* The distance to the stem. The box that gives its unit is taken as it is. */
static float stem_loss(const float *values, size_t plane, float x, float y, float unit,
                       const ws_box_target *target, float weight, float *gradient)
{
    x += unit * values[0] - target->stem[0];
    y += unit * values[plane] - target->stem[1];
    const float distance = sqrtf(x * x + y * y + 0.25F);
    weight /= sqrtf(STEM_PIXELS * sqrtf(ws_box_area(target->box)));
    gradient[0] = weight * x / distance * unit;
    gradient[plane] = weight * y / distance * unit;
    return weight * distance;
}

static double score_loss(const ws_detect_image_loss *image, size_t plane, float scale)
{
    double loss = 0;
    for (int species = 0; species < image->species; species++) {
        const float *logits = image->outputs[WS_OUT_SCORES] + (size_t)species * plane;
        float *gradient = image->gradients[WS_OUT_SCORES] + (size_t)species * plane;
        for (size_t cell = 0; cell < plane; cell++) {
            const ws_target_match *match = &image->matches[cell];
            const bool own = match->target >= 0 && image->targets.items[match->target].species == species;
            gradient[cell] = 0;
            if (match->target != WS_MATCH_IGNORED)
                loss += ws_entropy_loss(logits[cell], own ? match->weight : 0, scale, &gradient[cell]);
        }
    }
    return scale * loss;
}

double ws_cells_loss(const ws_detect_image_loss *image, float scale)
{
    const int cells = image->size / WS_HEAD_STRIDE;
    const size_t plane = (size_t)cells * (size_t)cells;
    double loss = score_loss(image, plane, scale);
    memset(image->gradients[WS_OUT_BOXES], 0, 4 * plane * sizeof(float));
    memset(image->gradients[WS_OUT_STEMS], 0, 2 * plane * sizeof(float));
    for (int cell = 0; cell < cells * cells; cell++) {
        const ws_target_match *match = &image->matches[cell];
        if (match->target < 0)
            continue;
        const ws_box_target *target = &image->targets.items[match->target];
        const float x = centre_of(cell % cells), y = centre_of(cell / cells), weight = scale * match->weight;
        const float *edges = image->outputs[WS_OUT_BOXES] + cell;
        loss += box_loss(edges, plane, x, y, target->box, weight, image->gradients[WS_OUT_BOXES] + cell);
        if (target->has_stem)
            loss += stem_loss(image->outputs[WS_OUT_STEMS] + cell, plane, x, y,
                              ws_stem_unit(ws_cell_box(edges, plane, x, y)), target,
                              weight * image->stem_weight, image->gradients[WS_OUT_STEMS] + cell);
    }
    return loss;
}
