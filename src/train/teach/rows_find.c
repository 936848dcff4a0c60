/* Seen along the rows, a picture's plants pile up in a few places, and from any other side they spread out.
 * The pictures of one drive mostly agree on that direction, and on where the piles are, so they help each
 * other. A picture whose own rows are clear needs no help. */
#include "train/teach/rows.h"

#include "base/num.h"
#include "base/order.h"
#include "base/scope.h"

enum { ANGLES = 90, BINS = 128, NEAR_ANGLES = 4, MOST_CELLS = 30000 };

/* Of the piling at the best angle to that at the median one. */
static const double clear_contrast = 3;
static const double shared_contrast = 1.35;
static const double least_contrast = 1.1;
/* Of the highest pile: what another row must reach, and where a row ends. */
static const double least_peak = 0.5;
static const double edge_share = 0.4;

/* Sums along lines at one angle. The bins span the picture's diagonal. */
typedef struct row_profile {
    float plants[BINS], ground[BINS];
} row_profile;

typedef struct row_piling {
    float at[ANGLES]; /* as a multiple of the median */
    int angle;        /* the chosen one; unless it is shared, -1 for none */
    bool shared;      /* it is about that of most pictures */
} row_piling;

static float diagonal_of(const ws_studied_picture *picture)
{
    return hypotf((float)picture->columns, (float)picture->rows);
}

/* Angles run on below 0 and beyond ANGLES, so that near ones count their bins the same way. */
static void normal_of(int angle, float normal[2])
{
    normal[0] = cosf((float)M_PI * (float)angle / ANGLES);
    normal[1] = sinf((float)M_PI * (float)angle / ANGLES);
}

static void smooth(float values[BINS])
{
    for (int pass = 0; pass < 3; pass++) {
        float before = 0;
        for (int i = 0; i < BINS; i++) {
            const float own = values[i];
            values[i] = (before + own + (i + 1 < BINS ? values[i + 1] : 0)) / 3;
            before = own;
        }
    }
}

static row_profile profile_of(const ws_studied_picture *picture, int angle)
{
    row_profile profile = {{0}, {0}};
    float normal[2];
    normal_of(angle, normal);
    const float scale = BINS / diagonal_of(picture);
    const int step = 1 + (int)sqrt((double)picture->columns * picture->rows / MOST_CELLS);
    for (int y = 0; y < picture->rows; y += step)
        for (int x = 0; x < picture->columns; x += step) {
            const float across = normal[0] * (float)(2 * x + 1 - picture->columns) +
                                 normal[1] * (float)(2 * y + 1 - picture->rows);
            const int bin = ws_clamp((int)((BINS + scale * across) / 2), 0, BINS - 1);
            profile.plants[bin] += (float)(picture->plants[y * picture->columns + x] >= 0);
            profile.ground[bin]++;
        }
    smooth(profile.plants);
    smooth(profile.ground);
    return profile;
}

/* How far the plants are from lying evenly. Each bin is measured against the longest, as rows that only cut a
 * corner say little. */
static float piling_of(const row_profile *profile)
{
    float plants = 0, ground = 0, sum = 0;
    for (int i = 0; i < BINS; i++) {
        plants += profile->plants[i];
        ground += profile->ground[i];
    }
    for (int i = 0; i < BINS; i++) {
        const float excess = profile->plants[i] - profile->ground[i] * plants / ground;
        sum += profile->ground[i] > 0 ? excess * excess / profile->ground[i] : 0;
    }
    return sum;
}

static void divide_by_median(float at[ANGLES])
{
    double sorted[ANGLES];
    for (int angle = 0; angle < ANGLES; angle++)
        sorted[angle] = at[angle];
    const double median = ws_quantile(sorted, ANGLES, 0.5) + 1e-6;
    for (int angle = 0; angle < ANGLES; angle++)
        at[angle] /= (float)median;
}

static float piling_at(const float at[ANGLES], int angle)
{
    return at[(angle + ANGLES) % ANGLES];
}

static int best_angle(const float at[ANGLES], int first, int last)
{
    int best = first;
    for (int angle = first; angle <= last; angle++)
        best = piling_at(at, angle) > piling_at(at, best) ? angle : best;
    return best;
}

/* The share of each bin that is plant, as a multiple of the highest. Short bins count as longer. */
static void density_of(const row_profile *profile, float density[BINS])
{
    float longest = 0, highest = 1e-9F;
    for (int i = 0; i < BINS; i++)
        longest = ws_maxf(longest, profile->ground[i]);
    for (int i = 0; i < BINS; i++)
        highest =
            ws_maxf(highest, density[i] = profile->plants[i] / ws_maxf(profile->ground[i], longest / 2));
    for (int i = 0; i < BINS; i++)
        density[i] /= highest;
}

static ws_status add_line(ws_lesson *lesson, ws_studied_picture *picture, int angle, int first, int end,
                          ws_error *err)
{
    float normal[2];
    normal_of(angle, normal);
    const float side = ws_cell_side_px(picture), length = side * diagonal_of(picture);
    const float away = length * (float)(first + end - BINS) / (2 * BINS);
    const float x = side * (float)picture->columns / 2 + away * normal[0];
    const float y = side * (float)picture->rows / 2 + away * normal[1];
    const ws_row_line line = {{x - length / 2 * normal[1], x + length / 2 * normal[1]},
                              {y + length / 2 * normal[0], y - length / 2 * normal[0]},
                              length * (float)(end - first) / BINS};
    ws_row_line *lines = (ws_row_line *)picture->lines;
    if (!WS_APPEND(&lesson->study_memory, lines, picture->line_count, line))
        return WS_FAIL_MEMORY(err);
    picture->lines = lines;
    return WS_OK;
}

/* `usual` is the density in all pictures together, or NULL. */
static ws_status add_lines(ws_lesson *lesson, ws_studied_picture *picture, int angle, const float *usual,
                           ws_error *err)
{
    const row_profile profile = profile_of(picture, angle);
    float density[BINS], highest = 0, mean = 0, ground = 0;
    density_of(&profile, density);
    for (int i = 0; i < BINS; i++) {
        density[i] *= usual ? usual[i] : 1;
        highest = ws_maxf(highest, density[i]);
        mean += density[i] * profile.ground[i];
        ground += profile.ground[i];
    }
    const float floor = mean / ground / 2;
    for (int first = 0, end = 0; first < BINS; first = end + 1) {
        float peak = 0;
        for (end = first; end < BINS && density[end] > floor + edge_share * least_peak * (highest - floor);
             end++)
            peak = ws_maxf(peak, density[end]);
        if (peak <= floor + least_peak * (highest - floor))
            continue;
        int from = first, to = end;
        while (density[from] < floor + edge_share * (peak - floor))
            from++;
        while (density[to - 1] < floor + edge_share * (peak - floor))
            to--;
        WS_TRY(add_line(lesson, picture, angle, from, to, err));
    }
    return WS_OK;
}

/* Two or three plants always stand in something like a line. */
static bool has_many_plants(const ws_lesson *lesson, const ws_studied_picture *picture)
{
    int shown = 0;
    for (int i = 0; i < picture->plant_count; i++)
        shown += lesson->plants[picture->first_plant + i].cells >= WS_LEAST_SHOWN_CELLS;
    return shown >= 6;
}

/* Returns the angle that most pictures share, or -1. */
static int measure_piling(const ws_lesson *lesson, row_piling *pilings, int *looked)
{
    float all[ANGLES] = {0};
    for (int i = 0; i < lesson->picture_count; i++) {
        const ws_studied_picture *picture = &lesson->pictures[i];
        if (picture->line_count > 0 || picture->plant_count == 0)
            continue;
        ++*looked;
        for (int angle = 0; angle < ANGLES; angle++) {
            const row_profile profile = profile_of(picture, angle);
            pilings[i].at[angle] = piling_of(&profile);
        }
        divide_by_median(pilings[i].at);
        for (int angle = 0; angle < ANGLES; angle++)
            all[angle] += ws_minf(pilings[i].at[angle], 2 * (float)clear_contrast);
    }
    divide_by_median(all);
    const int best = best_angle(all, 0, ANGLES - 1);
    /* Fewer pictures agree more easily by chance. */
    return all[best] > shared_contrast + 1.0 / ws_max(*looked, 1) ? best : -1;
}

ws_status ws_rows_find(ws_lesson *lesson, ws_error *err)
{
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    row_piling *pilings =
        WS_TRY_ALLOC(ws_region_alloc(&memory, (size_t)lesson->picture_count, sizeof *pilings), err);
    int looked = 0, found = 0;
    const int shared = measure_piling(lesson, pilings, &looked);
    row_profile together = {{0}, {0}};
    for (int i = 0; i < lesson->picture_count; i++) {
        row_piling *own = &pilings[i];
        const int best = best_angle(own->at, 0, ANGLES - 1);
        const int near = best_angle(own->at, shared - NEAR_ANGLES, shared + NEAR_ANGLES);
        const bool clear = own->at[best] > clear_contrast && has_many_plants(lesson, &lesson->pictures[i]);
        own->shared = shared >= 0 && piling_at(own->at, near) > (clear ? own->at[best] / 2 : least_contrast);
        own->angle = own->shared ? near : clear ? best : -1;
        found += own->shared || clear;
        const row_profile profile = profile_of(&lesson->pictures[i], near);
        for (int bin = 0; own->shared && bin < BINS; bin++) {
            together.plants[bin] += profile.plants[bin];
            together.ground[bin] += profile.ground[bin];
        }
    }
    float usual[BINS];
    density_of(&together, usual);
    for (int i = 0; 2 * found >= looked && i < lesson->picture_count; i++)
        if (pilings[i].shared || pilings[i].angle >= 0)
            WS_TRY(add_lines(lesson, &lesson->pictures[i], pilings[i].angle, pilings[i].shared ? usual : NULL,
                             err));
    return WS_OK;
}
