/* Two pictures overlap if enough spots that look alike also agree on one way to lay the first on the second.
 */
#include <math.h>
#include <stdlib.h>

#include "base/num.h"
#include "data/overlap/landmarks.h"

enum { MOST_BITS_APART = 17, MOST_GUESSES = 64, LEAST_AGREEING = 8, REFITS = 3 };

#define TOLERANCE_PIXELS 3.0
#define STILL_PIXELS 4.0
/* Of the spots of a picture that has not moved, this share must be in the other. */
#define STILL_SHARE 0.4

typedef struct match {
    const ws_landmark *from, *to;
    bool agrees;
} match;

typedef struct matches {
    match items[WS_LANDMARKS];
    int count;
} matches;

/* to = rows * (x, y, 1), in sixteenths of a pixel. */
typedef struct point_mapping {
    double rows[2][3];
} point_mapping;

static double map(const point_mapping *m, int axis, double x, double y)
{
    return m->rows[axis][0] * x + m->rows[axis][1] * y + m->rows[axis][2];
}

static double determinant(const point_mapping *m)
{
    return m->rows[0][0] * m->rows[1][1] - m->rows[0][1] * m->rows[1][0];
}

static bool mirrors(const match *m)
{
    return m->from->mirrored != m->to->mirrored;
}

static int turn_of(const match *m)
{
    return m->to->angle + (mirrors(m) ? m->from->angle : -m->from->angle);
}

static int growth_of(const match *m)
{
    return m->to->size - m->from->size;
}

static bool same_pose(const match *a, const match *b)
{
    const int turn = (turn_of(a) - turn_of(b) + 128 + 1024) % 256 - 128;
    return mirrors(a) == mirrors(b) && abs(turn) <= 18 && abs(growth_of(a) - growth_of(b)) <= 6;
}

static point_mapping mapping_of(const match *m)
{
    const double scale = exp2(growth_of(m) / 16.0), angle = turn_of(m) * M_PI / 128,
                 flip = mirrors(m) ? -1 : 1;
    const double c = scale * cos(angle), s = scale * sin(angle);
    point_mapping result = {{{c, -s * flip, 0}, {s, c * flip, 0}}};
    result.rows[0][2] = m->to->x - map(&result, 0, m->from->x, m->from->y);
    result.rows[1][2] = m->to->y - map(&result, 1, m->from->x, m->from->y);
    return result;
}

static double length(double x, double y)
{
    return sqrt(x * x + y * y);
}

/* The tolerance grows by `slack` times the distance from `seed`, which alone gives only a rough mapping. */
static int mark_agreeing(matches *all, const match *seed, const point_mapping *m, double slack)
{
    const double scale = sqrt(fabs(determinant(m)));
    int count = 0;
    for (match *one = all->items; one < all->items + all->count; one++) {
        const double x = one->from->x, y = one->from->y;
        one->agrees =
            same_pose(one, seed) && length(map(m, 0, x, y) - one->to->x, map(m, 1, x, y) - one->to->y) <
                                        16 * TOLERANCE_PIXELS * fmax(scale, 1) +
                                            slack * scale * length(x - seed->from->x, y - seed->from->y);
        count += one->agrees;
    }
    return count;
}

/* Least squares. A pull towards the mapping so far settles what spots in a line leave open. */
static void refit(const matches *all, point_mapping *m)
{
    const double pull = 16 * 16 * 50;
    double count = 0, mean[4] = {0};
    for (const match *one = all->items; one < all->items + all->count; one++) {
        const double values[4] = {one->from->x, one->from->y, one->to->x, one->to->y};
        count += one->agrees;
        for (int i = 0; one->agrees && i < 4; i++)
            mean[i] += (values[i] - mean[i]) / count;
    }
    for (int axis = 0; axis < 2; axis++) {
        double *row = m->rows[axis];
        double xx = pull, xy = 0, yy = pull, xt = pull * row[0], yt = pull * row[1];
        for (const match *one = all->items; one < all->items + all->count; one++) {
            if (!one->agrees)
                continue;
            const double x = one->from->x - mean[0], y = one->from->y - mean[1];
            const double target = (axis ? one->to->y : one->to->x) - mean[2 + axis];
            xx += x * x;
            xy += x * y;
            yy += y * y;
            xt += x * target;
            yt += y * target;
        }
        row[0] = (xt * yy - yt * xy) / (xx * yy - xy * xy);
        row[1] = (yt * xx - xt * xy) / (xx * yy - xy * xy);
        row[2] = mean[2 + axis] - row[0] * mean[0] - row[1] * mean[1];
    }
}

/* Returns how many matches agree with the best mapping. */
static int best_mapping(matches *all, point_mapping *best)
{
    int most = 0;
    const int guesses = ws_min(all->count, MOST_GUESSES);
    for (int guess = 0; guess < guesses; guess++) {
        const match *seed = &all->items[guess * all->count / guesses];
        point_mapping m = mapping_of(seed);
        int count = mark_agreeing(all, seed, &m, 0.25);
        for (int left = REFITS - 1; left >= 0 && count > ws_max(most, LEAST_AGREEING - 1); left--) {
            refit(all, &m);
            count = mark_agreeing(all, seed, &m, 0.03 * left);
            if (left == 0 && count > most) {
                most = count;
                *best = m;
            }
        }
    }
    return most;
}

static double shared_ground(const ws_landmarks *a, const ws_landmarks *b, const point_mapping *m)
{
    enum { GRID = 40 };
    int inside = 0;
    for (int row = 0; row < GRID; row++) {
        for (int column = 0; column < GRID; column++) {
            const double x = 16 * a->width * (column + 0.5) / GRID, y = 16 * a->height * (row + 0.5) / GRID;
            const double u = map(m, 0, x, y) / 16, v = map(m, 1, x, y) / 16;
            inside += u >= 0 && v >= 0 && u <= b->width && v <= b->height;
        }
    }
    const double a_over_b = fabs(determinant(m)) * a->width * a->height / ((double)b->width * b->height);
    return fmin(1, inside * fmax(1, a_over_b) / (GRID * GRID));
}

/* `looks` are those of `among`, side by side. */
static const ws_landmark *most_alike(const ws_landmark *spot, const ws_landmarks *among,
                                     const uint64_t *looks)
{
    /* The distance above the place, so that one minimum gives both. */
    int best = (MOST_BITS_APART + 1) * WS_LANDMARKS;
    for (int i = 0; i < among->count; i++)
        best = ws_min(best, ws_looks_distance(spot->looks, looks[i]) * WS_LANDMARKS + i);
    return best / WS_LANDMARKS <= MOST_BITS_APART ? &among->spots[best % WS_LANDMARKS] : NULL;
}

double ws_landmarks_overlap(const ws_landmarks *a, const ws_landmarks *b)
{
    if (a->width > 0 && a->checksum == b->checksum)
        return 1;
    uint64_t looks[WS_LANDMARKS];
    for (int i = 0; i < b->count; i++)
        looks[i] = b->spots[i].looks;
    matches moved = {.count = 0};
    int still = 0;
    for (const ws_landmark *spot = a->spots; spot < a->spots + a->count; spot++) {
        const match one = {spot, most_alike(spot, b, looks), false};
        if (one.to && length(one.to->x - spot->x, one.to->y - spot->y) < 16 * STILL_PIXELS)
            still++;
        else if (one.to)
            moved.items[moved.count++] = one;
    }
    point_mapping m = {0};
    const int agreeing = best_mapping(&moved, &m);
    if (still >= ws_max(LEAST_AGREEING, 4 * agreeing) && still >= STILL_SHARE * ws_min(a->count, b->count))
        return 1;
    return agreeing >= LEAST_AGREEING ? shared_ground(a, b, &m) : 0;
}
