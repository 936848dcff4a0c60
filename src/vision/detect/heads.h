/* What a detector's raw outputs mean. docs/reference/model-files.md has the formulas. All places are in the
 * network's pixels. */
#ifndef WS_VISION_DETECT_HEADS_H
#define WS_VISION_DETECT_HEADS_H

#include <math.h>

#include "runtime/session.h"
#include "vision/detect/suppress.h"

typedef enum ws_head_kind {
    WS_HEAD_CELLS,   /* one grid, whose cells each offer a box and a stem */
    WS_HEAD_ANCHORS, /* YOLOv4's three grids, whose cells each offer a box for three anchors */
    WS_HEAD_LIST,    /* Ultralytics' [1, 4 + species, boxes]: each box's centre, size and probabilities */
    WS_HEAD_KINDS
} ws_head_kind;

/* The outputs of WS_HEAD_CELLS. While it trains, the last has the logits of soil, crop and weed. */
enum { WS_OUT_SCORES, WS_OUT_BOXES, WS_OUT_STEMS, WS_OUT_COVER };
enum {
    WS_HEAD_OUTPUTS = 3,
    WS_HEAD_STRIDE = 8, /* of the finest grid */
    WS_LEVEL_ANCHORS = 3,
    WS_ANCHORS = WS_HEAD_OUTPUTS * WS_LEVEL_ANCHORS,
    WS_OBJECTNESS = 4,   /* an anchor's channels are four for the box, this one, */
    WS_FIRST_SPECIES = 5 /* and one for each species */
};

typedef struct ws_heads {
    ws_head_kind kind;
    float anchors[WS_ANCHORS][2]; /* width and height, the smallest first */
    bool corners;                 /* a list gives left, top, right and bottom, not centre and size */
} ws_heads;

void ws_heads_write(ws_graph *graph, const ws_heads *heads);
/* Also checks that the graph, which `info` describes, has the input and the outputs that they need. */
ws_status ws_heads_read(const ws_graph *graph, const ws_model_info *info, ws_heads *heads, ws_error *err);

/* The most candidates that an input of this size can give. A list's are in the shape of its output. */
int ws_heads_capacity(const ws_heads *heads, int width, int height);

/* A tile of the network's input, and the part of the whole that it answers for. */
typedef struct ws_head_window {
    int left, top;
    ws_box part;
} ws_head_window;

/* Adds the boxes of at least `min_score`. False if the outputs are not finite. */
bool ws_heads_decode(const ws_heads *heads, const ws_model_info *info, const ws_session *session,
                     const ws_head_window *window, float min_score, ws_suppressor *to);

static inline float ws_sigmoid(float logit)
{
    return 1 / (1 + expf(-logit));
}

static inline float ws_cell_centre(int index, int stride)
{
    return ((float)index + 0.5F) * (float)stride;
}

/* A box's edge is exp(value) - WS_EDGE_SLACK cells from the cell's centre, so a small box need not hold that.
 */
#define WS_EDGE_SLACK 0.75F

/* In these two, the values are `plane` apart. */
ws_box ws_cell_box(const float *values, size_t plane, float x, float y);
ws_box ws_anchor_box(const ws_heads *heads, int anchor, const float *values, size_t plane, int column,
                     int row);

/* A cell's stem values are its distance from the cell's centre, in this unit of the cell's box. */
float ws_stem_unit(ws_box box);
/* How many cells wide the range of an anchor's centre is: above 1, so that the cell's border can be reached.
 */
float ws_anchor_reach(int anchor);

static inline int ws_anchor_stride(int anchor)
{
    return WS_HEAD_STRIDE << anchor / WS_LEVEL_ANCHORS;
}

#endif
