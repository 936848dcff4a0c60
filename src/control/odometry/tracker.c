#include "control/odometry/tracker.h"

#include <stdlib.h>

#include "base/num.h"
#include "control/odometry/patch.h"

enum { ZONES = 6, PATCHES = ZONES * ZONES, TRIES = 3, FEWEST_MATCHES = 5, COARSE = 4 };

struct ws_tracker {
    const ws_overhead *view;
    ws_ground_patch patches[PATCHES];
    int patch_count;
    /* For a search without a guess: the key and the present frame, COARSE times smaller. */
    int coarse_columns, coarse_rows;
    int16_t *coarse_key, *coarse_now;
    /* Sums for the stretch that each millimetre of travel causes. */
    double stretch_sum, stretch_weight, stretch_way_mm;
};

ws_status ws_tracker_create(const ws_overhead *view, ws_tracker **tracker, ws_error *err)
{
    const int columns = view->columns / COARSE, rows = view->rows / COARSE;
    ws_tracker *t = *tracker = calloc(1, sizeof *t + 2 * (size_t)columns * (size_t)rows * sizeof(int16_t));
    if (!t)
        return WS_FAIL_MEMORY(err);
    t->view = view;
    t->coarse_columns = columns;
    t->coarse_rows = rows;
    t->coarse_key = (int16_t *)(t + 1);
    t->coarse_now = t->coarse_key + columns * rows;
    return WS_OK;
}

void ws_tracker_free(ws_tracker *tracker)
{
    free(tracker);
}

/* Keeps the change from one row to the next, so that shading and the machine's own shadow count for little.
 */
static void draw_coarse(const ws_tracker *t, int16_t *coarse)
{
    const ws_overhead *view = t->view;
    const int columns = t->coarse_columns;
    for (int row = 0; row < t->coarse_rows; row++)
        for (int column = 0; column < columns; column++) {
            const uint8_t *luma = view->luma + COARSE * (row * view->columns + column);
            int sum = 0;
            for (int y = 0; y < COARSE; y++)
                for (int x = 0; x < COARSE; x++)
                    sum += luma[y * view->columns + x];
            coarse[row * columns + column] = (int16_t)(sum / (COARSE * COARSE));
        }
    for (int row = 0; row < t->coarse_rows; row++)
        for (int column = 0; column < columns; column++) {
            int16_t *at = coarse + row * columns + column;
            const uint8_t *cover = view->cover + COARSE * (row * view->columns + column);
            const bool ground = row + 2 < t->coarse_rows && cover[0] >= WS_COVER_SOIL &&
                                cover[2 * COARSE * view->columns] >= WS_COVER_SOIL;
            *at = (int16_t)(ground ? ws_clamp(at[columns] - at[0], -24, 24) : 0);
        }
}

static void take_best_patch(ws_tracker *t, int zone_x, int zone_y)
{
    const ws_overhead *view = t->view;
    const int across = view->columns - WS_PATCH_SIDE - 16, along = view->rows - WS_PATCH_SIDE - 2;
    int best_column = 0, best_row = 0;
    double best = 0;
    bool best_is_soil = false;
    for (int i = 0; i < TRIES * TRIES; i++) {
        const int column = 8 + (zone_x * TRIES + i % TRIES) * across / (ZONES * TRIES - 1);
        const int row = 1 + (zone_y * TRIES + i / TRIES) * along / (ZONES * TRIES - 1);
        bool soil = false;
        const double merit = ws_patch_merit(view, column, row, &soil);
        if (merit > best) {
            best = merit;
            best_column = column;
            best_row = row;
            best_is_soil = soil;
        }
    }
    if (best > 0)
        ws_patch_take(view, best_column, best_row, best_is_soil, &t->patches[t->patch_count++]);
}

void ws_tracker_set_key(ws_tracker *tracker)
{
    tracker->patch_count = 0;
    for (int zone = 0; zone < PATCHES; zone++)
        take_best_patch(tracker, zone % ZONES, zone / ZONES);
    draw_coarse(tracker, tracker->coarse_key);
}

/* The shift that matches best, among all that leave a quarter of the view in common. */
static ws_pose search_everywhere(const ws_tracker *t)
{
    enum { SIDEWAYS = 6 };
    const int columns = t->coarse_columns, rows = t->coarse_rows;
    draw_coarse(t, t->coarse_now);
    double best = 0;
    ws_pose step = {0};
    for (int dy = -3 * rows / 4; dy <= 3 * rows / 4; dy++)
        for (int dx = -SIDEWAYS; dx <= SIDEWAYS; dx++) {
            const int first = ws_max(0, -dy) * columns + SIDEWAYS,
                      end = ws_min(rows, rows - dy) * columns - SIDEWAYS;
            const int16_t *now = t->coarse_now, *key = t->coarse_key;
            int sum = 0;
            for (int i = first; i < end; i++)
                sum += now[i] * key[i + dy * columns + dx];
            const double score = sum / sqrt(end - first);
            if (score > best) {
                best = score;
                step = ws_pose_scaled((ws_pose){dx, dy, 0}, COARSE * t->view->pitch_mm);
            }
        }
    return step;
}

/* Leaves are used only where there is too little soil. */
static int find_matches(const ws_tracker *t, const ws_image_motion *guess, ws_match *matches)
{
    const ws_overhead *view = t->view;
    const double half = (WS_PATCH_SIDE - 1) / 2.0;
    int count = 0;
    for (int soil = 1; soil >= 0 && count < FEWEST_MATCHES + 1; soil--)
        for (const ws_ground_patch *patch = t->patches; patch < t->patches + t->patch_count; patch++) {
            if (patch->soil != soil)
                continue;
            const ws_xy key = ws_overhead_place(view, patch->column + half, patch->row + half);
            const ws_xy now = ws_pose_undo(guess->step, key);
            ws_xy corner = {(now.x / guess->zoom - view->first.x) / view->pitch_mm - half,
                            (now.y / guess->zoom - view->first.y) / view->pitch_mm - half};
            if (ws_patch_find(view, patch, &corner))
                matches[count++] = (ws_match){ws_overhead_place(view, corner.x + half, corner.y + half), key};
        }
    return count;
}

static ws_image_motion fit(const ws_match *matches, int count)
{
    ws_image_motion motion;
    motion.step = ws_pose_fit(matches, count, &motion.zoom);
    return motion;
}

/* Clods and furrows put soil a percent or so nearer or further, so the tolerance grows with the step. */
static int agreeing(const ws_match *matches, int count, ws_image_motion motion, double pitch_mm,
                    ws_match *kept)
{
    const double tolerance_mm = 0.4 * pitch_mm + 0.01 * fabs(motion.step.y_mm);
    const double c = motion.zoom * cos(motion.step.turn_rad), s = motion.zoom * sin(motion.step.turn_rad);
    int agreed = 0;
    for (const ws_match *m = matches; m < matches + count; m++) {
        const double x = motion.step.x_mm + c * m->from.x - s * m->from.y - m->to.x;
        const double y = motion.step.y_mm + s * m->from.x + c * m->from.y - m->to.y;
        if (x * x + y * y < tolerance_mm * tolerance_mm)
            kept[agreed++] = *m;
    }
    return agreed;
}

/* Under a camera that is pitched, ground grows as it comes nearer, which looks like sinking. But it grows
 * twice as fast along the way as across it, and a change of height does not. That stretch gives the pitch. */
static void allow_for_pitch(ws_tracker *t, const ws_match *matches, int count, ws_image_motion *motion)
{
    enum { MEMORY_MM = 10000 };
    ws_xy middle = {0}, spread = {1, 1}, growth = {0};
    for (const ws_match *m = matches; m < matches + count; m++)
        middle = (ws_xy){middle.x + m->from.x / count, middle.y + m->from.y / count};
    for (const ws_match *m = matches; m < matches + count; m++) {
        const ws_xy at = {m->from.x - middle.x, m->from.y - middle.y}, to = ws_pose_undo(motion->step, m->to);
        spread = (ws_xy){spread.x + at.x * at.x, spread.y + at.y * at.y};
        growth = (ws_xy){growth.x + at.x * (to.x - motion->zoom * m->from.x),
                         growth.y + at.y * (to.y - motion->zoom * m->from.y)};
    }
    const double step_mm = motion->step.y_mm, along = spread.y / (spread.x + spread.y);
    if (ws_tracker_key_is_spent(t, motion)) {
        const double kept = exp(-fabs(step_mm) / MEMORY_MM), weight = spread.x * along;
        t->stretch_sum =
            kept * t->stretch_sum + weight * step_mm * (growth.y / spread.y - growth.x / spread.x);
        t->stretch_weight = kept * t->stretch_weight + weight * step_mm * step_mm;
        t->stretch_way_mm += fabs(step_mm);
    }
    const double false_zoom = ws_tracker_pitch_rad(t) / t->view->model.height_mm * step_mm * (1 + along);
    motion->zoom *= exp(false_zoom);
}

double ws_tracker_pitch_rad(const ws_tracker *t)
{
    enum { LEAST_WAY_MM = 250 };
    return t->stretch_way_mm > LEAST_WAY_MM ? -t->view->model.height_mm * t->stretch_sum / t->stretch_weight
                                            : 0;
}

/* Pairs of matches each propose a motion, and the one with most support is refined. */
static bool follow_from(ws_tracker *t, ws_image_motion guess, ws_image_motion *motion)
{
    ws_match matches[PATCHES], kept[PATCHES];
    const int count = find_matches(t, &guess, matches);
    int most = 0;
    for (int i = 0; i < 2 * count && count >= FEWEST_MATCHES; i++) {
        const int other = (i + (i < count ? count / 2 : count / 3)) % count;
        const ws_image_motion proposed = fit((ws_match[]){matches[i % count], matches[other]}, 2);
        const int agreed = agreeing(matches, count, proposed, t->view->pitch_mm, kept);
        if (agreed > most) {
            most = agreed;
            guess = fit(kept, agreed);
        }
    }
    most = most ? agreeing(matches, count, guess, t->view->pitch_mm, kept) : 0;
    if (most < FEWEST_MATCHES || 2 * most < count)
        return false;
    *motion = fit(kept, most);
    allow_for_pitch(t, kept, most, motion);
    return true;
}

bool ws_tracker_follow(ws_tracker *tracker, ws_image_motion *motion)
{
    if (tracker->patch_count < FEWEST_MATCHES)
        return false;
    return follow_from(tracker, *motion, motion) ||
           follow_from(tracker, (ws_image_motion){search_everywhere(tracker), 1}, motion);
}

bool ws_tracker_key_is_spent(const ws_tracker *tracker, const ws_image_motion *motion)
{
    const ws_overhead *view = tracker->view;
    return hypot(motion->step.x_mm, motion->step.y_mm) > view->rows * view->pitch_mm / 6 ||
           fabs(motion->step.turn_rad) > 0.02 || fabs(motion->zoom - 1) > 0.02;
}
