#include "train/segment/segment_task.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "data/sampling/variety.h"
#include "eval/evaluate.h"
#include "train/losses/segment_loss.h"
#include "train/losses/small_plants.h"
#include "train/segment/head_thresholds.h"
#include "vision/model/crop_heads.h"
#include "vision/model/network.h"

/* Plants are the smaller part of a field and weeds the rarest, but a weight much above the crop's would teach
 * the network to call crop weed. */
static const float class_weights[WS_CLASS_COUNT] = {1, 1.5F, 2};

#define OTHER_HEAD_CHANCE 0.6F

/* The heads that learn from a sample, besides the one for any crop. */
typedef struct sample_heads {
    int own, other;
} sample_heads;

typedef struct segment_task {
    ws_segment_setup setup;
    ws_graph view;
    int cells;              /* of a crop */
    float *areas, *scratch; /* [batch, WS_CLASS_COUNT, cells] */
    ws_loss_image *images;
    sample_heads *heads;     /* one per image */
    ws_picture_list *slices; /* one per data set */
    ws_stream *stream;
    int stream_samples; /* the first of a batch */
    ws_region memory;
} segment_task;

int ws_usual_crop_size(const ws_model_info *info)
{
    return ws_div_up(ws_min(info->working_size * 2 / 3, WS_MAX_CROP), info->size_multiple) *
           info->size_multiple;
}

static float *areas_of(const segment_task *own, int image)
{
    return own->areas + (size_t)image * WS_CLASS_COUNT * (size_t)own->cells;
}

/* A cell is on a border if no class has three quarters of its labels. Anything stricter would leave nothing
 * of a small weed. */
static void unlabel_borders(float *areas, int cells)
{
    for (float *cell = areas; cell < areas + cells; cell++) {
        const float soil = cell[0], crop = cell[cells], weed = cell[2 * cells];
        if (fmaxf(soil, fmaxf(crop, weed)) < 0.75F * (soil + crop + weed))
            cell[0] = cell[cells] = cell[2 * cells] = 0;
    }
}

static ws_status prepare(void *context, int step, ws_error *err)
{
    const segment_task *own = context;
    const ws_segment_setup *setup = &own->setup;
    /* A frame then gives two crops on average, which halves the decoding. */
    if (own->stream)
        WS_TRY(ws_stream_seek(own->stream, (int64_t)step * own->stream_samples / 2, setup->pool, err));
    return ws_corpus_seek(setup->corpus, (int64_t)step * (setup->batch - own->stream_samples), setup->pool,
                          err);
}

/* Under one crop's head, other crops are still crop: the name that a user gives may be wrong. */
static sample_heads choose_heads(const segment_task *own, int source, ws_random *random)
{
    const ws_graph *model = own->setup.model;
    const int count = own->view.output_count - 1;
    sample_heads heads = {WS_ANY_CROP, WS_ANY_CROP};
    if (count > 0 && source != WS_NONE)
        heads.own = ws_head_of_set(model, &own->setup.corpus->sets[source]);
    if (count > 0 && ws_random_chance(random, OTHER_HEAD_CHANCE))
        heads.other = 1 + ws_random_below(random, count);
    return heads;
}

static void sample(void *context, int image, ws_random *random, float *input)
{
    const segment_task *own = context;
    const int size = own->setup.crop_size, streamed = own->stream_samples;
    int source = WS_NONE;
    const ws_sample view = image < streamed ? ws_stream_sample(own->stream, size, random)
                                            : ws_sample_varied(own->setup.corpus, size, image - streamed,
                                                               own->setup.batch - streamed, random, &source);
    own->heads[image] = choose_heads(own, source, random);
    ws_sample_render(&view, own->setup.crop_size, input, areas_of(own, image));
    /* In soft labels a mixed cell is doubt, which the student is to learn. */
    if (own->setup.skip_borders && image >= streamed)
        unlabel_borders(areas_of(own, image), own->cells);
    if (own->setup.small_plants > 1)
        ws_stress_small_plants(areas_of(own, image), size / WS_CELL_PIXELS, own->setup.small_plants,
                               own->scratch + (size_t)image * WS_CLASS_COUNT * (size_t)own->cells);
}

static bool learns_from(const segment_task *own, int head, int image)
{
    return head == WS_ANY_CROP || head == own->heads[image].own || head == own->heads[image].other;
}

/* It counts by the share of the batch that the head learns from. */
static double head_loss(const segment_task *own, ws_session *session, int head)
{
    const size_t values = WS_CLASS_COUNT * (size_t)own->cells;
    int count = 0;
    for (int i = 0; i < own->setup.batch; i++)
        if (learns_from(own, head, i))
            own->images[count++] = ws_loss_image_of(session, head, i, areas_of(own, i));
        else
            memset(ws_session_output_gradient(session, head, i), 0, values * sizeof(float));
    const double loss = ws_segmentation_loss(own->images, count, own->cells, class_weights, own->setup.pool);
    const float share = (float)count / (float)own->setup.batch;
    for (int i = 0; share < 1 && i < count; i++)
        for (size_t j = 0; j < values; j++)
            own->images[i].gradient[j] *= share;
    return share * loss;
}

static double loss(void *context, ws_session *session)
{
    const segment_task *own = context;
    double sum = 0;
    for (int head = 0; head < own->view.output_count; head++)
        sum += head_loss(own, session, head);
    return sum;
}

static ws_status score(void *context, double *miou, ws_error *err)
{
    const segment_task *own = context;
    return ws_mean_miou(own->setup.model, own->slices, own->setup.corpus->count, own->setup.pool, miou, err);
}

static ws_status check_shapes(const ws_segment_setup *setup, ws_error *err)
{
    ws_network network;
    WS_TRY(ws_network_create(setup->model, setup->crop_size, setup->crop_size, &network, err));
    const ws_shape output = network.graph.tensors[network.graph.outputs[0]].shape;
    const int multiple = network.size_multiple;
    ws_network_free(&network);
    if (setup->crop_size % multiple != 0 || setup->crop_size > WS_MAX_CROP)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the crop size must be a multiple of %d, up to %d", multiple,
                       WS_MAX_CROP);
    if (output.dim[2] * WS_CELL_PIXELS != setup->crop_size || output.dim[3] != output.dim[2])
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "only a model whose output is a quarter of its input can be trained");
    return WS_OK;
}

ws_status ws_segment_task_create(const ws_segment_setup *setup, ws_task *task, ws_error *err)
{
    segment_task *own = calloc(1, sizeof *own);
    const ws_corpus *corpus = setup->corpus;
    *task = (ws_task){.context = own,
                      .input = {4, {setup->batch, 3, setup->crop_size, setup->crop_size}},
                      .fingerprint = libdeflate_crc32(corpus->checksum + setup->skip_borders,
                                                      &setup->small_plants, sizeof setup->small_plants),
                      .prepare = prepare,
                      .sample = sample,
                      .loss = loss};
    if (!own)
        return WS_FAIL_MEMORY(err);
    WS_TRY(check_shapes(setup, err));
    own->setup = *setup;
    own->cells = setup->crop_size * setup->crop_size / (WS_CELL_PIXELS * WS_CELL_PIXELS);
    own->areas = ws_region_alloc(&own->memory, (size_t)setup->batch * WS_CLASS_COUNT,
                                 (size_t)own->cells * sizeof(float));
    own->scratch = ws_region_alloc(&own->memory, (size_t)setup->batch * WS_CLASS_COUNT,
                                   (size_t)own->cells * sizeof(float));
    own->images = ws_region_alloc(&own->memory, (size_t)setup->batch, sizeof *own->images);
    own->heads = ws_region_alloc(&own->memory, (size_t)setup->batch, sizeof *own->heads);
    own->slices = ws_region_alloc(&own->memory, (size_t)corpus->count, sizeof *own->slices);
    if (!own->areas || !own->scratch || !own->images || !own->heads || !own->slices)
        return WS_FAIL_MEMORY(err);
    double scored_pixels = 0;
    for (int i = 0; i < corpus->count; i++) {
        own->slices[i] = corpus->sets[i].aside;
        for (int j = 0; j < own->slices[i].count; j++) {
            const ws_picture *picture = own->slices[i].pictures[j];
            scored_pixels += (double)picture->image.frame.width * picture->image.frame.height /
                             (picture->detail * picture->detail);
        }
    }
    task->score = scored_pixels > 0 ? score : NULL;
    /* A step goes over its pixels three times: forward, and twice back. */
    task->score_steps = (int)ceil(scored_pixels / (3.0 * setup->batch * setup->crop_size * setup->crop_size));
    task->areas = ws_crop_head_count(setup->model) == 0 ? own->areas : NULL;
    task->class_weights = class_weights;
    task->graph = &own->view;
    return ws_training_view(setup->model, &own->view, err);
}

void ws_segment_task_add_stream(ws_task *task, ws_stream *stream, int samples)
{
    segment_task *own = task->context;
    own->stream = stream;
    own->stream_samples = samples;
    const uint32_t settings[] = {ws_stream_checksum(stream), (uint32_t)samples};
    task->fingerprint = libdeflate_crc32(task->fingerprint, settings, sizeof settings);
}

void ws_segment_task_free(ws_task *task)
{
    segment_task *own = task->context;
    if (own) {
        ws_graph_free(&own->view);
        ws_region_free(&own->memory);
    }
    free(own);
    *task = (ws_task){0};
}
