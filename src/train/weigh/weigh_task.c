#include "train/weigh/weigh_task.h"

#include <libdeflate.h>
#include <string.h>

#include "base/num.h"
#include "data/sampling/weigh_augment.h"

/* Below this log ratio the relative loss is quadratic. */
static const double SMOOTHING = 0.03;
static const double COVER_DOUBT = 8;
static const float TRANSPLANTED_SHARE = 0.8F;

typedef struct weigh_task {
    ws_weigh_setup setup;
    ws_graph view;
    int cells;
    double typical_g;
    float *areas;               /* [batch, cells] */
    const ws_specimen **drawn;  /* [batch] */
    uint8_t **masks;            /* by plant; NULL for one that stays on its ground */
    ws_patch_pixel *transplant; /* [batch, most_pixels] */
    size_t most_pixels;
    ws_region memory;
} weigh_task;

double ws_weigh_loss_of(ws_weigh_loss loss, double grams, double true_grams, double typical_g, double *slope)
{
    /* The floor keeps the logarithm finite if every cell has died. */
    const double floored = grams + 1e-4 * true_grams;
    const double ratio = log(floored / true_grams), size = hypot(ratio, SMOOTHING);
    const double error = (grams - true_grams) / typical_g;
    const double relative = loss != WS_LOSS_MSE, squared = loss == WS_LOSS_RELATIVE ? 0 : 2;
    *slope = relative * ratio / size / floored + squared * 2 * error / typical_g;
    return relative * (size - SMOOTHING) + squared * error * error;
}

/* Each place in the batch draws from its own range of weights. All batches are then alike, and so batch norm,
 * whose statistics would otherwise swing with the plants' sizes, adds little noise to the estimates. */
static void sample(void *context, int image, ws_random *random, float *input)
{
    const weigh_task *own = context;
    const ws_weigh_setup *setup = &own->setup;
    const int index =
        (int)(((int64_t)image * setup->count + ws_random_below(random, setup->count)) / setup->batch);
    const int other = ws_random_below(random, setup->count);
    ws_patch patch = setup->plants[index]->patch;
    const ws_view view = ws_view_random(setup->spec, &patch, setup->augment, random);
    if (own->masks[index] && own->masks[other] && ws_random_uniform(random, 0, 1) < TRANSPLANTED_SHARE)
        patch = ws_canopy_transplant(&patch, own->masks[index], &setup->plants[other]->patch,
                                     own->masks[other], own->transplant + (size_t)image * own->most_pixels);
    ws_view_render(setup->spec, &patch, &view, setup->spec->canvas, input,
                   own->areas + (size_t)image * (size_t)own->cells);
    own->drawn[image] = setup->plants[index];
}

/* Also writes the gradient of that plane. */
static double loss_of_head(const weigh_task *own, ws_session *session, int image, int head)
{
    const ws_weigh_setup *setup = &own->setup;
    const ws_specimen *plant = own->drawn[image];
    const size_t cells = (size_t)own->cells, first = (size_t)head * cells;
    float *gradient = ws_session_output_gradient(session, 0, image) + first;
    const double grams = ws_mass_sum(setup->spec, ws_session_output(session, 0, image) + first,
                                     own->areas + (size_t)image * cells, own->cells, gradient);
    /* What other plants hide can only be guessed, and such errors would drown those that can be mended. */
    const double share = 1 / (1 + COVER_DOUBT * fmax(plant->covered, 0)) / setup->batch;
    double slope = 0;
    const double loss = ws_weigh_loss_of(setup->loss, grams, plant->grams, own->typical_g, &slope);
    for (size_t i = 0; i < cells; i++)
        gradient[i] *= (float)(share * slope);
    return share * loss;
}

static double loss(void *context, ws_session *session)
{
    const weigh_task *own = context;
    const ws_weigh_spec *spec = own->setup.spec;
    double sum = 0;
    for (int image = 0; image < own->setup.batch; image++) {
        memset(ws_session_output_gradient(session, 0, image), 0,
               (size_t)spec->heads * (size_t)own->cells * sizeof(float));
        sum += loss_of_head(own, session, image, own->drawn[image]->patch.head);
        if (spec->unnamed_head)
            sum += loss_of_head(own, session, image, spec->heads - 1);
    }
    return sum;
}

static ws_status study_plants(weigh_task *own, uint32_t *fingerprint, ws_error *err)
{
    const ws_weigh_setup *setup = &own->setup;
    const uint32_t settings[] = {setup->augment, setup->loss};
    *fingerprint = libdeflate_crc32(0, settings, sizeof settings);
    double squares = 0;
    for (int i = 0; i < setup->count; i++) {
        const ws_specimen *plant = setup->plants[i];
        const size_t pixels = (size_t)plant->patch.width * (size_t)plant->patch.height;
        squares += plant->grams * plant->grams;
        *fingerprint = libdeflate_crc32(*fingerprint, plant->patch.pixels, pixels * sizeof(ws_patch_pixel));
        *fingerprint = libdeflate_crc32(*fingerprint, &plant->grams, sizeof plant->grams);
        if (!(setup->augment & WS_AUGMENT_GROUND) || !plant->patch.whole)
            continue;
        own->masks[i] = WS_TRY_ALLOC(ws_region_alloc(&own->memory, pixels, 1), err);
        ws_canopy_mask(setup->canopy, &plant->patch, own->masks[i]);
        own->most_pixels = pixels > own->most_pixels ? pixels : own->most_pixels;
    }
    own->typical_g = sqrt(squares / setup->count);
    own->transplant =
        ws_region_alloc(&own->memory, (size_t)setup->batch * own->most_pixels + 1, sizeof(ws_patch_pixel));
    return own->transplant ? WS_OK : WS_FAIL_MEMORY(err);
}

/* Any error in the running statistics scales all estimates, so they average as many steps as the run can
 * spare. */
static void steady_norms(ws_graph *view, int steps)
{
    for (ws_node *node = view->nodes; node < view->nodes + view->node_count; node++)
        if (node->op == WS_OP_BATCH_NORM)
            node->attrs.norm.momentum = 1 - 1 / (float)(steps > 0 ? ws_clamp(steps / 40, 3, 100) : 20);
}

static ws_status create(weigh_task *own, const ws_schedule *schedule, ws_task *task, ws_error *err)
{
    const ws_weigh_setup *setup = &own->setup;
    const int side = setup->spec->canvas, columns = side / setup->spec->cell;
    *task = (ws_task){.context = own,
                      .graph = &own->view,
                      .input = {4, {setup->batch, ws_crop_planes(setup->spec), side, side}},
                      .sample = sample,
                      .loss = loss};
    own->cells = columns * columns;
    own->areas = ws_region_alloc(&own->memory, (size_t)setup->batch * (size_t)own->cells, sizeof(float));
    own->drawn =
        (const ws_specimen **)ws_region_alloc(&own->memory, (size_t)setup->batch, sizeof(ws_specimen *));
    own->masks = (uint8_t **)ws_region_alloc(&own->memory, (size_t)setup->count, sizeof(uint8_t *));
    if (!own->areas || !own->drawn || !own->masks)
        return WS_FAIL_MEMORY(err);
    WS_TRY(study_plants(own, &task->fingerprint, err));
    WS_TRY(ws_training_view(setup->model, &own->view, err));
    steady_norms(&own->view, schedule->steps);
    return WS_OK;
}

ws_status ws_weigh_fit(const ws_weigh_setup *setup, const ws_schedule *schedule, ws_pool *pool,
                       const ws_progress *progress, ws_history *history, ws_error *err)
{
    weigh_task own = {.setup = *setup};
    ws_task task;
    ws_status status = create(&own, schedule, &task, err);
    if (status == WS_OK)
        status = ws_train(&task, schedule, pool, progress, history, err);
    ws_graph_free(&own.view);
    ws_region_free(&own.memory);
    return status;
}
