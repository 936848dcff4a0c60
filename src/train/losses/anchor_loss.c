/* YOLOv4's loss. A plant is learnt at the cell of its centre, by its best anchor and by any other of a like
 * shape: CIoU for the box, and cross-entropy for objectness and species. */
#include "train/losses/detect_loss.h"

#include <string.h>

#include "base/num.h"

/* The first two are the published ones. */
#define LIKE_SHAPE_IOU 0.213F
#define NEAR_MISS_IOU 0.7F  /* a box this good is not pushed down, though another was chosen */
#define QUIET_LOGIT (-3.0F) /* below this there is little to push down, and the search is saved */
#define CIOU_WEIGHT 2.0F

/* One anchor's planes. */
typedef struct anchor_slot {
    int cells;
    size_t plane;
    const float *values;
    float *gradient;
    ws_target_match *matches;
} anchor_slot;

static anchor_slot slot_of(const ws_detect_image_loss *image, int anchor)
{
    anchor_slot own = {.matches = image->matches};
    for (int before = 0; before <= anchor; before++) {
        own.matches += own.plane;
        own.cells = image->size / ws_anchor_stride(before);
        own.plane = (size_t)own.cells * (size_t)own.cells;
    }
    const size_t first =
        (size_t)(anchor % WS_LEVEL_ANCHORS * (WS_FIRST_SPECIES + image->species)) * own.plane;
    own.values = image->outputs[anchor / WS_LEVEL_ANCHORS] + first;
    own.gradient = image->gradients[anchor / WS_LEVEL_ANCHORS] + first;
    return own;
}

static ws_box box_at(const ws_detect_image_loss *image, int anchor, const anchor_slot *own, int cell)
{
    return ws_anchor_box(image->heads, anchor, own->values + cell, own->plane, cell % own->cells,
                         cell / own->cells);
}

static void spare_near_misses(const ws_detect_image_loss *image, int anchor, const anchor_slot *own)
{
    for (int cell = 0; cell < own->cells * own->cells; cell++) {
        if (own->values[WS_OBJECTNESS * own->plane + (size_t)cell] < QUIET_LOGIT)
            continue;
        const ws_box box = box_at(image, anchor, own, cell);
        for (int t = 0; t < image->targets.count; t++)
            if (ws_box_iou(box, image->targets.items[t].box) > NEAR_MISS_IOU)
                own->matches[cell].target = WS_MATCH_IGNORED;
    }
}

/* Returns how many matches are new. */
static int match_target(const ws_detect_image_loss *image, int t)
{
    const ws_box box = image->targets.items[t].box;
    const ws_box shape = {0, 0, box.right - box.left, box.bottom - box.top};
    float ious[WS_ANCHORS], best = 0;
    for (int anchor = 0; anchor < WS_ANCHORS; anchor++) {
        const float *sides = image->heads->anchors[anchor];
        ious[anchor] = ws_box_iou(shape, (ws_box){0, 0, sides[0], sides[1]});
        best = ws_maxf(best, ious[anchor]);
    }
    int added = 0;
    for (int anchor = 0; anchor < WS_ANCHORS; anchor++) {
        const anchor_slot own = slot_of(image, anchor);
        const int stride = ws_anchor_stride(anchor);
        const int column = ws_clamp((int)((box.left + box.right) / 2) / stride, 0, own.cells - 1);
        const int row = ws_clamp((int)((box.top + box.bottom) / 2) / stride, 0, own.cells - 1);
        ws_target_match *match = &own.matches[row * own.cells + column];
        if (ious[anchor] >= ws_minf(best, LIKE_SHAPE_IOU) && ious[anchor] > match->iou) {
            added += match->target < 0;
            *match = (ws_target_match){t, 1, ious[anchor]};
        }
    }
    return added;
}

double ws_anchors_match(const ws_detect_image_loss *image)
{
    for (int anchor = 0; anchor < WS_ANCHORS; anchor++) {
        const anchor_slot own = slot_of(image, anchor);
        ws_matches_clear(&image->targets, ws_anchor_stride(anchor), own.cells, own.matches);
        spare_near_misses(image, anchor, &own);
    }
    double total = 0;
    for (int t = 0; t < image->targets.count; t++)
        total += image->targets.items[t].ignored ? 0 : match_target(image, t);
    return total;
}

static float plant_loss(const ws_detect_image_loss *image, int anchor, const anchor_slot *own, int cell,
                        float scale)
{
    const ws_box_target *target = &image->targets.items[own->matches[cell].target];
    const float *values = own->values + cell;
    float *gradient = own->gradient + cell;
    const ws_box box = box_at(image, anchor, own, cell);
    float by_edge[4];
    float loss = CIOU_WEIGHT * ws_ciou_loss(box, target->box, by_edge);
    const float sides[] = {box.right - box.left, box.bottom - box.top};
    for (size_t axis = 0; axis < 2; axis++) {
        const float place = ws_sigmoid(values[axis * own->plane]);
        const float shift = place * (1 - place) * ws_anchor_reach(anchor) * (float)ws_anchor_stride(anchor);
        gradient[axis * own->plane] = scale * CIOU_WEIGHT * (by_edge[axis] + by_edge[2 + axis]) * shift;
        gradient[(2 + axis) * own->plane] =
            scale * CIOU_WEIGHT * (by_edge[2 + axis] - by_edge[axis]) * sides[axis] / 2;
    }
    for (int species = 0; species < image->species; species++) {
        const size_t at = (size_t)(WS_FIRST_SPECIES + species) * own->plane;
        loss += ws_entropy_loss(values[at], species == target->species ? 1 : 0, scale, &gradient[at]);
    }
    return loss;
}

double ws_anchors_loss(const ws_detect_image_loss *image, float scale)
{
    double loss = 0;
    for (int anchor = 0; anchor < WS_ANCHORS; anchor++) {
        const anchor_slot own = slot_of(image, anchor);
        memset(own.gradient, 0, (size_t)(WS_FIRST_SPECIES + image->species) * own.plane * sizeof(float));
        for (int cell = 0; cell < own.cells * own.cells; cell++) {
            const ws_target_match *match = &own.matches[cell];
            const size_t at = WS_OBJECTNESS * own.plane + (size_t)cell;
            if (match->target != WS_MATCH_IGNORED)
                loss += ws_entropy_loss(own.values[at], match->weight, scale, &own.gradient[at]);
            if (match->target >= 0)
                loss += plant_loss(image, anchor, &own, cell, scale);
        }
    }
    return scale * loss;
}
