#include "machine/calibration/adjust.h"

#include <string.h>

#include "base/memory.h"

enum { MOST_ROUNDS = 200 };

ws_station ws_station_of(const ws_target_sighting *sighting, const ws_camera_settings *camera)
{
    const ws_lens *l = &camera->lens;
    return (ws_station){sighting,
                        {l->focal_x_px, l->focal_y_px, l->centre_x_px, l->centre_y_px, l->k1, l->k2, l->p1,
                         l->p2, l->k3, 1, camera->pitch_deg, camera->roll_deg}};
}

ws_camera_model ws_station_model(const ws_station *station)
{
    const double *v = station->values;
    return ws_camera_model_of(&(ws_camera_settings){.lens = {v[WS_FOCAL_X], v[WS_FOCAL_Y], v[WS_CENTRE_X],
                                                             v[WS_CENTRE_Y], .k1 = v[WS_K1], .k2 = v[WS_K2],
                                                             .k3 = v[WS_K3], .p1 = v[WS_P1], .p2 = v[WS_P2]},
                                                    .x_mm = v[WS_FOOT_X],
                                                    .y_mm = v[WS_FOOT_Y],
                                                    .height_mm = v[WS_HEIGHT],
                                                    .pitch_deg = v[WS_PITCH],
                                                    .roll_deg = v[WS_ROLL],
                                                    .yaw_deg = v[WS_YAW]});
}

bool ws_station_place(ws_station *station)
{
    double *v = station->values;
    v[WS_HEIGHT] = 1;
    v[WS_YAW] = v[WS_FOOT_X] = v[WS_FOOT_Y] = 0;
    const ws_camera_model model = ws_station_model(station);
    const ws_target_sighting *sighting = station->sighting;
    ws_match matches[WS_TARGET_DOTS];
    for (int i = 0; i < sighting->count; i++) {
        matches[i].to = sighting->places[i];
        if (!ws_camera_to_ground(&model, sighting->pixels[i], &matches[i].from))
            return false;
    }
    const ws_pose pose = ws_pose_fit(matches, sighting->count, &v[WS_HEIGHT]);
    v[WS_YAW] = pose.turn_rad * 180 / M_PI;
    v[WS_FOOT_X] = pose.x_mm;
    v[WS_FOOT_Y] = pose.y_mm;
    return true;
}

/* Two numbers for each dot. Returns the sum of their squares. */
static double find_misses(const ws_station *station, double *misses)
{
    const ws_camera_model model = ws_station_model(station);
    const ws_target_sighting *sighting = station->sighting;
    double sum = 0;
    for (int i = 0; i < sighting->count; i++, misses += 2) {
        ws_xy pixel = {0};
        const bool seen = ws_camera_to_pixel(&model, sighting->places[i], &pixel);
        misses[0] = sighting->pixels[i].x - pixel.x;
        misses[1] = sighting->pixels[i].y - pixel.y;
        sum += seen ? misses[0] * misses[0] + misses[1] * misses[1] : INFINITY;
    }
    return sum;
}

double ws_station_miss_px(const ws_station *station)
{
    double misses[2 * WS_TARGET_DOTS];
    return sqrt(find_misses(station, misses) / station->sighting->count);
}

double ws_station_miss_pitches(const ws_station *station)
{
    const ws_camera_model model = ws_station_model(station);
    const ws_target_sighting *sighting = station->sighting;
    double sum = 0;
    for (int i = 0; i < sighting->count; i++) {
        ws_xy p;
        if (!ws_camera_to_ground(&model, sighting->pixels[i], &p))
            return INFINITY;
        sum += pow(p.x - sighting->places[i].x, 2) + pow(p.y - sighting->places[i].y, 2);
    }
    return sqrt(sum / sighting->count);
}

/* The normal equations. Each station's own unknowns come first, and the shared ones last. */
typedef struct problem {
    int count, size;
    unsigned shared, own;
    double *normal, *factor; /* lower triangles */
    double *gradient, *step;
    ws_station *trial;
} problem;

/* -1 for one that is held. */
static int column_of(const problem *p, int station, int unknown)
{
    const unsigned bit = 1U << unknown;
    const int owns = __builtin_popcount(p->own);
    if (p->own & bit)
        return station * owns + __builtin_popcount(p->own & (bit - 1));
    return p->shared & bit ? p->count * owns + __builtin_popcount(p->shared & (bit - 1)) : -1;
}

static double dot(const double *a, const double *b, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* The slopes are differences, so that the fit is of the very model that the machine uses. */
static void add_station(problem *p, const ws_station *station, int index)
{
    const int rows = 2 * station->sighting->count;
    double misses[2 * WS_TARGET_DOTS] = {0}, slopes[WS_UNKNOWNS][2 * WS_TARGET_DOTS] = {0};
    int columns[WS_UNKNOWNS], used = 0;
    find_misses(station, misses);
    for (int unknown = 0; unknown < WS_UNKNOWNS; unknown++) {
        columns[used] = column_of(p, index, unknown);
        if (columns[used] < 0)
            continue;
        const double nudge = 1e-6;
        ws_station nudged = *station;
        nudged.values[unknown] += nudge;
        find_misses(&nudged, slopes[used]);
        for (int row = 0; row < rows; row++)
            slopes[used][row] = (misses[row] - slopes[used][row]) / nudge;
        used++;
    }
    for (int a = 0; a < used; a++) {
        p->gradient[columns[a]] += dot(slopes[a], misses, rows);
        for (int b = 0; b < used; b++)
            if (columns[b] <= columns[a])
                p->normal[columns[a] * p->size + columns[b]] += dot(slopes[a], slopes[b], rows);
    }
}

/* Cholesky's. Stations share nothing among themselves, so the row of one starts at its own block. */
static bool factorise(problem *p, double damping)
{
    const int size = p->size, owns = __builtin_popcount(p->own);
    for (int i = 0; i < size; i++) {
        const int first = i < p->count * owns ? i - i % owns : 0;
        double *row = p->factor + i * size;
        for (int k = first; k <= i; k++) {
            const double *other = p->factor + k * size;
            const double rest = p->normal[i * size + k] * (k == i ? 1 + damping : 1) -
                                dot(row + first, other + first, k - first);
            if (k == i && !(rest > 0))
                return false;
            row[k] = k == i ? sqrt(rest) : rest / other[k];
        }
    }
    return true;
}

/* In place. */
static void solve(const problem *p, double *x)
{
    const int size = p->size;
    for (int i = 0; i < size; i++)
        x[i] = (x[i] - dot(p->factor + i * size, x, i)) / p->factor[i * size + i];
    for (int i = size - 1; i >= 0; i--) {
        x[i] /= p->factor[i * size + i];
        for (int k = 0; k < i; k++)
            x[k] -= p->factor[i * size + k] * x[i];
    }
}

static double cost_of(const ws_station *stations, int count)
{
    double cost = 0, misses[2 * WS_TARGET_DOTS];
    for (int i = 0; i < count; i++)
        cost += find_misses(&stations[i], misses);
    return cost;
}

static double try_step(problem *p, const ws_station *stations, double damping)
{
    if (!factorise(p, damping))
        return INFINITY;
    memcpy(p->step, p->gradient, (size_t)p->size * sizeof *p->step);
    solve(p, p->step);
    for (int i = 0; i < p->count; i++) {
        p->trial[i] = stations[i];
        for (int unknown = 0; unknown < WS_UNKNOWNS; unknown++) {
            const int column = column_of(p, i, unknown);
            p->trial[i].values[unknown] += column >= 0 ? p->step[column] : 0;
        }
    }
    return cost_of(p->trial, p->count);
}

static void descend(problem *p, ws_station *stations)
{
    double cost = cost_of(stations, p->count), damping = 1e-3;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        memset(p->normal, 0, (size_t)p->size * (size_t)p->size * sizeof *p->normal);
        memset(p->gradient, 0, (size_t)p->size * sizeof *p->gradient);
        for (int i = 0; i < p->count; i++)
            add_station(p, &stations[i], i);
        const double before = cost;
        while (!((cost = try_step(p, stations, damping)) < before))
            if ((damping *= 10) > 1e6)
                return;
        memcpy(stations, p->trial, (size_t)p->count * sizeof *stations);
        damping /= 5;
        if (cost > before * (1 - 1e-7))
            return;
    }
}

static void find_errors(problem *p, const ws_station *stations, double *errors)
{
    int freedom = -p->size;
    for (int i = 0; i < p->count; i++)
        freedom += 2 * stations[i].sighting->count;
    const double variance = cost_of(stations, p->count) / freedom;
    const bool determined = factorise(p, 0);
    for (int unknown = 0; unknown < WS_UNKNOWNS; unknown++) {
        errors[unknown] = INFINITY;
        if (!determined || !(p->shared >> unknown & 1))
            continue;
        const int column = column_of(p, 0, unknown);
        memset(p->step, 0, (size_t)p->size * sizeof *p->step);
        p->step[column] = variance;
        solve(p, p->step);
        errors[unknown] = sqrt(p->step[column]);
    }
}

ws_status ws_adjust(ws_station *stations, int count, unsigned shared, unsigned own,
                    double errors[WS_UNKNOWNS], ws_error *err)
{
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    const size_t size = (size_t)count * (size_t)__builtin_popcount(own) + (size_t)__builtin_popcount(shared);
    problem p = {.count = count,
                 .size = (int)size,
                 .shared = shared,
                 .own = own,
                 .normal = ws_region_alloc(&memory, size * size, sizeof(double)),
                 .factor = ws_region_alloc(&memory, size * size, sizeof(double)),
                 .gradient = ws_region_alloc(&memory, size, sizeof(double)),
                 .step = ws_region_alloc(&memory, size, sizeof(double)),
                 .trial = ws_region_alloc(&memory, (size_t)count, sizeof *stations)};
    if (!p.normal || !p.factor || !p.gradient || !p.step || !p.trial)
        return WS_FAIL_MEMORY(err);
    descend(&p, stations);
    if (errors)
        find_errors(&p, stations, errors);
    return WS_OK;
}
