#include "vision/timing/timing.h"

#include <math.h>

#include "base/num.h"
#include "vision/model/model.h"
#include "vision/weigh/weigh_model.h"

typedef struct timed {
    ws_doser doser;
    const ws_weigh_input *input;
    const ws_given_plants *given;
} timed;

static ws_status take_frame(void *context, ws_error *err)
{
    timed *run = context;
    return ws_doser_take_frame(&run->doser, run->input, run->given, err);
}

ws_status ws_bench_doses(const ws_dose_setup *setup, const ws_weigh_input *input,
                         const ws_given_plants *given, ws_pool *pool, double seconds, ws_bench_result *result,
                         ws_error *err)
{
    timed run = {.input = input, .given = given};
    ws_status status = ws_doser_begin(&run.doser, setup, pool, err);
    if (status == WS_OK)
        status = ws_weigher_check_depth(run.doser.weigher, input->depth, err);
    if (status == WS_OK)
        status = ws_time_step(take_frame, &run, seconds, &result->frame, err);
    result->frame_width = input->colour->width;
    result->frame_height = input->colour->height;
    result->weighed = 0;
    for (int i = 0; i < run.doser.list.count; i++)
        result->weighed += run.doser.list.plants[i].weight.outcome == WS_WEIGHED;
    ws_doser_end(&run.doser);
    return status;
}

ws_status ws_bench_weights(const ws_model *model, const ws_frame *frame, ws_pool *pool, double seconds,
                           ws_bench_result *result, ws_error *err)
{
    enum { PLANTS = 10, HOLE_EVERY = 37 };
    ws_weigh_spec spec;
    WS_TRY(ws_weigh_spec_read(model, &spec, err));
    /* Made-up boxes are to be timed, though they are nothing like the model's cut-outs. */
    WS_SCOPED(ws_graph_free) ws_graph graph = {0};
    WS_SCOPED(ws_model_free_at) ws_model *unguarded = NULL;
    WS_TRY(ws_graph_copy(ws_model_member(model, 0), WS_BORROW_CONSTANTS, &graph, err));
    spec.cutout_px = 0;
    ws_weigh_spec_write(&graph, &spec);
    WS_TRY(ws_model_from_graph(&graph, &unguarded, err));
    WS_SCOPED(ws_depth_free) ws_depth depth = {0};
    WS_TRY(ws_depth_reserve(&depth, frame->width, frame->height, 2, err));
    for (size_t i = 0; i < (size_t)frame->width * (size_t)frame->height; i++)
        depth.values[i] = i % HOLE_EVERY ? (uint16_t)(spec.near_mm / depth.unit_mm) : 0;
    const double focal_px = spec.focal_px > 0 ? spec.focal_px / spec.scale : frame->width;
    const ws_intrinsics lens = {
        .width = frame->width, .height = frame->height, .fx = focal_px, .fy = focal_px};
    const float side =
        fminf((float)(spec.canvas / spec.scale), (float)ws_min(frame->width, frame->height)) / 2;
    ws_plant plants[PLANTS];
    for (int i = 0; i < PLANTS; i++) {
        const float share = (float)(i + 1) / (PLANTS + 1), x = share * ((float)frame->width - side),
                    y = share * ((float)frame->height - side);
        plants[i] = (ws_plant){.box = {x, y, x + side, y + side},
                               .species = ws_model_describe(model)->species[0].name};
    }
    const ws_dose_setup setup = {.models = {unguarded}, .model_count = 1};
    const ws_weigh_input input = {frame, spec.depth ? &depth : NULL, &lens};
    return ws_bench_doses(&setup, &input, &(ws_given_plants){.plants = plants, .count = PLANTS}, pool,
                          seconds, result, err);
}
