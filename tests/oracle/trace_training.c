/* For test_training.py: trains for ten steps in the working folder, and records all that PyTorch needs to
 * repeat them: before.onnx, after.onnx, and in steps.f32 each step's crops, class areas and loss. */
#include "support/check.h"

#include "data/sampling/augment.h"
#include "graph/onnx.h"
#include "nets/nets.h"
#include "sim/field.h"
#include "train/segment/segment_task.h"
#include "vision/model/model.h"

enum { STEPS = 10, BATCH = 4, SIZE = 64, CELLS = SIZE / WS_CELL_PIXELS };

static ws_corpus corpus;
static ws_task real;
static FILE *trace;
static struct {
    float crops[BATCH][3 * SIZE * SIZE], areas[BATCH][WS_MASK_CLASSES * CELLS * CELLS], loss;
} record;

static void sample(void *context, int image, ws_random *random, float *input)
{
    ws_random same = *random;
    const ws_sample view = ws_sample_random(&corpus, SIZE, image, BATCH, &same);
    ws_sample_render(&view, SIZE, record.crops[image], record.areas[image]);
    real.sample(context, image, random, input);
}

static double loss(void *context, ws_session *session)
{
    record.loss = (float)real.loss(context, session);
    assert_int_equal(fwrite(&record, sizeof record, 1, trace), 1);
    return record.loss;
}

int main(void)
{
    const ws_field_set set = {.seed = 1, .train_images = 4, .width = 160, .height = 120};
    assert_ok(ws_field_write_set("set", &set, NULL, &test_error));
    const ws_corpus_options data = {.data = (const char *[]){"set"}, .count = 1, .working_size = 80};
    assert_ok(ws_corpus_load(&data, NULL, &corpus, &test_error));
    ws_net_options net = ws_net_defaults();
    net.arch = "mobile";
    net.alpha = 0.5;
    ws_graph model;
    assert_ok(ws_net_build(&net, &model, &test_error));
    const ws_model_info info = {.working_size = data.working_size, .size_multiple = 16};
    assert_ok(ws_metadata_write(&model, &info, &test_error));
    assert_ok(ws_onnx_write(&model, "before.onnx", &test_error));

    assert_ok(ws_segment_task_create(
        &(ws_segment_setup){.model = &model, .corpus = &corpus, .batch = BATCH, .crop_size = SIZE}, &real,
        &test_error));
    ws_task traced = real;
    traced.sample = sample;
    traced.loss = loss;
    trace = fopen("steps.f32", "wb");
    assert_non_null(trace);
    ws_history history;
    const ws_schedule schedule = {.steps = STEPS, .rate = 0.001, .weight_decay = 5};
    assert_ok(ws_train(&traced, &schedule, NULL, NULL, &history, &test_error));
    assert_ok(ws_onnx_write(&model, "after.onnx", &test_error));
    ws_segment_task_free(&real);
    ws_graph_free(&model);
    ws_corpus_free(&corpus);
    return fclose(trace);
}
