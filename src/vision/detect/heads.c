#include "vision/detect/heads.h"

#include <string.h>

#include "base/num.h"
#include "vision/model/model.h"
#include "vision/model/network.h"

static const char HEAD_KEY[] = "weedsight.head";
static const char ANCHORS_KEY[] = "weedsight.anchors";
static const char CORNERS_KEY[] = "weedsight.corners";
static const char *const kind_names[] = {
    [WS_HEAD_CELLS] = "cells", [WS_HEAD_ANCHORS] = "anchors", [WS_HEAD_LIST] = "list"};

/* Keeps an untrained network's boxes finite. */
#define MAX_EXPONENT 8.0F
#define MAX_ANCHOR_PIXELS 1e5

void ws_heads_write(ws_graph *graph, const ws_heads *heads)
{
    ws_graph_set_property(graph, HEAD_KEY, kind_names[heads->kind]);
    if (heads->corners)
        ws_graph_set_property(graph, CORNERS_KEY, "1");
    double sides[2 * WS_ANCHORS];
    for (int i = 0; i < WS_COUNT(sides); i++)
        sides[i] = heads->anchors[i / 2][i % 2];
    if (heads->kind == WS_HEAD_ANCHORS)
        ws_metadata_write_numbers(graph, ANCHORS_KEY, sides, WS_COUNT(sides));
}

static bool is_list(ws_shape shape, int species)
{
    return shape.rank == 3 && shape.dim[0] == 1 && shape.dim[1] == 4 + species;
}

static bool has_outputs(const ws_network *network, ws_head_kind kind, int species)
{
    if (kind == WS_HEAD_LIST)
        return is_list(network->graph.tensors[network->graph.outputs[0]].shape, species);
    const int cell_channels[] = {[WS_OUT_SCORES] = species, [WS_OUT_BOXES] = 4, [WS_OUT_STEMS] = 2};
    for (int i = 0; i < WS_HEAD_OUTPUTS; i++) {
        const bool cells = kind == WS_HEAD_CELLS;
        const int stride = WS_HEAD_STRIDE << (cells ? 0 : i);
        const ws_shape wanted = {4,
                                 {1,
                                  cells ? cell_channels[i] : WS_LEVEL_ANCHORS * (WS_FIRST_SPECIES + species),
                                  network->height / stride, network->width / stride}};
        if (network->size_multiple % stride != 0 ||
            !ws_shape_equal(&network->graph.tensors[network->graph.outputs[i]].shape, &wanted))
            return false;
    }
    return true;
}

static ws_status check_ends(const ws_graph *graph, ws_head_kind kind, int species, ws_error *err)
{
    bool fits =
        ws_network_takes_pixels(graph) && graph->output_count == (kind == WS_HEAD_LIST ? 1 : WS_HEAD_OUTPUTS);
    if (fits) {
        ws_network network;
        WS_TRY(ws_network_create(graph, 0, 0, &network, err));
        fits = has_outputs(&network, kind, species);
        ws_network_free(&network);
    }
    if (!fits)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "the input and outputs are not those of a '%s' head for %d species; see "
                       "docs/reference/model-files.md",
                       kind_names[kind], species);
    return WS_OK;
}

ws_status ws_heads_read(const ws_graph *graph, const ws_model_info *info, ws_heads *heads, ws_error *err)
{
    const char *name = ws_graph_property(graph, HEAD_KEY);
    *heads = (ws_heads){.corners = ws_graph_property(graph, CORNERS_KEY) != NULL};
    while (heads->kind < WS_HEAD_KINDS && (!name || strcmp(name, kind_names[heads->kind]) != 0))
        heads->kind++;
    if (heads->kind == WS_HEAD_KINDS)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s is '%.40s', not cells, anchors or list", HEAD_KEY,
                       name ? name : "");
    double sides[2 * WS_ANCHORS] = {0};
    if (heads->kind == WS_HEAD_ANCHORS)
        WS_TRY(
            ws_metadata_read_numbers(graph, ANCHORS_KEY, 1, MAX_ANCHOR_PIXELS, sides, WS_COUNT(sides), err));
    for (int i = 0; i < WS_COUNT(sides); i++)
        heads->anchors[i / 2][i % 2] = (float)sides[i];
    if (heads->kind == WS_HEAD_LIST &&
        (info->fit_width == 0 || info->fit_height == 0)) /* it cannot be tiled */
        return WS_FAIL(err, WS_ERR_FORMAT, "a 'list' head needs weedsight.fit; see docs/reference/onnx.md");
    return check_ends(graph, heads->kind, info->species_count, err);
}

int ws_heads_capacity(const ws_heads *heads, int width, int height)
{
    const int cells = width / WS_HEAD_STRIDE * (height / WS_HEAD_STRIDE);
    return heads->kind == WS_HEAD_CELLS ? cells : WS_LEVEL_ANCHORS * (cells + cells / 4 + cells / 16);
}

static float grown(float exponent)
{
    return expf(exponent > MAX_EXPONENT ? MAX_EXPONENT : exponent);
}

ws_box ws_cell_box(const float *values, size_t plane, float x, float y)
{
    float edges[4];
    for (size_t i = 0; i < 4; i++)
        edges[i] = WS_HEAD_STRIDE * (grown(values[i * plane]) - WS_EDGE_SLACK);
    return (ws_box){x - edges[0], y - edges[1], x + edges[2], y + edges[3]};
}

float ws_stem_unit(ws_box box)
{
    return (4 * WS_HEAD_STRIDE + box.right - box.left + box.bottom - box.top) / 8;
}

float ws_anchor_reach(int anchor)
{
    static const float reaches[WS_HEAD_OUTPUTS] = {1.2F, 1.1F, 1.05F};
    return reaches[anchor / WS_LEVEL_ANCHORS];
}

ws_box ws_anchor_box(const ws_heads *heads, int anchor, const float *values, size_t plane, int column,
                     int row)
{
    const int stride = ws_anchor_stride(anchor);
    const float reach = ws_anchor_reach(anchor) * (float)stride;
    const float x = ws_cell_centre(column, stride) + (ws_sigmoid(values[0]) - 0.5F) * reach;
    const float y = ws_cell_centre(row, stride) + (ws_sigmoid(values[plane]) - 0.5F) * reach;
    const float across = heads->anchors[anchor][0] * grown(values[2 * plane]) / 2;
    const float down = heads->anchors[anchor][1] * grown(values[3 * plane]) / 2;
    return (ws_box){x - across, y - down, x + across, y + down};
}

typedef struct decoder {
    const ws_model_info *info;
    const ws_head_window *window;
    float min_score, min_logit;
    ws_suppressor *to;
    bool logits, broken;
} decoder;

/* The cells of one grid that the window answers for. */
typedef struct grid {
    size_t plane;
    int columns;
    int first_column, end_column, first_row, end_row;
} grid;

static grid grid_of(const ws_head_window *window, ws_shape shape, int stride)
{
    return (grid){(size_t)shape.dim[2] * (size_t)shape.dim[3],
                  shape.dim[3],
                  ((int)window->part.left - window->left) / stride,
                  ws_div_up((int)window->part.right - window->left, stride),
                  ((int)window->part.top - window->top) / stride,
                  ws_div_up((int)window->part.bottom - window->top, stride)};
}

/* NaN passes, so that it is noticed. */
static bool any_reaches(const float *logits, size_t plane, int count, float least)
{
    bool reaches = false;
    for (size_t i = 0; i < (size_t)count; i++)
        reaches |= !(logits[i * plane] < least);
    return reaches;
}

/* A tie never goes to a weed. */
static ws_candidate rank_species(decoder *d, const float *values, size_t plane, float objectness)
{
    ws_candidate ranked = {0};
    ws_detection *plant = &ranked.plant;
    for (int i = 0; i < d->info->species_count; i++) {
        const float value = values[(size_t)i * plane];
        const float score = objectness * (d->logits ? ws_sigmoid(value) : value);
        const bool crop = d->info->species[i].role == WS_ROLE_CROP;
        d->broken |= !(score <= 1);
        if (score > plant->score || (score == plant->score && crop)) {
            ranked.second_score = plant->score;
            ranked.second_species = plant->species;
            plant->score = score;
            plant->species = i;
        } else if (score > ranked.second_score) {
            ranked.second_score = score;
            ranked.second_species = i;
        }
        if (crop)
            plant->crop_score = ws_maxf(plant->crop_score, score);
    }
    return ranked;
}

static void offer(decoder *d, ws_candidate candidate, ws_box box, float stem_x, float stem_y)
{
    ws_detection *plant = &candidate.plant;
    const float left = (float)d->window->left, top = (float)d->window->top;
    plant->box = (ws_box){box.left + left, box.top + top, box.right + left, box.bottom + top};
    plant->stem_x = stem_x + left;
    plant->stem_y = stem_y + top;
    const bool finite = isfinite(plant->stem_x + plant->stem_y);
    d->broken |= !finite;
    if (finite && plant->score >= d->min_score && box.right > box.left && box.bottom > box.top)
        d->to->candidates[d->to->count++] = candidate;
}

static void decode_cells(decoder *d, const ws_session *session)
{
    const grid cells = grid_of(d->window, ws_session_output_shape(session, WS_OUT_SCORES), WS_HEAD_STRIDE);
    const float *scores = ws_session_output(session, WS_OUT_SCORES, 0);
    const float *boxes = ws_session_output(session, WS_OUT_BOXES, 0);
    const float *stems = ws_session_output(session, WS_OUT_STEMS, 0);
    for (int row = cells.first_row; row < cells.end_row; row++)
        for (int column = cells.first_column; column < cells.end_column; column++) {
            const int at = row * cells.columns + column;
            if (!any_reaches(scores + at, cells.plane, d->info->species_count, d->min_logit))
                continue;
            const float x = ws_cell_centre(column, WS_HEAD_STRIDE), y = ws_cell_centre(row, WS_HEAD_STRIDE);
            const ws_box box = ws_cell_box(boxes + at, cells.plane, x, y);
            const float unit = ws_stem_unit(box);
            offer(d, rank_species(d, scores + at, cells.plane, 1), box, x + unit * stems[at],
                  y + unit * stems[cells.plane + (size_t)at]);
        }
}

static void decode_anchor(decoder *d, const ws_heads *heads, const ws_session *session, int anchor)
{
    const int level = anchor / WS_LEVEL_ANCHORS;
    const grid cells = grid_of(d->window, ws_session_output_shape(session, level), ws_anchor_stride(anchor));
    const int first_channel = anchor % WS_LEVEL_ANCHORS * (WS_FIRST_SPECIES + d->info->species_count);
    const float *planes = ws_session_output(session, level, 0) + (size_t)first_channel * cells.plane;
    for (int row = cells.first_row; row < cells.end_row; row++)
        for (int column = cells.first_column; column < cells.end_column; column++) {
            const float *values = &planes[row * cells.columns + column];
            const float objectness = values[WS_OBJECTNESS * cells.plane];
            if (objectness < d->min_logit)
                continue;
            const ws_box box = ws_anchor_box(heads, anchor, values, cells.plane, column, row);
            offer(
                d,
                rank_species(d, values + WS_FIRST_SPECIES * cells.plane, cells.plane, ws_sigmoid(objectness)),
                box, (box.left + box.right) / 2, (box.top + box.bottom) / 2);
        }
}

static ws_box list_box(const ws_heads *heads, const float *values, size_t plane)
{
    const float x = values[0], y = values[plane], across = values[2 * plane], down = values[3 * plane];
    return heads->corners ? (ws_box){x, y, across, down}
                          : (ws_box){x - across / 2, y - down / 2, x + across / 2, y + down / 2};
}

/* Most boxes score nothing, so they are sifted a block at a time, along the rows. */
static void decode_list(decoder *d, const ws_heads *heads, const ws_session *session)
{
    enum { BLOCK = 256 };
    const ws_shape shape = ws_session_output_shape(session, 0);
    const size_t count = (size_t)shape.dim[2];
    const float least = d->min_score;
    d->broken = !is_list(shape, d->info->species_count);
    for (size_t first = 0; !d->broken && first < count; first += BLOCK) {
        const float *boxes = ws_session_output(session, 0, 0) + first, *scores = boxes + 4 * count;
        const size_t length = count - first < BLOCK ? count - first : BLOCK;
        int reaches[BLOCK] = {0};
        for (size_t species = 0; species < (size_t)d->info->species_count; species++)
            for (size_t i = 0; i < length; i++)
                reaches[i] |= !(scores[species * count + i] < least);
        for (size_t i = 0; i < length; i++) {
            if (!reaches[i])
                continue;
            const ws_box box = list_box(heads, boxes + i, count);
            offer(d, rank_species(d, scores + i, count, 1), box, (box.left + box.right) / 2,
                  (box.top + box.bottom) / 2);
        }
    }
}

bool ws_heads_decode(const ws_heads *heads, const ws_model_info *info, const ws_session *session,
                     const ws_head_window *window, float min_score, ws_suppressor *to)
{
    decoder d = {info, window, min_score, logf(min_score / (1 - min_score)), to, heads->kind != WS_HEAD_LIST,
                 false};
    if (heads->kind == WS_HEAD_LIST)
        decode_list(&d, heads, session);
    if (heads->kind == WS_HEAD_CELLS)
        decode_cells(&d, session);
    for (int anchor = 0; heads->kind == WS_HEAD_ANCHORS && anchor < WS_ANCHORS; anchor++)
        decode_anchor(&d, heads, session, anchor);
    return !d.broken;
}
