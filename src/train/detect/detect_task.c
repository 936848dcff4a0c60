#include "train/detect/detect_task.h"

#include <libdeflate.h>

#include "eval/detect_eval.h"
#include "train/losses/detect_loss.h"
#include "train/losses/segment_loss.h"

_Static_assert(WS_HEAD_STRIDE == 2 * WS_CELL_PIXELS, "a head's cell is 2x2 of a sample's");

/* Outlines say much more than boxes about which leaves are a weed's. Here they only shape the features, so
 * weeds can weigh more than they may in a mask that is acted on. */
static const float cover_weights[WS_CLASS_COUNT] = {1, 1.5F, 4};

typedef struct image {
    ws_detect_image_loss loss;
    float *areas;
    double result; /* of the last pass over the batch */
} image;

typedef struct detect_task {
    ws_detect_setup setup;
    image *images;
    ws_loss_image *covers; /* NULL without that output */
    int cells;             /* along a sample's side */
    float scale;           /* of the present batch's loss */
    ws_picture_list *slices;
} detect_task;

/* In place: each value is written at or before the first that it is made of. */
static void halve_areas(float *areas, int cells)
{
    float *to = areas;
    for (ptrdiff_t row = 0; row < (ptrdiff_t)WS_CLASS_COUNT * cells; row++) {
        const float *upper = areas + row * 4 * cells, *lower = upper + (ptrdiff_t)2 * cells;
        for (int x = 0; x < 2 * cells; x += 2)
            *to++ = (upper[x] + upper[x + 1] + lower[x] + lower[x + 1]) / 4;
    }
}

static ws_status prepare(void *context, int step, ws_error *err)
{
    const ws_detect_setup *setup = &((const detect_task *)context)->setup;
    WS_TRY(ws_corpus_seek(setup->corpus, (int64_t)step * setup->batch, setup->pool, err));
    ws_plant_corpus_follow(setup->plants);
    return WS_OK;
}

static void sample(void *context, int index, ws_random *random, float *input)
{
    const detect_task *own = context;
    const ws_detect_setup *setup = &own->setup;
    image *it = &own->images[index];
    const ws_sample view = ws_plant_sample(setup->plants, &setup->changes, setup->crop_size, index,
                                           setup->batch, random, &it->loss.targets);
    ws_sample_render(&view, setup->crop_size, input, it->areas);
    if (it->areas)
        halve_areas(it->areas, own->cells);
}

static void match_image(void *context, int index, int worker)
{
    (void)worker;
    const detect_task *own = context;
    image *it = &own->images[index];
    it->result = (own->setup.heads->kind == WS_HEAD_CELLS ? ws_cells_match : ws_anchors_match)(&it->loss);
}

static void lose_image(void *context, int index, int worker)
{
    (void)worker;
    const detect_task *own = context;
    image *it = &own->images[index];
    it->result =
        (own->setup.heads->kind == WS_HEAD_CELLS ? ws_cells_loss : ws_anchors_loss)(&it->loss, own->scale);
    const float weight = (float)own->setup.cover_weight;
    for (int i = 0; own->covers && i < WS_CLASS_COUNT * own->cells * own->cells; i++)
        own->covers[index].gradient[i] *= weight;
}

static double sum_over_batch(detect_task *own, ws_task_fn *pass)
{
    ws_pool_run(own->setup.pool, own->setup.batch, pass, own);
    double sum = 0;
    for (int i = 0; i < own->setup.batch; i++)
        sum += own->images[i].result;
    return sum;
}

static double loss(void *context, ws_session *session)
{
    detect_task *own = context;
    const ws_detect_setup *setup = &own->setup;
    for (int i = 0; i < setup->batch; i++) {
        for (int output = 0; output < WS_HEAD_OUTPUTS; output++) {
            own->images[i].loss.outputs[output] = ws_session_output(session, output, i);
            own->images[i].loss.gradients[output] = ws_session_output_gradient(session, output, i);
        }
        if (own->covers)
            own->covers[i] = ws_loss_image_of(session, WS_OUT_COVER, i, own->images[i].areas);
    }
    const double cover = own->covers
                             ? ws_segmentation_loss(own->covers, setup->batch, own->cells * own->cells,
                                                    cover_weights, setup->pool)
                             : 0;
    /* A batch of bare soil must not take a huge step. */
    own->scale = (float)(1 / (sum_over_batch(own, match_image) + setup->batch));
    return sum_over_batch(own, lose_image) + setup->cover_weight * cover;
}

static ws_status score(void *context, double *map, ws_error *err)
{
    const detect_task *own = context;
    ws_detect_summary summary;
    WS_TRY(ws_detect_summarise(own->setup.model, own->setup.plants->corpus, own->slices, own->setup.pool,
                               &summary, err));
    *map = summary.map50_95;
    return WS_OK;
}

ws_picture_list *ws_aside_lists(const ws_corpus *corpus, ws_region *memory)
{
    ws_picture_list *lists = ws_region_alloc(memory, (size_t)corpus->count, sizeof *lists);
    for (int i = 0; lists && i < corpus->count; i++)
        lists[i] = corpus->sets[i].aside;
    return lists;
}

static bool allocate_image(const detect_task *own, image *it, ws_region *memory)
{
    const ws_detect_setup *setup = &own->setup;
    const int size = setup->crop_size;
    it->loss = (ws_detect_image_loss){
        .heads = setup->heads,
        .species = setup->plants->info->species_count,
        .size = size,
        .stem_weight = (float)setup->stem_weight,
        .targets.items =
            ws_region_alloc(memory, (size_t)ws_box_targets_capacity(setup->plants), sizeof(ws_box_target)),
        .matches = ws_region_alloc(memory, (size_t)ws_heads_capacity(setup->heads, size, size),
                                   sizeof(ws_target_match))};
    if (own->covers)
        it->areas = ws_region_alloc(memory, (size_t)own->cells * (size_t)own->cells,
                                    sizeof(float[4][WS_CLASS_COUNT]));
    return it->loss.targets.items && it->loss.matches && (it->areas || !own->covers);
}

/* Of the pictures set aside, at the working size; 0 if they show no plant. */
static double scored_pixels(const ws_corpus *corpus)
{
    double pixels = 0;
    bool any_plant = false;
    for (const ws_corpus_set *set = corpus->sets; set < corpus->sets + corpus->count; set++)
        for (int i = 0; i < set->aside.count; i++) {
            const ws_picture *picture = set->aside.pictures[i];
            const ws_annotated_image *labels = &set->annotations.images[picture - set->pictures];
            pixels += (double)picture->image.frame.width * picture->image.frame.height /
                      (picture->detail * picture->detail);
            for (int j = 0; j < labels->count; j++)
                any_plant |= !labels->plants[j].crowd;
        }
    return any_plant ? pixels : 0;
}

ws_status ws_detect_task_create(const ws_detect_setup *setup, ws_region *memory, ws_task *task, ws_error *err)
{
    detect_task *own = ws_region_alloc(memory, 1, sizeof *own);
    if (!own)
        return WS_FAIL_MEMORY(err);
    const bool covers = setup->graph->output_count > WS_OUT_COVER;
    *own = (detect_task){
        .setup = *setup,
        .images = ws_region_alloc(memory, (size_t)setup->batch, sizeof(image)),
        .covers = covers ? ws_region_alloc(memory, (size_t)setup->batch, sizeof(ws_loss_image)) : NULL,
        .cells = setup->crop_size / WS_HEAD_STRIDE,
        .slices = ws_aside_lists(setup->plants->corpus, memory)};
    bool room = own->images && own->slices && (own->covers || !covers);
    for (int i = 0; room && i < setup->batch; i++)
        room = allocate_image(own, &own->images[i], memory);
    const double settings[] = {setup->changes.mosaic_percent, setup->changes.turn_percent,
                               setup->changes.pasted, setup->cover_weight, setup->stem_weight};
    const double pixels = scored_pixels(setup->plants->corpus);
    *task = (ws_task){.context = own,
                      .graph = setup->graph,
                      .input = {4, {setup->batch, 3, setup->crop_size, setup->crop_size}},
                      .fingerprint = libdeflate_crc32(setup->plants->checksum, settings, sizeof settings),
                      .prepare = prepare,
                      .sample = sample,
                      .loss = loss,
                      .score = pixels > 0 ? score : NULL,
                      /* A step goes over its pixels three times: forward, and twice back. */
                      .score_steps =
                          (int)ceil(pixels / (3.0 * setup->batch * setup->crop_size * setup->crop_size))};
    return room ? WS_OK : WS_FAIL_MEMORY(err);
}
