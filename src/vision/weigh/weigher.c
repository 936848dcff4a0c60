/* Crops are small, so each runs on one thread, and the threads share out plants and their views. */
#include "vision/weigh/weigher.h"

#include <math.h>
#include <stdlib.h>

#include "base/num.h"
#include "base/tasks.h"
#include "runtime/session.h"
#include "vision/model/model.h"
#include "vision/weigh/size_fit.h"

enum { CANVASES = 16, PLANTS_AT_ONCE = 64 };

typedef struct canvas {
    int side;
    ws_session *session;
    float *areas;
} canvas;

/* One thread's, for one model. */
typedef struct canvases {
    canvas kept[CANVASES];
    int next;
} canvases;

typedef struct member {
    const ws_model *model;
    ws_weigh_spec spec;
    canvases *by_worker;
} member;

typedef struct weighed_plant {
    const member *by;
    const ws_patch *patch; /* NULL if it is not to be weighed */
    ws_patch own;
    double grams[WS_VIEWS];
} weighed_plant;

struct ws_weigher {
    member *members;
    int member_count, most_views;
    ws_pool *pool, *own_pool;
    ws_isa isa;
    ws_patch_scratch *scratch; /* by worker */
    weighed_plant plants[PLANTS_AT_ONCE];
    /* The call in progress, from the first of `plants` on. */
    const ws_weigh_input *input;
    ws_plant *asked;
    double usual_ground_mm;
    ws_region memory;
};

static const member *member_for(const ws_weigher *weigher, const char *species)
{
    if (!species)
        return weigher->member_count == 1 ? weigher->members : NULL;
    for (int i = 0; i < weigher->member_count; i++)
        if (ws_weigh_species_index(ws_model_describe(weigher->members[i].model), species) >= 0)
            return &weigher->members[i];
    return NULL;
}

static ws_status add_member(ws_weigher *weigher, const ws_model *model, int views, ws_error *err)
{
    member *added = &weigher->members[weigher->member_count];
    WS_TRY(ws_weigh_spec_read(model, &added->spec, err));
    const ws_model_info *info = ws_model_describe(model);
    for (int i = 0; i < info->species_count; i++)
        if (member_for(weigher, info->species[i].name))
            return WS_FAIL(err, WS_ERR_ARGUMENT,
                           "two of the weight models know '%.80s'; give one for each species",
                           info->species[i].name);
    added->model = model;
    added->spec.views = views > 0 && !added->spec.fit.powers ? views : floor(added->spec.views);
    added->by_worker = WS_TRY_ALLOC(
        ws_region_alloc(&weigher->memory, (size_t)ws_pool_threads(weigher->pool), sizeof(canvases)), err);
    weigher->most_views = ws_max(weigher->most_views, (int)added->spec.views);
    weigher->member_count++;
    return WS_OK;
}

static ws_status set_up(ws_weigher *weigher, const ws_model *const *models, int count, int views,
                        ws_error *err)
{
    if (count < 1 || views < 0 || views > WS_VIEWS)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "a weigher needs a model, and takes up to %d views", WS_VIEWS);
    WS_TRY(ws_isa_choose(&weigher->isa, err));
    weigher->members =
        WS_TRY_ALLOC(ws_region_alloc(&weigher->memory, (size_t)count, sizeof *weigher->members), err);
    weigher->scratch = WS_TRY_ALLOC(
        ws_region_alloc(&weigher->memory, (size_t)ws_pool_threads(weigher->pool), sizeof *weigher->scratch),
        err);
    for (int i = 0; i < count; i++)
        WS_TRY(add_member(weigher, models[i], views, err));
    return WS_OK;
}

ws_status ws_weigher_create_on(const ws_model *const *models, int model_count, int views, ws_pool *pool,
                               ws_weigher **weigher, ws_error *err)
{
    *weigher = calloc(1, sizeof **weigher);
    if (!*weigher)
        return WS_FAIL_MEMORY(err);
    (*weigher)->pool = pool;
    return WS_OR_RELEASE(set_up(*weigher, models, model_count, views, err), ws_weigher_free, weigher);
}

ws_status ws_weigher_create(const ws_model *const *models, int model_count, const ws_weigh_options *options,
                            ws_weigher **weigher, ws_error *err)
{
    *weigher = NULL;
    ws_pool *pool = NULL;
    WS_TRY(ws_pool_create(options ? options->threads : 0, &pool, err));
    WS_TRY(WS_OR_RELEASE(
        ws_weigher_create_on(models, model_count, options ? options->views : 0, pool, weigher, err),
        ws_pool_free, &pool));
    (*weigher)->own_pool = pool;
    return WS_OK;
}

static void release(canvas *kept)
{
    ws_session_free(kept->session);
    free(kept->areas);
    *kept = (canvas){0};
}

void ws_weigher_free(ws_weigher *weigher)
{
    if (!weigher)
        return;
    for (int worker = 0; weigher->scratch && worker < ws_pool_threads(weigher->pool); worker++) {
        ws_patch_scratch_free(&weigher->scratch[worker]);
        for (int i = 0; i < weigher->member_count * CANVASES; i++)
            release(&weigher->members[i / CANVASES].by_worker[worker].kept[i % CANVASES]);
    }
    for (int i = 0; i < PLANTS_AT_ONCE; i++)
        ws_patch_free(&weigher->plants[i].own);
    ws_pool_free(weigher->own_pool);
    ws_region_free(&weigher->memory);
    free(weigher);
}

bool ws_weigher_needs_depth(const ws_weigher *weigher)
{
    for (int i = 0; i < weigher->member_count; i++)
        if (weigher->members[i].spec.depth)
            return true;
    return false;
}

bool ws_weigher_knows_boxes(const ws_weigher *weigher)
{
    for (int i = 0; i < weigher->member_count; i++)
        if (weigher->members[i].spec.boxes > 0)
            return true;
    return false;
}

/* Passes where no model reads depth, or one finds this distance plausible. */
static ws_status check_distance(const ws_weigher *weigher, double ground_mm, double unit_mm, ws_error *err)
{
    ws_status status = WS_OK;
    for (const member *at = weigher->members; at < weigher->members + weigher->member_count; at++) {
        if (at->spec.depth && ws_depth_plausible(&at->spec, ground_mm))
            return WS_OK;
        if (at->spec.depth)
            status = ws_depth_require_plausible(&at->spec, ground_mm, unit_mm, err);
    }
    return status;
}

ws_status ws_weigher_check_depth(const ws_weigher *weigher, const ws_depth *depth, ws_error *err)
{
    const double median_mm = depth ? ws_depth_median_mm(depth) : 0;
    if (depth && median_mm > 0)
        return check_distance(weigher, median_mm, depth->unit_mm, err);
    if (ws_weigher_needs_depth(weigher))
        return WS_FAIL(err, WS_ERR_FORMAT, "the depth is empty, and the model needs it");
    return WS_OK;
}

static ws_status canvas_of(const ws_weigher *weigher, const member *by, int worker, int side,
                           const canvas **found, ws_error *err)
{
    canvases *own = &by->by_worker[worker];
    for (*found = own->kept; *found < own->kept + CANVASES; ++*found)
        if ((*found)->side == side)
            return WS_OK;
    canvas *made = &own->kept[own->next];
    own->next = (own->next + 1) % CANVASES;
    release(made);
    const size_t columns = (size_t)(side / by->spec.cell);
    made->areas = WS_TRY_ALLOC(malloc(columns * columns * sizeof *made->areas), err);
    const ws_shape shape = {4, {1, ws_crop_planes(&by->spec), side, side}};
    const ws_session_options options = {.isa = weigher->isa};
    WS_TRY(ws_session_create(ws_model_member(by->model, 0), &shape, &options, &made->session, err));
    made->side = side;
    *found = made;
    return WS_OK;
}

static ws_status run_network(const ws_weigher *weigher, weighed_plant *own, int turn, int worker,
                             ws_error *err)
{
    const ws_weigh_spec *spec = &own->by->spec;
    const canvas *on = NULL;
    WS_TRY(canvas_of(weigher, own->by, worker, ws_canvas_side(spec, own->patch), &on, err));
    const ws_view view = ws_view_plain(own->patch, turn);
    ws_view_render(spec, own->patch, &view, on->side, ws_session_input(on->session, 0, 0), on->areas);
    ws_session_run(on->session);
    const int columns = on->side / spec->cell;
    own->grams[turn] =
        ws_mass_sum(spec, ws_session_output(on->session, 0, 0) + own->patch->head * columns * columns,
                    on->areas, columns * columns, NULL);
    return WS_OK;
}

static ws_status weigh_view(void *context, int task, int worker, ws_error *err)
{
    ws_weigher *weigher = context;
    weighed_plant *own = &weigher->plants[task / weigher->most_views];
    const int turn = task % weigher->most_views;
    if (!own->patch || turn >= own->by->spec.views)
        return WS_OK;
    const ws_weigh_spec *spec = &own->by->spec;
    if (spec->fit.powers) {
        const ws_plant_size size = ws_plant_size_of(spec, own->patch);
        own->grams[turn] = ws_size_fit_grams(spec, &size, own->patch->head);
    } else {
        WS_TRY(run_network(weigher, own, turn, worker, err));
    }
    if (!isfinite(own->grams[turn]))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "the weight model answered with something that is no number; it is damaged");
    return WS_OK;
}

/* Never quite nothing, which would mean that it was not weighed. */
static double mean_grams(const weighed_plant *own)
{
    double sum = 0;
    for (int turn = 0; turn < own->by->spec.views; turn++)
        sum += own->grams[turn];
    return fmax(sum / own->by->spec.views, 1e-6);
}

ws_status ws_weigh_patches(ws_weigher *weigher, const ws_patch *patches, int count, double *grams,
                           ws_error *err)
{
    for (int first = 0; first < count; first += PLANTS_AT_ONCE) {
        const int some = ws_min(count - first, PLANTS_AT_ONCE);
        for (int i = 0; i < some; i++) {
            weigher->plants[i].by = weigher->members;
            weigher->plants[i].patch = &patches[first + i];
        }
        WS_TRY(ws_tasks_run(weigher->pool, some * weigher->most_views, weigh_view, weigher, err));
        for (int i = 0; i < some; i++)
            grams[first + i] = mean_grams(&weigher->plants[i]);
    }
    return WS_OK;
}

static ws_status cut_plant(void *context, int task, int worker, ws_error *err)
{
    ws_weigher *weigher = context;
    weighed_plant *own = &weigher->plants[task];
    ws_weight *weight = &weigher->asked[task].weight;
    *weight = (ws_weight){.outcome = WS_WEIGH_UNKNOWN_SPECIES};
    own->patch = NULL;
    own->by = member_for(weigher, weigher->asked[task].species);
    own->own.head = own->by ? ws_weigh_head(ws_model_describe(own->by->model), &own->by->spec,
                                            weigher->asked[task].species)
                            : -1;
    if (!own->by || own->own.head < 0)
        return WS_OK;
    const ws_weigh_spec *spec = &own->by->spec;
    ws_weigh_input input = *weigher->input;
    input.depth = spec->depth ? input.depth : NULL;
    WS_TRY(ws_patch_cut(spec, &input, weigher->asked[task].box, 0, &weigher->scratch[worker], &own->own,
                        &weight->outcome, err));
    if (weight->outcome == WS_WEIGHED && spec->depth && !ws_depth_plausible(spec, own->own.ground_mm))
        weight->outcome = WS_WEIGH_IMPLAUSIBLE_DEPTH;
    own->patch = weight->outcome == WS_WEIGHED ? &own->own : NULL;
    return WS_OK;
}

/* For the boxes that have no ground of their own. Where depth does not tell, the farthest ground of training
 * makes no spot too small; 0 without that. */
static double usual_ground_mm(const ws_weigher *weigher, const ws_depth *depth)
{
    const double median_mm = depth ? ws_depth_median_mm(depth) : 0;
    if (depth && median_mm > 0 && check_distance(weigher, median_mm, depth->unit_mm, NULL) == WS_OK)
        return median_mm;
    double far_mm = 0;
    for (int i = 0; i < weigher->member_count; i++)
        far_mm = fmax(far_mm, weigher->members[i].spec.far_mm);
    return far_mm;
}

static double box_m2(const ws_intrinsics *lens, ws_box box, double ground_mm)
{
    if (!lens)
        return 0;
    const double width = fmin(box.right, lens->width) - fmax(box.left, 0),
                 height = fmin(box.bottom, lens->height) - fmax(box.top, 0);
    return width > 0 && height > 0 ? width * height / (lens->fx * lens->fy) * ground_mm * ground_mm / 1e6 : 0;
}

static ws_status begin_frame(ws_weigher *weigher, const ws_weigh_input *input, ws_error *err)
{
    WS_TRY(ws_weigh_input_check(input, err));
    weigher->input = input;
    weigher->usual_ground_mm = usual_ground_mm(weigher, input->depth);
    return WS_OK;
}

/* Up to PLANTS_AT_ONCE. */
static ws_status weigh_some(ws_weigher *weigher, ws_plant *plants, int count, ws_error *err)
{
    weigher->asked = plants;
    WS_TRY(ws_tasks_run(weigher->pool, count, cut_plant, weigher, err));
    WS_TRY(ws_tasks_run(weigher->pool, count * weigher->most_views, weigh_view, weigher, err));
    for (int i = 0; i < count; i++) {
        const weighed_plant *own = &weigher->plants[i];
        if (own->patch) {
            const ws_weight_interval interval =
                ws_weigh_interval(&own->by->spec, own->patch->head, mean_grams(own));
            plants[i].weight = ws_weight_of(&interval, mean_grams(own));
        }
        const double ground_mm =
            own->patch && own->patch->ground_mm > 0 ? own->patch->ground_mm : weigher->usual_ground_mm;
        plants[i].weight.box_m2 = box_m2(weigher->input->lens, plants[i].box, ground_mm);
    }
    return WS_OK;
}

ws_status ws_weigh_list(ws_weigher *weigher, const ws_weigh_input *input, ws_plant *plants, int count,
                        double *ground_m2, ws_error *err)
{
    WS_TRY(begin_frame(weigher, input, err));
    const ws_box all = {0, 0, (float)input->colour->width, (float)input->colour->height};
    *ground_m2 = box_m2(input->lens, all, weigher->usual_ground_mm);
    for (int first = 0; first < count; first += PLANTS_AT_ONCE)
        WS_TRY(weigh_some(weigher, plants + first, ws_min(count - first, PLANTS_AT_ONCE), err));
    return WS_OK;
}

ws_status ws_weigh_plants(ws_weigher *weigher, const ws_weigh_input *input, const ws_weigh_target *targets,
                          int count, ws_weight *weights, ws_error *err)
{
    WS_TRY(begin_frame(weigher, input, err));
    for (int first = 0; first < count; first += PLANTS_AT_ONCE) {
        const int some = ws_min(count - first, PLANTS_AT_ONCE);
        ws_plant plants[PLANTS_AT_ONCE];
        for (int i = 0; i < some; i++)
            plants[i] = (ws_plant){.box = targets[first + i].box, .species = targets[first + i].species};
        WS_TRY(weigh_some(weigher, plants, some, err));
        for (int i = 0; i < some; i++)
            weights[first + i] = plants[i].weight;
    }
    return WS_OK;
}
