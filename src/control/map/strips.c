#include "control/map/strips.h"

#include "base/num.h"

typedef struct run {
    int first, end;
} run;

static int count_in_row(const ws_overhead *view, int row, ws_cover cover)
{
    int count = 0;
    for (int column = 0; column < view->columns; column++)
        count += view->sources[row * view->columns + column].shrunken == -1 - (int)cover;
    return count;
}

/* The longest run of rows that lack little more than the best row does. */
static run clear_rows(const ws_overhead *view, int most_lost, int most_masked)
{
    int least_lost = view->columns, least_masked = view->columns;
    for (int row = 0; row < view->rows; row++)
        least_lost = ws_min(least_lost, count_in_row(view, row, WS_COVER_OUT_OF_VIEW));
    for (int row = 0; row < view->rows; row++)
        if (count_in_row(view, row, WS_COVER_OUT_OF_VIEW) <= least_lost + most_lost)
            least_masked = ws_min(least_masked, count_in_row(view, row, WS_COVER_MACHINE));
    run best = {0, 0};
    for (int row = 0, first = 0; row < view->rows; row++)
        if (count_in_row(view, row, WS_COVER_OUT_OF_VIEW) > least_lost + most_lost ||
            count_in_row(view, row, WS_COVER_MACHINE) > least_masked + most_masked)
            first = row + 1;
        else if (row + 1 - first > best.end - best.first)
            best = (run){first, row + 1};
    return best;
}

static int length_px(const ws_strips *s)
{
    return s->upright ? s->view->frame_height : s->view->frame_width;
}

void ws_strips_init(ws_strips *s, const ws_overhead *view, double multiple_px)
{
    static const double shares[WS_STRIP_SIZES] = {7 / 15.0, 9 / 15.0, 12 / 15.0, 1};
    run rows = clear_rows(view, view->columns / 3, view->columns / 50);
    if (rows.end - rows.first < view->rows / 4)
        rows = clear_rows(view, view->columns / 2, view->columns);
    const double *right = view->model.axes[0];
    *s = (ws_strips){.view = view,
                     .rear_mm = ws_overhead_place(view, 0, rows.first - 0.5).y,
                     .front_mm = ws_overhead_place(view, 0, rows.end - 0.5).y,
                     .upright = fabs(right[0]) >= fabs(right[1])};
    const int whole = length_px(s);
    s->context_px = whole / 15;
    for (int i = 0; i < WS_STRIP_SIZES; i++) {
        const double size =
            multiple_px > 0 ? ceil(shares[i] * whole / multiple_px - 0.01) * multiple_px : whole;
        s->sizes_px[i] = size + 1 >= whole || i == WS_STRIP_SIZES - 1 ? whole : (int)(size + 0.01) / 2 * 2;
    }
}

/* The rows or columns of the frame that a run of the view's rows comes from. */
static run pixels_of(const ws_strips *s, run rows)
{
    const ws_overhead *view = s->view;
    run pixels = {length_px(s), 0};
    for (int i = rows.first * view->columns; i < rows.end * view->columns; i++) {
        const ws_overhead_source *source = &view->sources[i];
        const int at = (int)((s->upright ? source->y : source->x) + 0.5F);
        if (source->shrunken >= 0)
            pixels = (run){ws_min(pixels.first, at), ws_max(pixels.end, at + 1)};
    }
    return pixels;
}

/* Starts on an even pixel, where chroma does. */
static ws_pixel_box box_around(const ws_strips *s, run pixels)
{
    const int whole = length_px(s);
    const int needed = ws_min(pixels.end + s->context_px, whole) - ws_max(pixels.first - s->context_px, 0);
    int choice = 0;
    while (choice < WS_STRIP_SIZES - 1 &&
           (s->sizes_px[choice] < needed || (whole % 2 && pixels.end == whole)))
        choice++;
    const int size = s->sizes_px[choice];
    const int start = ws_clamp((pixels.first + pixels.end - size) / 2, 0, whole - size) / 2 * 2;
    return s->upright ? (ws_pixel_box){0, start, s->view->frame_width, size}
                      : (ws_pixel_box){start, 0, size, s->view->frame_height};
}

static int row_at(const ws_strips *s, double place_mm)
{
    const double row = (ws_limit(place_mm, s->rear_mm, s->front_mm) - s->view->first.y) / s->view->pitch_mm;
    return (int)lround(row + 0.5);
}

bool ws_strips_next(ws_strips *s, const ws_strip_request *r, ws_strip *strip)
{
    /* The smallest box holds two advances of this length. A whole frame leaves room for a plant besides. */
    const double clear_mm = s->front_mm - s->rear_mm;
    const bool whole = s->sizes_px[0] == length_px(s);
    const double smallest_mm = (s->sizes_px[0] - 2 * s->context_px - 4) * s->view->mm_per_pixel;
    const double advance_mm = whole ? clear_mm / 3 : fmin(smallest_mm, clear_mm) / 2;
    const double reach_mm = fmax(advance_mm, r->step_mm / r->scale);
    const double wanted_mm =
        fmax(fmax(reach_mm, s->rear_mm + 3 * reach_mm), r->needed_mm / r->scale + 2 * reach_mm);
    const double front_mm = whole ? s->front_mm : fmin(wanted_mm, s->front_mm);
    const double front_at = r->foot_at + front_mm * r->scale;
    if (!s->started)
        s->once_at = s->twice_at = front_at - 2 * advance_mm * r->scale;
    else if (front_at - s->once_at + r->step_mm <= advance_mm * r->scale || front_at <= s->once_at)
        return false;
    s->started = true;
    /* One row more, so that strips overlap whatever the rounding. */
    const double rear_mm = whole ? s->rear_mm : (s->twice_at - r->foot_at) / r->scale - s->view->pitch_mm;
    const run rows = {row_at(s, rear_mm), row_at(s, front_mm)};
    s->twice_at = s->once_at;
    s->once_at = front_at;
    *strip = (ws_strip){rows.first, rows.end, box_around(s, pixels_of(s, rows))};
    return rows.end > rows.first;
}

double ws_strips_give_up(ws_strips *s, double lost_at)
{
    const double lost_mm = s->started ? fmax(lost_at - s->once_at, 0) : 0;
    s->once_at += lost_mm;
    return lost_mm;
}

void ws_strips_back_up(ws_strips *s, double distance_mm)
{
    s->once_at -= distance_mm;
    s->twice_at -= distance_mm;
}
