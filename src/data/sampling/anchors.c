/* k-means over the plants' sizes, where the nearest anchor is the one of greatest IoU, as in YOLO. */
#include "data/sampling/plant_sample.h"

#include <stdlib.h>

#include "base/num.h"
#include "vision/detect/suppress.h"

enum { ROUNDS = 30 };

typedef struct anchor_cluster {
    ws_box size; /* from 0, 0 */
    double log_width, log_height, count;
} anchor_cluster;

static int by_area(const void *a, const void *b)
{
    const ws_box *first = a, *second = b;
    const float difference = ws_box_area(*first) - ws_box_area(*second);
    const float order = difference != 0 ? difference : first->right - second->right;
    return (order > 0) - (order < 0);
}

/* Counts them if `sizes` is NULL. */
static size_t list_sizes(const ws_plant_corpus *plants, ws_box *sizes)
{
    size_t count = 0;
    for (const ws_plant_set *set = plants->sets; set < plants->sets + plants->corpus->count; set++)
        for (const ws_planted *in = set->pictures; in < set->pictures + set->source->part.count; in++)
            for (int i = 0; i < in->count; i++) {
                const ws_box box = in->plants[i].box;
                const float detail = in->picture->detail;
                if (sizes && !in->plants[i].crowd)
                    sizes[count] = (ws_box){0, 0, ws_maxf(1, (box.right - box.left) / detail),
                                            ws_maxf(1, (box.bottom - box.top) / detail)};
                count += !in->plants[i].crowd;
            }
    return count;
}

static void refine(const ws_box *sizes, size_t size_count, anchor_cluster *clusters, int count)
{
    for (const ws_box *size = sizes; size < sizes + size_count; size++) {
        anchor_cluster *nearest = clusters;
        for (anchor_cluster *other = clusters + 1; other < clusters + count; other++)
            nearest = ws_box_iou(*size, other->size) > ws_box_iou(*size, nearest->size) ? other : nearest;
        nearest->log_width += logf(size->right);
        nearest->log_height += logf(size->bottom);
        nearest->count++;
    }
    for (anchor_cluster *c = clusters; c < clusters + count; c++)
        if (c->count > 0)
            *c = (anchor_cluster){
                .size = {0, 0, (float)exp(c->log_width / c->count), (float)exp(c->log_height / c->count)}};
}

static void fit(ws_box *sizes, size_t size_count, anchor_cluster *clusters, float anchors[][2], int count)
{
    qsort(sizes, size_count, sizeof *sizes, by_area);
    for (int i = 0; i < count; i++)
        clusters[i].size = sizes[(size_t)((i + 0.5) / count * (double)size_count)];
    for (int round = 0; round < ROUNDS; round++)
        refine(sizes, size_count, clusters, count);
    qsort(clusters, (size_t)count, sizeof *clusters, by_area);
    for (int i = 0; i < count; i++) {
        anchors[i][0] = ws_maxf(1, roundf(clusters[i].size.right));
        anchors[i][1] = ws_maxf(1, roundf(clusters[i].size.bottom));
    }
}

ws_status ws_anchors_fit(const ws_plant_corpus *plants, float anchors[][2], int count, ws_error *err)
{
    const size_t size_count = list_sizes(plants, NULL);
    if (size_count == 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "no single plant is left to fit anchors to; label more images");
    ws_box *sizes = calloc(size_count, sizeof *sizes);
    anchor_cluster *clusters = calloc((size_t)count, sizeof *clusters);
    const bool room = sizes && clusters;
    if (room)
        fit(sizes, list_sizes(plants, sizes), clusters, anchors, count);
    free(sizes);
    free(clusters);
    return room ? WS_OK : WS_FAIL_MEMORY(err);
}
