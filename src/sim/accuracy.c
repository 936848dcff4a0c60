#include "sim/accuracy.h"

#include "base/num.h"

enum { BINS_PER_MM = 10, GLIMPSE_SPACING_MM = 20 };

static void add_error(ws_errors *errors, double mm)
{
    errors->bins[(int)fmin(mm * BINS_PER_MM, WS_ERROR_BINS - 1)]++;
    errors->count++;
    errors->sum_mm += mm;
    errors->worst_mm = fmax(errors->worst_mm, mm);
}

double ws_errors_within_mm(const ws_errors *errors, double share)
{
    uint64_t below = 0;
    for (int bin = 0; bin < WS_ERROR_BINS - 1 && errors->count > 0; bin++) {
        below += errors->bins[bin];
        if ((double)below >= share * (double)errors->count)
            return (bin + 1.0) / BINS_PER_MM;
    }
    return errors->count > 0 ? errors->worst_mm : NAN;
}

void ws_accuracy_frame(ws_accuracy *a, int camera, ws_glimpse glimpse)
{
    struct ws_glimpses *past = &a->cameras[camera];
    if (camera == 0 && past->count == 0)
        a->metre_start = glimpse;
    if (past->count == 0 ||
        fabs(glimpse.actual.y_mm - past->ring[past->newest].actual.y_mm) >= GLIMPSE_SPACING_MM) {
        past->newest = (past->newest + 1) % WS_GLIMPSES;
        past->count = ws_min(past->count + 1, WS_GLIMPSES);
        past->ring[past->newest] = glimpse;
    }
    const ws_pose actual = ws_pose_between(a->metre_start.actual, glimpse.actual);
    if (camera == 0 && actual.y_mm >= 1000) {
        const ws_pose believed = ws_pose_between(a->metre_start.believed, glimpse.believed);
        add_error(&a->odometry, hypot(believed.x_mm - actual.x_mm, believed.y_mm - actual.y_mm) * 1000 /
                                    hypot(actual.x_mm, actual.y_mm));
        a->metre_start = glimpse;
    }
}

void ws_accuracy_pulse(ws_accuracy *a, const ws_machine *machine, int tool, ws_xy meant, ws_xy landed)
{
    const double x_mm = machine->tools[tool].x_mm;
    int camera = 0;
    for (int i = 1; i < machine->camera_count; i++)
        camera =
            fabs(machine->cameras[i].x_mm - x_mm) < fabs(machine->cameras[camera].x_mm - x_mm) ? i : camera;
    const ws_pose mount = {machine->cameras[camera].x_mm, machine->cameras[camera].y_mm, 0};
    const struct ws_glimpses *past = &a->cameras[camera];
    for (int age = 0; age < past->count; age++) {
        const ws_glimpse *glimpse = &past->ring[(past->newest + WS_GLIMPSES - age) % WS_GLIMPSES];
        const ws_xy seen = ws_pose_undo(ws_pose_then(glimpse->believed, mount), meant);
        if (seen.y < 0 && age + 1 < past->count)
            continue;
        const ws_xy soil = ws_pose_apply(ws_pose_then(glimpse->actual, mount),
                                         (ws_xy){seen.x * glimpse->scale, seen.y * glimpse->scale});
        add_error(&a->aim, hypot(soil.x - landed.x, soil.y - landed.y));
        return;
    }
}
