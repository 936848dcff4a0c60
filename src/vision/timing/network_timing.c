#include "vision/timing/timing.h"

#include "base/num.h"
#include "base/random.h"
#include "vision/detect/detector.h"
#include "vision/model/model.h"
#include "vision/model/network.h"
#include "vision/model/tiler.h"
#include "vision/segment/pipeline.h"
#include "vision/segment/segmenter.h"

typedef struct bench {
    ws_bench_options options;
    ws_session_options running;
    ws_image picture;
    ws_session *session;
    ws_segmenter *segmenter;
    ws_detector *detector;
} bench;

/* Noise, so that no shortcut for flat pictures can flatter the time. */
static ws_status make_picture(ws_image *picture, ws_pixel_format format, int width, int height, ws_error *err)
{
    WS_TRY(ws_image_reserve(picture, format, width, height, err));
    ws_random random = {0};
    const size_t bytes = ws_frame_packed_bytes(format, width, height);
    for (size_t i = 0; i < bytes; i++)
        picture->pixels[i] = (uint8_t)ws_random_bits(&random);
    return WS_OK;
}

static ws_status run_network(void *context, ws_error *err)
{
    const bench *b = context;
    (void)err;
    const ws_frame *frame = &b->picture.frame;
    ws_rgbx_rows rows = {frame->planes[0], frame->strides[0], frame->strides[0]};
    if (b->running.pixels)
        ws_session_run_pixels(b->session, ws_rgbx_rows_copy, &rows);
    else
        ws_session_run(b->session);
    return WS_OK;
}

static ws_status time_network(bench *b, const ws_network *network, ws_timing *timing, ws_error *err)
{
    const ws_graph *graph = &network->graph;
    b->running.pixels = ws_network_takes_pixels(graph) && graph->tensors[graph->inputs[0]].shape.dim[0] == 1;
    if (b->running.pixels)
        WS_TRY(make_picture(&b->picture, WS_PIXEL_RGBX, network->width, network->height, err));
    WS_TRY(ws_session_create(graph, NULL, &b->running, &b->session, err));
    const ws_status status = ws_time_step(run_network, b, b->options.seconds, timing, err);
    ws_session_free(b->session);
    return status;
}

static ws_status run_frame(void *context, ws_error *err)
{
    const bench *b = context;
    return b->detector ? ws_detect_frame(b->detector, &b->picture.frame, &(ws_detections){0}, err)
                       : ws_segment_frame(b->segmenter, &b->picture.frame, &(ws_segmentation){0}, err);
}

static ws_status time_model(bench *b, const ws_model *model, ws_bench_result *result, ws_error *err)
{
    result->task = ws_model_describe(model)->task;
    if (result->task == WS_TASK_WEIGH)
        return ws_bench_weights(model, &b->picture.frame, b->running.pool, b->options.seconds, result, err);
    ws_layout layout;
    WS_TRY(ws_layout_choose(ws_model_describe(model), result->frame_width, result->frame_height, 0, &layout,
                            err));
    result->frame_network_width = layout.x.padded;
    result->frame_network_height = layout.y.padded;
    const ws_detector_setup detecting = {.pool = b->running.pool, .backend = b->running.backend};
    const ws_segmenter_setup segmenting = {.pool = b->running.pool, .backend = b->running.backend};
    WS_TRY(result->task == WS_TASK_DETECT ? ws_detector_create_on(model, &detecting, &b->detector, err)
                                          : ws_segmenter_create_on(model, &segmenting, &b->segmenter, err));
    const ws_status status = ws_time_step(run_frame, b, b->options.seconds, &result->frame, err);
    ws_detector_free(b->detector);
    ws_segmenter_free(b->segmenter);
    return status;
}

static ws_status time_frame(bench *b, const ws_graph *graph, const ws_network *network,
                            ws_bench_result *result, ws_error *err)
{
    /* The size that happened to fit may hide a coarser multiple, which the padded size itself reveals. */
    const int common_bits = network->width | network->height | 32;
    const ws_model_info assumed = {.working_size = ws_max(16, ws_min(network->width, network->height)),
                                   .size_multiple =
                                       ws_max(network->size_multiple, common_bits & -common_bits)};
    WS_SCOPED(ws_graph_free) ws_graph marked = {0};
    WS_TRY(ws_graph_copy(graph, WS_BORROW_CONSTANTS, &marked, err));
    if (!ws_metadata_present(graph))
        WS_TRY(ws_metadata_write(&marked, &assumed, err));
    WS_SCOPED(ws_model_free_at) ws_model *model = NULL;
    WS_TRY(ws_model_from_graph(&marked, &model, err));
    return time_model(b, model, result, err);
}

static ws_status time_both(bench *b, const ws_graph *graph, const ws_network *network,
                           ws_bench_result *result, ws_error *no_frame, ws_error *err)
{
    WS_TRY(ws_isa_choose(&b->running.isa, err));
    WS_TRY(ws_pool_create(b->options.threads, &b->running.pool, err));
    *result = (ws_bench_result){.width = network->width,
                                .height = network->height,
                                .frame_width = b->options.frame_width ? b->options.frame_width : 640,
                                .frame_height = b->options.frame_height ? b->options.frame_height : 480,
                                .threads = ws_pool_threads(b->running.pool),
                                .macs = network->macs,
                                .isa = ws_isa_name(b->running.isa),
                                .precision = network->precision};
    WS_TRY(time_network(b, network, &result->network, err));
    WS_TRY(make_picture(&b->picture, WS_PIXEL_YUV420, result->frame_width, result->frame_height, err));
    time_frame(b, graph, network, result, no_frame);
    return WS_OK;
}

ws_status ws_bench_graph(const ws_graph *graph, const ws_bench_options *options, ws_backend backend,
                         ws_bench_result *result, ws_error *no_frame, ws_error *err)
{
    bench b = {.options = options ? *options : (ws_bench_options){0}, .running.backend = backend};
    if (!(b.options.seconds > 0))
        b.options.seconds = 1;
    if (b.options.width != 0 || b.options.height != 0)
        WS_TRY(ws_size_check(b.options.width, b.options.height, err));
    ws_network network;
    WS_TRY(ws_network_create(graph, b.options.width, b.options.height, &network, err));
    const ws_status status = time_both(&b, graph, &network, result, no_frame, err);
    ws_image_free(&b.picture);
    ws_pool_free(b.running.pool);
    ws_network_free(&network);
    return status;
}

ws_status ws_bench(const ws_model *model, const ws_bench_options *options, ws_bench_result *result,
                   ws_error *err)
{
    if (ws_model_member_count(model) > 1)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "an ensemble cannot be timed; time one of its members");
    ws_error no_frame = {0};
    WS_TRY(ws_bench_graph(ws_model_member(model, 0), options, WS_BACKEND_AUTO, result, &no_frame, err));
    return result->frame.runs > 0 ? WS_OK : WS_FAIL(err, no_frame.status, "%s", no_frame.message);
}
