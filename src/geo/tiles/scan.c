/* The threads first decode one row of a stripe together, and then take a tile each. Meanwhile one of them
 * hands in the row before. A rank's task is some rows of one stripe. */
#include "geo/tiles/scan.h"

#include "base/num.h"
#include "base/tasks.h"
#include "geo/tiles/stripe.h"

enum { TASKS_A_RANK = 8 };

typedef struct scan_plan {
    int stripe_tiles, task_rows;
} scan_plan;

typedef struct mosaic_scan {
    const ws_map_layout *layout;
    const ws_scan_options *options;
    ws_findings_fn *take;
    void *context;
    scan_plan plan;
    ws_rank_tasks rank_tasks;
    ws_pool *pool;
    ws_stripe stripe;
    ws_tile_view *views;       /* by thread */
    ws_buffer *made, *waiting; /* the findings of this row, and of the one before */
    int first_tile, waiting_count;
    atomic_int taken;
    ws_region memory;
} mosaic_scan;

static void free_scan(mosaic_scan *s)
{
    for (int i = 0; s->views && i < ws_pool_threads(s->pool); i++)
        ws_tile_view_free(&s->views[i]);
    for (int i = 0; s->waiting && i < s->plan.stripe_tiles; i++) {
        free(s->made[i].bytes);
        free(s->waiting[i].bytes);
    }
    ws_pool_free(s->pool);
    ws_stripe_free(&s->stripe);
    ws_region_free(&s->memory);
}

static ws_status receive(void *context, const void *bytes, size_t size, ws_error *err)
{
    (void)size;
    mosaic_scan *s = context;
    s->taken++;
    return s->take(s->context, bytes, err);
}

static ws_status hand_in(mosaic_scan *s, ws_error *err)
{
    for (const ws_buffer *findings = s->waiting; findings < s->waiting + s->waiting_count; findings++)
        WS_TRY(ws_ranks_post(s->options->ranks, &s->rank_tasks, findings->bytes, findings->size, err));
    s->waiting_count = 0;
    return WS_OK;
}

static ws_status work_on_row(void *context, int task, int worker, ws_error *err)
{
    mosaic_scan *s = context;
    if (task == 0)
        return hand_in(s, err);
    if (ws_progress_stopped(&s->options->progress))
        return WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped on request, so no map was written");
    const ws_tiling *tiling = s->layout->tiling;
    ws_tile_view *view = &s->views[worker];
    if (!view->tiling)
        WS_TRY(
            WS_OR_RELEASE(ws_tile_view_init(view, tiling, s->options->model, s->options->weed_threshold, err),
                          ws_tile_view_free, &view));
    const int tile = s->first_tile + task - 1;
    const ws_frame seen = ws_stripe_part(&s->stripe, ws_tile_seen(tiling, tile));
    WS_TRY(ws_tile_view_look(view, &seen, err));
    return ws_findings_make(s->layout, tile, view, &seen, &s->made[task - 1], err);
}

static ws_status scan_row(mosaic_scan *s, int first_tile, int count, ws_error *err)
{
    const ws_tiling *tiling = s->layout->tiling;
    const int all = tiling->x.count * tiling->y.count, taken = s->taken;
    ws_progress_show(&s->options->progress, (double)taken / all, "%d of %d tiles", taken, all);
    ws_pixel_box box = ws_tile_seen(tiling, first_tile);
    box.width += (count - 1) * tiling->x.pixels.own;
    WS_TRY(ws_stripe_move(&s->stripe, s->layout->mosaic, box, s->pool, err));
    s->first_tile = first_tile;
    WS_TRY(ws_tasks_run(s->pool, 1 + count, work_on_row, s, err));
    ws_buffer *handed_in = s->waiting;
    s->waiting = s->made;
    s->waiting_count = count;
    s->made = handed_in;
    return WS_OK;
}

static ws_status take_task(void *context, int task, ws_error *err)
{
    mosaic_scan *s = context;
    const ws_tiling *tiling = s->layout->tiling;
    const int tasks_down = ws_div_up(tiling->y.count, s->plan.task_rows);
    const int column = task / tasks_down * s->plan.stripe_tiles,
              first_row = task % tasks_down * s->plan.task_rows;
    for (int row = first_row; row < ws_min(first_row + s->plan.task_rows, tiling->y.count); row++)
        WS_TRY(scan_row(s, row * tiling->x.count + column,
                        ws_min(s->plan.stripe_tiles, tiling->x.count - column), err));
    return hand_in(s, err);
}

ws_status ws_mosaic_scan(const ws_map_layout *layout, const ws_scan_options *options, ws_findings_fn *take,
                         void *context, ws_error *err)
{
    WS_SCOPED(free_scan) mosaic_scan s = {layout, options, take, .context = context};
    const ws_tiling *tiling = layout->tiling;
    WS_TRY(ws_pool_create(options->threads, &s.pool, err));
    const int ranks = ws_ranks_count(options->ranks), threads = ws_pool_threads(s.pool);
    s.plan.stripe_tiles = ws_stripe_tiles(layout->mosaic, tiling, threads);
    const int rows_in_all = ws_div_up(tiling->x.count, s.plan.stripe_tiles) * tiling->y.count;
    s.plan.task_rows = ranks > 1 ? ws_max(rows_in_all / (TASKS_A_RANK * ranks), 1) : tiling->y.count;
    WS_TRY(ws_ranks_share(options->ranks, &s.plan, sizeof s.plan, err));
    const size_t tiles = (size_t)s.plan.stripe_tiles;
    s.views = WS_TRY_ALLOC(ws_region_alloc(&s.memory, (size_t)threads, sizeof *s.views), err);
    s.made = WS_TRY_ALLOC(ws_region_alloc(&s.memory, tiles, sizeof *s.made), err);
    s.waiting = WS_TRY_ALLOC(ws_region_alloc(&s.memory, tiles, sizeof *s.waiting), err);
    s.rank_tasks = (ws_rank_tasks){ws_div_up(tiling->x.count, s.plan.stripe_tiles) *
                                       ws_div_up(tiling->y.count, s.plan.task_rows),
                                   &s, take_task, receive};
    return ws_ranks_scatter(options->ranks, &s.rank_tasks, err);
}
