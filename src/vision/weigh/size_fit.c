#include "vision/weigh/size_fit.h"

#include "base/num.h"

enum { STEPS_PER_BIN = 4, HEIGHT_BINS = (INT16_MAX + 1) / STEPS_PER_BIN };

static bool is_leaf(const ws_weigh_spec *spec, const ws_patch_pixel *pixel)
{
    return !ws_patch_is_black(pixel) &&
           (ws_patch_is_green(pixel) || spec->fit.leaf_colours[ws_patch_colour(pixel)] == '1');
}

/* The leaves at a box's rim are the likeliest to be a neighbour's. */
static double own_share(const ws_weigh_spec *spec, ws_box box, int x, int y)
{
    const double across = (x + 0.5 - box.left) / (box.right - box.left);
    const double down = (y + 0.5 - box.top) / (box.bottom - box.top);
    return spec->boxes > 0 ? 4 * (1 - fabs(2 * across - 1)) * (1 - fabs(2 * down - 1)) : 1;
}

ws_plant_size ws_plant_size_of(const ws_weigh_spec *spec, const ws_patch *patch)
{
    float area_by_height[HEIGHT_BINS] = {0};
    double area = 0, volume = 0;
    const ws_patch_pixel *pixel = patch->pixels;
    for (int y = 0; y < patch->height; y++)
        for (int x = 0; x < patch->width; x++, pixel++) {
            if (!ws_box_holds(patch->box, x, y) || !is_leaf(spec, pixel))
                continue;
            const int steps = spec->depth ? ws_max(pixel->height, 0) : 0;
            const double height_mm = (double)steps / WS_HEIGHT_STEPS_PER_MM;
            const double side = spec->depth ? (patch->ground_mm - height_mm) / spec->focal_px : 1;
            const double own = side * side * patch->pixel_area * own_share(spec, patch->box, x, y);
            area += own;
            volume += own * (height_mm + 1); /* a leaf that lies on the ground has a weight too */
            area_by_height[steps / STEPS_PER_BIN] += (float)own;
        }
    if (!(area > 0))
        return (ws_plant_size){0};
    int bin = 0;
    for (double below = area_by_height[0]; below < area / 2 && bin + 1 < HEIGHT_BINS;)
        below += area_by_height[++bin];
    const double median_mm = (double)bin * STEPS_PER_BIN / WS_HEIGHT_STEPS_PER_MM;
    return (ws_plant_size){{log(area), log(volume), log(median_mm + 1)}, true};
}

double ws_size_fit_grams(const ws_weigh_spec *spec, const ws_plant_size *size, int head)
{
    const int count = ws_size_count(spec);
    double sum = spec->fit.offsets[head];
    for (int i = 0; i < count; i++)
        sum += spec->fit.powers[head * count + i] * size->logs[i];
    return exp(sum);
}

ws_status ws_size_fit_write(ws_graph *graph, const ws_weigh_spec *spec, ws_error *err)
{
    const int count = ws_size_count(spec);
    const int inputs[] = {
        ws_graph_add_input(graph, "log_sizes", WS_F32, (ws_shape){4, {WS_NONE, count, 1, 1}}),
        ws_graph_add_constant(graph, "powers", WS_F32, (ws_shape){4, {spec->heads, count, 1, 1}},
                              spec->fit.powers),
        ws_graph_add_constant(graph, "offsets", WS_F32, (ws_shape){1, {spec->heads}}, spec->fit.offsets)};
    const ws_attrs layer = {.window = {.kernel = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}, .groups = 1}};
    ws_graph_add_output(graph,
                        ws_graph_add_op(graph, "log_grams", WS_OP_CONV, &layer, inputs, WS_COUNT(inputs)));
    return graph->out_of_memory ? WS_FAIL_MEMORY(err) : WS_OK;
}
