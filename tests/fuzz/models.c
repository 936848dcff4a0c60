/* Networks, and what training reads. */
#include <libdeflate.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "data/sampling/soft_labels.h"
#include "fuzz/targets.h"
#include "graph/onnx.h"
#include "nets/safetensors.h"
#include "runtime/session.h"
#include "support/colour_model.h"
#include "support/domes.h"
#include "train/loop/checkpoint.h"
#include "vision/model/model.h"

/* What is larger is checked but not run, which would only be slow. */
enum { MOST_VALUES = 1 << 18, MOST_MACS = 1 << 22, MOST_INPUTS = 8, LARGEST_SIDE = 128, SIDE = 32 };

static bool is_small(const ws_graph *graph)
{
    for (int i = 0; i < graph->tensor_count; i++)
        if (ws_shape_count(&graph->tensors[i].shape) > MOST_VALUES)
            return false;
    for (int i = 0; i < graph->node_count; i++)
        if (ws_node_macs(graph, &graph->nodes[i]) > MOST_MACS)
            return false;
    return true;
}

static ws_status run_graph(const ws_graph *graph, ws_error *err)
{
    if (graph->input_count > MOST_INPUTS)
        return WS_OK;
    ws_shape shapes[MOST_INPUTS];
    for (int i = 0; i < graph->input_count; i++) {
        shapes[i] = graph->tensors[graph->inputs[i]].shape;
        for (int d = 0; d < shapes[i].rank; d++)
            if (shapes[i].dim[d] == WS_NONE)
                shapes[i].dim[d] = d == 0 ? 1 : SIDE;
    }
    ws_graph copy;
    WS_TRY(ws_graph_copy(graph, WS_BORROW_CONSTANTS, &copy, err));
    const ws_status status = ws_graph_infer(&copy, shapes, err);
    const bool runs = status == WS_OK && is_small(&copy);
    ws_graph_free(&copy);
    if (!runs)
        return status;
    ws_session_options options = {.backend = WS_BACKEND_NATIVE};
    ws_session *session = NULL;
    WS_TRY(ws_isa_choose(&options.isa, err));
    WS_TRY(ws_pool_create(1, &options.pool, err));
    const ws_status made = ws_session_create(graph, shapes, &options, &session, err);
    if (made == WS_OK)
        ws_session_run(session);
    ws_session_free(session);
    ws_pool_free(options.pool);
    return made;
}

static ws_status read_graph(fuzz_input input, ws_error *err)
{
    ws_graph graph;
    WS_TRY(ws_onnx_parse(input.bytes, input.size, &graph, err));
    const ws_status status = run_graph(&graph, err);
    ws_graph_free(&graph);
    return status;
}

static dome_view view;

static void render_view(void)
{
    dome_render((dome){0.5, 0.5, 40, 50}, SIDE, 800, &view);
}

static void free_view(void)
{
    dome_view_free(&view);
}

static ws_status segment(const ws_model *model, ws_error *err)
{
    ws_segmenter *segmenter = NULL;
    WS_TRY(ws_segmenter_create(model, &(ws_segment_options){.threads = 1}, &segmenter, err));
    ws_segmentation result;
    const ws_status status = ws_segment_frame(segmenter, &view.colour.frame, &result, err);
    for (int i = 0; status == WS_OK && i < SIDE * SIDE; i++)
        REQUIRE(result.classes[i] < WS_CLASS_COUNT || result.classes[i] == WS_CLASS_UNSURE);
    ws_segmenter_free(segmenter);
    return status;
}

static ws_status detect(const ws_model *model, ws_error *err)
{
    ws_detector *detector = NULL;
    WS_TRY(ws_detector_create(model, &(ws_detect_options){.threads = 1}, &detector, err));
    ws_detections found;
    const ws_status status = ws_detect_frame(detector, &view.colour.frame, &found, err);
    for (int i = 0; status == WS_OK && i < found.count; i++) {
        const ws_detection *plant = &found.plants[i];
        REQUIRE(plant->species >= 0 && plant->species < ws_model_describe(model)->species_count);
        REQUIRE(plant->box.left >= 0 && plant->box.top >= 0 && plant->box.right <= SIDE &&
                plant->box.bottom <= SIDE);
    }
    ws_detector_free(detector);
    return status;
}

static ws_status weigh(const ws_model *model, ws_error *err)
{
    ws_weigher *weigher = NULL;
    WS_TRY(ws_weigher_create(&model, 1, &(ws_weigh_options){.threads = 1, .views = 1}, &weigher, err));
    const ws_weigh_target target = {view.box, ws_model_describe(model)->species[0].name};
    ws_weight weight;
    const ws_status status = ws_weigh_plants(weigher, &view.input, &target, 1, &weight, err);
    REQUIRE(status != WS_OK || (isfinite(weight.grams) && weight.grams >= 0));
    ws_weigher_free(weigher);
    return status;
}

static ws_status read_model(fuzz_input input, ws_error *err)
{
    static ws_status (*const uses[])(const ws_model *, ws_error *) = {
        [WS_TASK_SEGMENT] = segment, [WS_TASK_DETECT] = detect, [WS_TASK_WEIGH] = weigh};
    ws_model *model = NULL;
    WS_TRY(ws_model_parse(input.bytes, input.size, &model, err));
    const ws_model_info *info = ws_model_describe(model);
    const bool small = info->working_size <= LARGEST_SIDE && info->fit_width <= LARGEST_SIDE &&
                       info->fit_height <= LARGEST_SIDE;
    const ws_status status = small ? uses[info->task](model, err) : WS_OK;
    ws_model_free(model);
    return status;
}

static ws_status read_manifest(fuzz_input input, ws_error *err)
{
    (void)input;
    ws_manifest manifest;
    WS_TRY(ws_manifest_read(".", &manifest, err));
    REQUIRE(manifest.members >= 0 && manifest.members <= WS_MAX_MEMBERS);
    json_decref(manifest.recipe);
    return WS_OK;
}

static ws_status read_checkpoint(fuzz_input input, ws_error *err)
{
    uint8_t state[16];
    bool found = false;
    WS_TRY(ws_checkpoint_read(input.path, 1, state, sizeof state, &found, err));
    REQUIRE(found && memcmp(state, input.bytes + input.size - sizeof state, sizeof state) == 0);
    return WS_OK;
}

static ws_status read_safetensors(fuzz_input input, ws_error *err)
{
    ws_safetensors *file = NULL;
    WS_TRY(ws_safetensors_open(input.path, &file, err));
    ws_shape shape;
    float *values = malloc(input.size); /* a tensor cannot be larger than its file */
    ws_status status = ws_safetensors_shape(file, "w", &shape, err);
    if (status == WS_OK)
        status = ws_safetensors_read(file, "w", &shape, values, err);
    free(values);
    ws_safetensors_close(file);
    return status;
}

static void write_picture(void)
{
    colour_picture_write("a.png", SIDE, SIDE);
}

static ws_status read_soft_labels(fuzz_input input, ws_error *err)
{
    enum { CHECKSUM_AT = 20, SUMMED_FROM = 24 };
    if (input.size >= SUMMED_FROM) {
        const uint32_t sum = libdeflate_crc32(0, input.bytes + SUMMED_FROM, input.size - SUMMED_FROM);
        memcpy(input.bytes + CHECKSUM_AT, &sum, sizeof sum);
    }
    WS_TRY(ws_file_write("0000000000000001.soft", input.bytes, input.size, WS_FILE_REMAKEABLE, err));
    ws_picture picture = {0};
    const ws_status status =
        ws_soft_read(".", &(ws_soft_frame){"a.png", .key = 1, .stamp = 1}, SIDE, 0, &picture, err);
    ws_image_free(&picture.image);
    return status;
}

const fuzz_target fuzz_models[] = {{"onnx", .run = read_graph},
                                   {"model", read_model, .begin = render_view, .end = free_view},
                                   {"ensemble", read_manifest, .path = "ensemble.json"},
                                   {"checkpoint", read_checkpoint, .path = "model.checkpoint"},
                                   {"safetensors", read_safetensors, .path = "model.safetensors"},
                                   {"soft", read_soft_labels, .begin = write_picture},
                                   {0}};
