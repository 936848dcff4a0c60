#include "vision/model/look.h"

#include <math.h>
#include <stdlib.h>

#include "base/num.h"
#include "base/random.h"
#include "graph/passes.h"
#include "image/resample.h"
#include "vision/model/network.h"

/* Stored looks depend on all of these, so a change needs a new model format. */
enum { MOST_MAPS = 6, LEAST_SHRINKING = 4, STEPS_IN_ONE = 300, ROWS_APART = 16, SEED = 1 };
static const float colour_weight = 1.5F;

enum { RGBX_BYTES = 4, ROW_SLACK_BYTES = 64, LANES = 16 };

struct ws_look_reader {
    ws_network encoder;
    ws_session *session;
    ws_resampler *resampler;
    uint8_t *row;
};

double ws_look_distance(const ws_look *a, const ws_look *b)
{
    int sum = 0;
    for (int i = 0; i < WS_LOOK_VALUES; i++)
        sum += (a->values[i] - b->values[i]) * (a->values[i] - b->values[i]);
    return sqrt(sum) / STEPS_IN_ONE;
}

ws_frame ws_frame_middle(const ws_frame *frame, double share)
{
    const int side = ws_max((int)(share * ws_min(frame->width, frame->height)), 1);
    return ws_frame_part(
        frame, (ws_pixel_box){(frame->width - side) / 4 * 2, (frame->height - side) / 4 * 2, side, side});
}

/* Makes the outputs of a graph with shapes those maps. Each is the input of a convolution, which in an int8
 * graph is a tensor that is stored anyway. */
static void expose_maps(ws_graph *graph, int side)
{
    int maps[MOST_MAPS], count = 0, last_rows = side / LEAST_SHRINKING + 1;
    for (const ws_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (node->op == WS_OP_RESIZE || node->op == WS_OP_CONV_TRANSPOSE)
            break;
        const int rows = node->op == WS_OP_CONV ? graph->tensors[node->inputs[0]].shape.dim[2] : side;
        if (rows < last_rows && count < MOST_MAPS) {
            last_rows = rows;
            count++;
        }
        if (rows == last_rows && count > 0)
            maps[count - 1] = node->inputs[0];
    }
    graph->output_count = 0;
    for (int i = 0; i < count; i++)
        ws_graph_add_output(graph, maps[i]);
}

static ws_status plan_reader(ws_look_reader *r, const ws_frame *like, ws_pool *pool, ws_error *err)
{
    ws_session_options running = {.pool = pool, .backend = WS_BACKEND_NATIVE, .pixels = true};
    WS_TRY(ws_isa_choose(&running.isa, err));
    WS_TRY(ws_graph_prune(&r->encoder.graph, err));
    WS_TRY(ws_session_create(&r->encoder.graph, NULL, &running, &r->session, err));
    const ws_frame middle = ws_frame_middle(like, 1);
    const ws_resample_options resizing = {r->encoder.width, r->encoder.height,
                                          .workers = ws_pool_threads(pool), .isa = running.isa};
    WS_TRY(ws_resampler_create(&middle, &resizing, &r->resampler, err));
    r->row = malloc((size_t)r->encoder.width * RGBX_BYTES + ROW_SLACK_BYTES);
    return r->row ? WS_OK : WS_FAIL_MEMORY(err);
}

ws_status ws_look_reader_create(const ws_graph *graph, const ws_frame *like, ws_pool *pool,
                                ws_look_reader **reader, ws_error *err)
{
    ws_look_reader *r = *reader = calloc(1, sizeof *r);
    if (!r)
        return WS_FAIL_MEMORY(err);
    WS_TRY(ws_network_create(graph, WS_LOOK_SIDE, WS_LOOK_SIDE, &r->encoder, err));
    expose_maps(&r->encoder.graph, r->encoder.height);
    if (r->encoder.graph.out_of_memory)
        return WS_FAIL_MEMORY(err);
    if (r->encoder.graph.output_count > 0)
        return plan_reader(r, like, pool, err);
    ws_look_reader_free(r);
    *reader = NULL;
    return WS_OK;
}

void ws_look_reader_free(ws_look_reader *reader)
{
    if (!reader)
        return;
    ws_session_free(reader->session);
    ws_resampler_free(reader->resampler);
    ws_network_free(&reader->encoder);
    free(reader->row);
    free(reader);
}

/* The mean and the spread. The sums run side by side, so that they vectorise in a fixed order. */
static void measure_channel(const float *values, int count, float measures[2])
{
    float sums[LANES] = {0}, squares[LANES] = {0};
    int i = 0;
    for (; i + LANES <= count; i += LANES)
        for (int lane = 0; lane < LANES; lane++) {
            sums[lane] += values[i + lane];
            squares[lane] += values[i + lane] * values[i + lane];
        }
    for (; i < count; i++) {
        sums[0] += values[i];
        squares[0] += values[i] * values[i];
    }
    for (int lane = 1; lane < LANES; lane++) {
        sums[0] += sums[lane];
        squares[0] += squares[lane];
    }
    measures[0] = sums[0] / (float)count;
    measures[1] = sqrtf(ws_maxf(squares[0] / (float)count - measures[0] * measures[0], 0));
}

/* Each measure goes to a value of its own drawing, with a sign of its own. Every map weighs the same. */
static void fold_map(const ws_look_reader *r, int map, ws_random *random, float *all)
{
    const ws_shape shape = ws_session_output_shape(r->session, map);
    const int cells = shape.dim[2] * shape.dim[3];
    float folded[WS_LOOK_VALUES] = {0}, length = 1e-12F;
    for (int channel = 0; channel < shape.dim[1]; channel++) {
        float measures[2];
        measure_channel(ws_session_output(r->session, map, 0) + channel * cells, cells, measures);
        for (int i = 0; i < 2; i++) {
            const int drawn = ws_random_below(random, 2 * WS_LOOK_VALUES);
            folded[drawn / 2] += drawn % 2 ? measures[i] : -measures[i];
            length += measures[i] * measures[i];
        }
    }
    const float weight = 1 / sqrtf(length * (float)r->encoder.graph.output_count);
    for (int i = 0; i < WS_LOOK_VALUES; i++)
        all[i] += weight * folded[i];
}

/* A network that learns to ignore the soil may not show its colour, so that counts too: red and blue against
 * green, as shares of the brightness. */
static void add_colour(const ws_look_reader *r, float *all)
{
    int red = 0, green = 0, blue = 0;
    for (int y = ROWS_APART / 2; y < r->encoder.height; y += ROWS_APART) {
        ws_resampler_row(r->resampler, y, r->row, 0);
        for (const uint8_t *pixel = r->row; pixel < r->row + RGBX_BYTES * r->encoder.width;
             pixel += RGBX_BYTES) {
            red += pixel[0];
            green += pixel[1];
            blue += pixel[2];
        }
    }
    const float weight = colour_weight / (float)(red + green + blue + 1);
    all[0] += weight * (float)(red - green);
    all[1] += weight * (float)(blue - green);
}

ws_look ws_look_of(ws_look_reader *reader, const ws_frame *frame)
{
    const ws_frame middle = ws_frame_middle(frame, 1);
    ws_resampler_bind(reader->resampler, &middle);
    ws_session_run_pixels(reader->session, ws_resampler_row, reader->resampler);
    float all[WS_LOOK_VALUES] = {0};
    ws_random random = {SEED};
    for (int map = 0; map < reader->encoder.graph.output_count; map++)
        fold_map(reader, map, &random, all);
    add_colour(reader, all);
    ws_look look;
    for (int i = 0; i < WS_LOOK_VALUES; i++)
        look.values[i] = (int8_t)lrint(fmin(fmax(STEPS_IN_ONE * all[i], -INT8_MAX), INT8_MAX));
    return look;
}
