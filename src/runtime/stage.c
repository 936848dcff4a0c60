#include "runtime/stage.h"

#include "base/num.h"

enum {
    BAND_BYTES = 256 << 10, /* what a band writes should stay in the L2 cache of a small core */
    BAND_MIN_ROWS = 4,      /* below this, the rows that two bands both read cost too much */
    SHARED_MIN_CELLS = 48,  /* a smaller band is not worth another thread */
    PLANE_TASK_CELLS = 4096
};

/* Splitting by planes pays in training, where batch norm needs it. */
static unsigned splits_of(const ws_step *step)
{
    return step->kind->traits & (step->context->options.training ? WS_BY_ROWS | WS_BY_PLANES : WS_BY_ROWS);
}

ws_stage ws_stage_begin(ws_step *step)
{
    return (ws_stage){.steps = step, .step_count = 1, .split = splits_of(step)};
}

bool ws_stage_extend(ws_stage *stage, ws_link link)
{
    const ws_step *first = stage->steps;
    const ws_step *next = &stage->steps[stage->step_count];
    unsigned split = stage->split & splits_of(next);
    /* A step may follow one that has doubled the rows, as long as it is then given twice as many. */
    const bool rows_match =
        next->rows == first->rows || (link != WS_LINK_NONE && next->rows == 2 * first->rows);
    /* Four rows from two at a stride of 3 look like a doubling, but are three and one. */
    const ws_node *last = next[-1].node;
    const bool wide_stride = last->op == WS_OP_CONV_TRANSPOSE && last->attrs.window.stride[0] > 2;
    if (!rows_match || wide_stride || (link != WS_LINK_NONE && !(next->kind->traits & WS_POINTWISE)))
        split &= ~(unsigned)WS_BY_ROWS;
    if (next->planes != first->planes || link == WS_LINK_ALIAS)
        split &= ~(unsigned)WS_BY_PLANES;
    if (split == 0 || link == WS_LINK_WHOLE || next->images != first->images)
        return false;
    stage->split = split;
    stage->step_count++;
    return true;
}

static int count_bands(const ws_stage *stage)
{
    const ws_step *first = stage->steps;
    int64_t bytes = 0;
    int least_rows = BAND_MIN_ROWS;
    for (int i = 0; i < stage->step_count; i++) {
        const ws_step *step = &stage->steps[i];
        const ws_tensor_view *out = step->out[0];
        int64_t planes = out->planes;
        least_rows = ws_max(least_rows, step->least_rows);
        /* A dense window copies its input once for each column and row of its stride. */
        if (step->node->op == WS_OP_CONV && !(step->kind->traits & (WS_POINTWISE | WS_BY_PLANES)))
            planes += (int64_t)step->in[0]->planes * step->node->attrs.window.kernel[1] *
                      step->node->attrs.window.stride[0];
        bytes += planes * out->height * out->width * WS_CELL;
    }
    const int most = ws_max(first->rows / least_rows, 1);
    const int bands = bytes / BAND_BYTES >= most ? most : (int)(bytes / BAND_BYTES) + 1;
    const int sharers = ws_div_up(ws_pool_threads(first->context->options.pool), first->images);
    const int worth =
        ws_clamp(first->out[0]->height * first->out[0]->width / SHARED_MIN_CELLS, 1, first->rows);
    return ws_max(bands, ws_min(ws_div_up(bands, sharers) * sharers, worth));
}

/* A step's rows for each of the stage's, when that is split by rows. */
static int row_scale(const ws_stage *stage, const ws_step *step)
{
    return step->rows == stage->steps->rows ? 1 : 2;
}

void ws_stage_finish(ws_stage *stage)
{
    /* By rows, a thread keeps to its own part of the image from one stage to the next. */
    if (stage->split & WS_BY_ROWS)
        stage->split = WS_BY_ROWS;
    stage->row_unit = 1;
    for (int i = 0; i < stage->step_count; i++)
        stage->row_unit = ws_max(stage->row_unit, stage->steps[i].row_unit);
    const int units = ws_div_up(stage->steps->rows, stage->row_unit);
    stage->bands = stage->split == WS_BY_ROWS ? ws_min(count_bands(stage), units) : 1;
    const int band_rows = ws_min(ws_div_up(units, stage->bands) * stage->row_unit, stage->steps->rows);
    for (ws_step *step = stage->steps; step < stage->steps + stage->step_count; step++)
        step->band_rows = stage->split == WS_BY_ROWS ? row_scale(stage, step) * band_rows : step->rows;
}

static ws_step_part whole(const ws_step *step, int worker)
{
    return (ws_step_part){.end_plane = step->planes,
                          .end_row = step->rows,
                          .worker = worker,
                          .scratch = ws_context_scratch(step->context, worker)};
}

static int band_start(const ws_stage *stage, int64_t band)
{
    const int rows = stage->steps->rows;
    return ws_min((int)(ws_div_up(rows, stage->row_unit) * band / stage->bands) * stage->row_unit, rows);
}

static void run_band(void *context, int task, int worker)
{
    const ws_stage *stage = context;
    const int64_t band = task % stage->bands;
    ws_step_part part = whole(stage->steps, worker);
    part.image = task / stage->bands;
    part.band_row = band_start(stage, band);
    const int end_row = band_start(stage, band + 1);
    for (int i = 0; i < stage->step_count; i++) {
        const int scale = row_scale(stage, &stage->steps[i]);
        part.first_row = scale * part.band_row;
        part.end_row = scale * end_row;
        part.end_plane = stage->steps[i].planes;
        stage->steps[i].kind->run(&stage->steps[i], &part);
    }
}

static int planes_per_task(const ws_step *step)
{
    const ws_tensor_view *in = step->in[0];
    return ws_max(PLANE_TASK_CELLS / (in->images * in->height * in->width), 1);
}

static void run_planes(void *context, int task, int worker)
{
    const ws_stage *stage = context;
    const int planes = planes_per_task(stage->steps);
    for (const ws_step *step = stage->steps; step < stage->steps + stage->step_count; step++) {
        ws_step_part part = whole(step, worker);
        part.first_plane = task * planes;
        part.end_plane = ws_min(part.first_plane + planes, step->planes);
        for (; part.image < (step->kind->traits & WS_WHOLE_BATCH ? 1 : step->images); part.image++)
            step->kind->run(step, &part);
    }
}

void ws_stage_run(ws_stage *stage)
{
    const ws_step *first = stage->steps;
    ws_pool *pool = first->context->options.pool;
    for (const ws_step *step = first; step < first + stage->step_count; step++) {
        if (step->kind->load_weights && (step->context->options.training || !step->in[1]->constant ||
                                         (step->node->input_count > 2 && !step->in[2]->constant)))
            step->kind->load_weights(step);
    }
    if (stage->split == WS_BY_ROWS) {
        ws_pool_run(pool, first->images * stage->bands, run_band, stage);
    } else if (stage->split == WS_BY_PLANES) {
        ws_pool_run(pool, ws_div_up(first->planes, planes_per_task(first)), run_planes, stage);
    } else {
        const ws_step_part part = whole(first, 0);
        first->kind->run(first, &part);
    }
}
