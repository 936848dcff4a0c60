#include "machine/calibration/camera_fit.h"

#include "base/num.h"
#include "base/order.h"

/* The largest residuals that pass, as shares of the picture's longer side: 0.5 and 1 pixel of 640. No ground
 * is quite flat. */
#define LENS_TOLERANCE (0.5 / 640)
#define GROUND_TOLERANCE (1.0 / 640)
#define FOCAL_ERROR 0.01
#define HEIGHT_DISAGREEMENT 0.15
#define MOST_TURN_DEG 1.0
#define YAW_DISAGREEMENT_DEG 30.0
#define PLACE_DISAGREEMENT_MM 150.0

enum { FEWEST_FOR_LENS = 6, FEWEST_FOR_GROUND = 3, POSE_UNKNOWNS = WS_PLANE_UNKNOWNS | WS_PLACE_UNKNOWNS };

typedef struct bundle {
    ws_station stations[WS_MAX_SIGHTINGS];
    int count;
    const ws_target_sighting *first;
    double errors[WS_UNKNOWNS];
} bundle;

static int longer_side(const ws_camera_settings *camera)
{
    return ws_max(camera->width, camera->height);
}

static ws_status gather(const ws_target_sighting *sightings, int count, int fewest,
                        const ws_camera_settings *camera, bundle *b, ws_error *err)
{
    if (count < fewest)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "the target was found in %d pictures, and %d are needed; keep it sharp and evenly "
                       "lit, with its three large dots in view, or print it larger",
                       count, fewest);
    *b = (bundle){.count = count, .first = sightings};
    for (int i = 0; i < count; i++)
        b->stations[i] = ws_station_of(&sightings[i], camera);
    return WS_OK;
}

/* A small sheet looks nearly the same at the opposite tilt, so the fit starts from the best of many. */
static ws_status find_pose(ws_station *station, ws_error *err)
{
    enum { MOST_TILT_DEG = 60, STEP_DEG = 12 };
    ws_station tried = *station;
    double least_px = INFINITY;
    for (int pitch = -MOST_TILT_DEG; pitch <= MOST_TILT_DEG; pitch += STEP_DEG)
        for (int roll = -MOST_TILT_DEG; roll <= MOST_TILT_DEG; roll += STEP_DEG) {
            tried.values[WS_PITCH] = pitch;
            tried.values[WS_ROLL] = roll;
            const double miss_px = ws_station_place(&tried) ? ws_station_miss_px(&tried) : INFINITY;
            if (miss_px < least_px) {
                least_px = miss_px;
                *station = tried;
            }
        }
    return ws_adjust(station, 1, 0, POSE_UNKNOWNS, NULL, err);
}

static double mean_miss(const bundle *b, double (*miss_of)(const ws_station *), int *dots)
{
    double sum = 0;
    *dots = 0;
    for (const ws_station *station = b->stations; station < b->stations + b->count; station++) {
        sum += pow(miss_of(station), 2) * station->sighting->count;
        *dots += station->sighting->count;
    }
    return sqrt(sum / *dots);
}

/* Leaves out up to a quarter of the sightings, where the sheet was bent, moving or propped up. */
static ws_status adjust_most(bundle *b, unsigned shared, unsigned own, double tolerance_px,
                             ws_fit_report *report, ws_error *err)
{
    for (int spare = b->count / 4;; spare--) {
        WS_TRY(ws_adjust(b->stations, b->count, shared, own, b->errors, err));
        report->residual_px = mean_miss(b, ws_station_miss_px, &report->dots);
        double misses_px[WS_MAX_SIGHTINGS] = {0};
        int worst = 0;
        for (int i = 0; i < b->count; i++) {
            misses_px[i] = ws_station_miss_px(&b->stations[i]);
            worst = misses_px[i] > misses_px[worst] ? i : worst;
        }
        const double worst_px = misses_px[worst];
        if (spare == 0 || worst_px < fmax(tolerance_px / 2, 2 * ws_quantile(misses_px, b->count, 0.5)))
            return WS_OK;
        report->left_out[b->stations[worst].sighting - b->first] = true;
        b->stations[worst] = b->stations[--b->count];
    }
}

static ws_status check_residual(const ws_fit_report *report, double tolerance_px, const char *remedy,
                                ws_error *err)
{
    if (report->residual_px <= tolerance_px)
        return WS_OK;
    return WS_FAIL(err, WS_ERR_FORMAT,
                   "the fit is poor: it misses the dots by %.2f mm (%.2f pixels, where %.2f would pass); %s",
                   report->residual_mm, report->residual_px, tolerance_px, remedy);
}

static const char *unseen_place(const bundle *b, const ws_camera_settings *camera)
{
    static const char *const names[3][3] = {{"top left corner", "top edge", "top right corner"},
                                            {"left edge", "middle", "right edge"},
                                            {"bottom left corner", "bottom edge", "bottom right corner"}};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++) {
            const ws_xy spot = {camera->width * (0.05 + 0.45 * column), camera->height * (0.05 + 0.45 * row)};
            double nearest_px = INFINITY;
            for (const ws_station *station = b->stations; station < b->stations + b->count; station++)
                for (int i = 0; i < station->sighting->count; i++)
                    nearest_px = fmin(nearest_px, hypot(station->sighting->pixels[i].x - spot.x,
                                                        station->sighting->pixels[i].y - spot.y));
            if (nearest_px > 0.08 * longer_side(camera))
                return names[row][column];
        }
    return NULL;
}

/* Distortion bends a sheet as a tilt does, so the tilts are looked for again once it is roughly known. */
static ws_status approach_lens(bundle *b, ws_error *err)
{
    for (int i = 0; i < b->count; i++)
        WS_TRY(find_pose(&b->stations[i], err));
    WS_TRY(ws_adjust(b->stations, b->count, 1 << WS_FOCAL_X | 1 << WS_FOCAL_Y | 1 << WS_K1 | 1 << WS_K2,
                     POSE_UNKNOWNS, NULL, err));
    for (int i = 0; i < b->count; i++) {
        ws_station again = b->stations[i];
        WS_TRY(find_pose(&again, err));
        if (ws_station_miss_px(&again) < ws_station_miss_px(&b->stations[i]))
            b->stations[i] = again;
    }
    return WS_OK;
}

static bool reaches_corners(const ws_lens *lens, const ws_camera_settings *camera)
{
    const ws_camera_model model = ws_camera_model_of(&(ws_camera_settings){.lens = *lens, .height_mm = 1});
    for (int corner = 0; corner < 4; corner++) {
        const ws_xy pixel = {corner & 1 ? camera->width - 1 : 0, corner & 2 ? camera->height - 1 : 0};
        if (!ws_camera_to_ground(&model, pixel, &(ws_xy){0}))
            return false;
    }
    return true;
}

static ws_status check_lens(const bundle *b, const ws_lens *lens, const ws_camera_settings *camera,
                            ws_error *err)
{
    const char *unseen = unseen_place(b, camera);
    if (unseen)
        return WS_FAIL(err, WS_ERR_FORMAT, "no dot came near the picture's %s; hold the target there too",
                       unseen);
    int tilted = 0;
    for (const ws_station *station = b->stations; station < b->stations + b->count; station++)
        tilted += hypot(station->values[WS_PITCH] - b->stations[0].values[WS_PITCH],
                        station->values[WS_ROLL] - b->stations[0].values[WS_ROLL]) > 10;
    if (tilted == 0 || !(b->errors[WS_FOCAL_X] < FOCAL_ERROR * lens->focal_x_px))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "these pictures leave the focal length uncertain; also hold the target nearer, and "
                       "tilted by about 30 degrees in several directions");
    if (!reaches_corners(lens, camera))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "the fitted lens does not reach the picture's corners; hold the target further into "
                       "them, and use no fisheye lens");
    return WS_OK;
}

ws_status ws_fit_lens(const ws_target_sighting *sightings, int count, ws_camera_settings *camera,
                      ws_fit_report *report, ws_error *err)
{
    *report = (ws_fit_report){0};
    const ws_camera_settings plain = ws_camera_looking_down(camera->width, camera->height, camera->height_mm,
                                                            camera->height_mm / camera->lens.focal_x_px);
    const double tolerance_px = LENS_TOLERANCE * longer_side(camera);
    bundle b;
    WS_TRY(gather(sightings, count, FEWEST_FOR_LENS, &plain, &b, err));
    WS_TRY(approach_lens(&b, err));
    WS_TRY(adjust_most(&b, WS_LENS_UNKNOWNS, POSE_UNKNOWNS, tolerance_px, report, err));
    /* The last term runs wild beyond the outermost dots, so it is kept only where they clearly call for it.
     */
    if (!(fabs(b.stations[0].values[WS_K3]) > 4 * b.errors[WS_K3])) {
        for (int i = 0; i < b.count; i++)
            b.stations[i].values[WS_K3] = 0;
        WS_TRY(
            ws_adjust(b.stations, b.count, WS_LENS_UNKNOWNS & ~(1U << WS_K3), POSE_UNKNOWNS, b.errors, err));
        report->residual_px = mean_miss(&b, ws_station_miss_px, &report->dots);
    }
    const ws_lens lens = ws_station_model(&b.stations[0]).lens;
    report->residual_mm = report->residual_px * camera->height_mm / lens.focal_x_px;
    WS_TRY(check_residual(report, tolerance_px,
                          "glue the target to a flat board, hold it still, and lock the focus", err));
    WS_TRY(check_lens(&b, &lens, camera, err));
    camera->lens = lens;
    return WS_OK;
}

/* From a sheet in one place, a tilt is barely seen. */
static bool lie_apart(const bundle *b, const ws_camera_settings *camera)
{
    bool quarters[2][2] = {0};
    for (const ws_station *station = b->stations; station < b->stations + b->count; station++)
        for (int i = 0; i < station->sighting->count; i++) {
            const double x = station->sighting->pixels[i].x / camera->width - 0.5;
            const double y = station->sighting->pixels[i].y / camera->height - 0.5;
            quarters[y > 0][x > 0] |= fabs(x) > 0.25 && fabs(y) > 0.25;
        }
    return quarters[0][0] && quarters[0][1] && quarters[1][0] && quarters[1][1];
}

static ws_status place_all(bundle *b, ws_error *err)
{
    for (int i = 0; i < b->count; i++)
        if (!ws_station_place(&b->stations[i]))
            return WS_FAIL(
                err, WS_ERR_FORMAT,
                "by the machine's file, the target lay above the horizon or outside the lens's view; "
                "calibrate the lens, and correct 'pitch' and 'roll' roughly");
    return WS_OK;
}

/* Gives every station the median of their heights. */
static ws_status level(bundle *b, ws_error *err)
{
    double heights[WS_MAX_SIGHTINGS];
    WS_TRY(place_all(b, err));
    for (int i = 0; i < b->count; i++)
        heights[i] = b->stations[i].values[WS_HEIGHT];
    const double height = ws_quantile(heights, b->count, 0.5);
    for (int i = 0; i < b->count; i++)
        b->stations[i].values[WS_HEIGHT] = height;
    return WS_OK;
}

ws_status ws_fit_ground(const ws_target_sighting *sightings, int count, double ruler_mm,
                        ws_camera_settings *camera, ws_fit_report *report, ws_error *err)
{
    *report = (ws_fit_report){0};
    const double tolerance_px = GROUND_TOLERANCE * longer_side(camera),
                 pitch_mm = ruler_mm / WS_RULER_PITCHES;
    bundle b;
    WS_TRY(gather(sightings, count, FEWEST_FOR_GROUND, camera, &b, err));
    WS_TRY(level(&b, err));
    WS_TRY(adjust_most(&b, WS_PLANE_UNKNOWNS, WS_PLACE_UNKNOWNS, tolerance_px, report, err));
    report->residual_mm = pitch_mm * mean_miss(&b, ws_station_miss_pitches, &report->dots);
    WS_TRY(check_residual(report, tolerance_px,
                          "calibrate the lens first, and lay the target flat on even ground", err));
    if (!lie_apart(&b, camera))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "the target must also lie flat towards each corner of the picture");
    const double *found = b.stations[0].values, height_mm = found[WS_HEIGHT] * pitch_mm;
    if (fabs(height_mm / camera->height_mm - 1) > HEIGHT_DISAGREEMENT)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "by the target the lens is %.0f mm high, but the machine's file says %.0f mm; measure "
                       "the printed ruler again, or correct 'height' roughly",
                       height_mm, camera->height_mm);
    camera->height_mm = height_mm;
    camera->pitch_deg = found[WS_PITCH];
    camera->roll_deg = found[WS_ROLL];
    return WS_OK;
}

/* The camera's foot and yaw on the sheet, in millimetres. */
static ws_pose pose_on_sheet(const ws_station *station, const ws_camera_settings *camera)
{
    const double *v = station->values, pitch_mm = camera->height_mm / v[WS_HEIGHT];
    return (ws_pose){v[WS_FOOT_X] * pitch_mm, v[WS_FOOT_Y] * pitch_mm, v[WS_YAW] * M_PI / 180};
}

/* The way from the first station to the furthest, in the camera's own frame without its yaw. */
static ws_status find_travel(const bundle *b, const ws_camera_settings *camera, ws_xy *travel, ws_error *err)
{
    const ws_pose start = pose_on_sheet(&b->stations[0], camera);
    ws_pose furthest = {0};
    for (int i = 1; i < b->count; i++) {
        const ws_pose step = ws_pose_between(start, pose_on_sheet(&b->stations[i], camera));
        furthest = hypot(step.x_mm, step.y_mm) > hypot(furthest.x_mm, furthest.y_mm) ? step : furthest;
    }
    const double least_mm =
        0.25 * ws_min(camera->width, camera->height) * camera->height_mm / camera->lens.focal_y_px;
    if (hypot(furthest.x_mm, furthest.y_mm) < least_mm)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "the target moved only %.0f mm through the view, and %.0f mm are needed; start with it "
            "at the front of the view, and drive slowly",
            hypot(furthest.x_mm, furthest.y_mm), least_mm);
    const double turn_rad = remainder(furthest.turn_rad, 2 * M_PI);
    if (fabs(turn_rad) * 180 / M_PI > MOST_TURN_DEG)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "the machine or the target turned by %.1f degrees; weigh the target down, and drive straight",
            fabs(turn_rad) * 180 / M_PI);
    *travel = ws_pose_undo((ws_pose){.turn_rad = turn_rad / 2}, (ws_xy){furthest.x_mm, furthest.y_mm});
    return WS_OK;
}

ws_status ws_fit_offset(const ws_target_sighting *sightings, int count, ws_xy cross_mm,
                        ws_camera_settings *camera, ws_fit_report *report, ws_error *err)
{
    *report = (ws_fit_report){0};
    bundle b;
    WS_TRY(gather(sightings, count, 2, camera, &b, err));
    WS_TRY(level(&b, err));
    WS_TRY(ws_adjust(b.stations, b.count, 1 << WS_HEIGHT, WS_PLACE_UNKNOWNS, NULL, err));
    report->residual_px = mean_miss(&b, ws_station_miss_px, &report->dots);
    report->residual_mm = mean_miss(&b, ws_station_miss_pitches, &report->dots) * camera->height_mm /
                          b.stations[0].values[WS_HEIGHT];
    WS_TRY(check_residual(report, GROUND_TOLERANCE * longer_side(camera),
                          "calibrate the lens and the ground first, and drive slowly on even ground", err));
    ws_xy travel;
    WS_TRY(find_travel(&b, camera, &travel, err));
    const double yaw_rad = atan2(travel.x, travel.y), yaw_deg = yaw_rad * 180 / M_PI;
    if (fabs(remainder(yaw_deg - camera->yaw_deg, 360)) > YAW_DISAGREEMENT_DEG)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "the ground moved as for a yaw of %.0f degrees, but the machine's file says %.0f; drive "
            "forwards, or correct 'yaw' roughly",
            yaw_deg, camera->yaw_deg);
    const ws_xy seen = ws_pose_undo(pose_on_sheet(&b.stations[0], camera), (ws_xy){0, 0});
    const ws_xy from_foot = ws_pose_apply((ws_pose){.turn_rad = yaw_rad}, seen);
    const ws_xy foot = {cross_mm.x - from_foot.x, cross_mm.y - from_foot.y};
    if (hypot(foot.x - camera->x_mm, foot.y - camera->y_mm) > PLACE_DISAGREEMENT_MM)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "that puts the camera at x = %.0f, y = %.0f mm, but the machine's file says %.0f, %.0f; "
            "check the tool's number and both measures, or correct 'x' and 'y' roughly",
            foot.x, foot.y, camera->x_mm, camera->y_mm);
    camera->x_mm = foot.x;
    camera->y_mm = foot.y;
    camera->yaw_deg = yaw_deg;
    return WS_OK;
}
