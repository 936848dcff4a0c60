#include "control/geometry/camera_model.h"

/* Turns two axes in their plane, the first towards the second. */
static void turn_axes(double a[3], double b[3], double degrees)
{
    const double c = cos(degrees * M_PI / 180), s = sin(degrees * M_PI / 180);
    for (int i = 0; i < 3; i++) {
        const double turned = c * a[i] + s * b[i];
        b[i] = c * b[i] - s * a[i];
        a[i] = turned;
    }
}

ws_camera_model ws_camera_model_of(const ws_camera_settings *camera)
{
    ws_camera_model model = {.lens = camera->lens,
                             .foot = {camera->x_mm, camera->y_mm},
                             .height_mm = camera->height_mm,
                             .axes = {{1, 0, 0}, {0, -1, 0}, {0, 0, -1}}};
    double *right = model.axes[0], *down = model.axes[1], *sight = model.axes[2];
    turn_axes(right, down, -camera->yaw_deg);
    turn_axes(sight, down, -camera->pitch_deg);
    turn_axes(sight, right, camera->roll_deg);
    return model;
}

static ws_xy distort(const ws_lens *lens, ws_xy p)
{
    const double r2 = p.x * p.x + p.y * p.y;
    const double radial = 1 + r2 * (lens->k1 + r2 * (lens->k2 + r2 * lens->k3));
    return (ws_xy){p.x * radial + 2 * lens->p1 * p.x * p.y + lens->p2 * (r2 + 2 * p.x * p.x),
                   p.y * radial + 2 * lens->p2 * p.x * p.y + lens->p1 * (r2 + 2 * p.y * p.y)};
}

/* How fast the distorted radius grows with the true one. */
static double radial_slope(const ws_lens *lens, ws_xy p)
{
    const double r2 = p.x * p.x + p.y * p.y;
    return 1 + r2 * (3 * lens->k1 + r2 * (5 * lens->k2 + r2 * 7 * lens->k3));
}

bool ws_camera_to_pixel(const ws_camera_model *model, ws_xy ground, ws_xy *pixel)
{
    double seen[3];
    for (int i = 0; i < 3; i++)
        seen[i] = model->axes[i][0] * (ground.x - model->foot.x) +
                  model->axes[i][1] * (ground.y - model->foot.y) - model->axes[i][2] * model->height_mm;
    if (!(seen[2] > 0))
        return false;
    const ws_lens *lens = &model->lens;
    const ws_xy ideal = {seen[0] / seen[2], seen[1] / seen[2]}, p = distort(lens, ideal);
    *pixel = (ws_xy){lens->centre_x_px + lens->focal_x_px * p.x, lens->centre_y_px + lens->focal_y_px * p.y};
    return radial_slope(lens, ideal) > 0;
}

static bool undistort(const ws_lens *lens, ws_xy wanted, ws_xy *ideal)
{
    *ideal = wanted;
    for (int i = 0; i < 100; i++) {
        const ws_xy got = distort(lens, *ideal), miss = {wanted.x - got.x, wanted.y - got.y};
        const double slope = radial_slope(lens, *ideal);
        if (fabs(miss.x) + fabs(miss.y) < 1e-8)
            return slope > 0;
        ideal->x += miss.x / fmax(slope, 0.7);
        ideal->y += miss.y / fmax(slope, 0.7);
    }
    return false;
}

bool ws_camera_to_ground(const ws_camera_model *model, ws_xy pixel, ws_xy *ground)
{
    const ws_lens *lens = &model->lens;
    const ws_xy distorted = {(pixel.x - lens->centre_x_px) / lens->focal_x_px,
                             (pixel.y - lens->centre_y_px) / lens->focal_y_px};
    ws_xy p;
    if (!undistort(lens, distorted, &p))
        return false;
    double ray[3];
    for (int i = 0; i < 3; i++)
        ray[i] = model->axes[0][i] * p.x + model->axes[1][i] * p.y + model->axes[2][i];
    if (!(ray[2] < -1e-6))
        return false;
    const double reach = model->height_mm / -ray[2];
    *ground = (ws_xy){model->foot.x + ray[0] * reach, model->foot.y + ray[1] * reach};
    return true;
}

bool ws_camera_view(const ws_camera_settings *camera, ws_ground_box *view)
{
    enum { STEPS = 32 };
    const ws_camera_model model = ws_camera_model_of(camera);
    *view = (ws_ground_box){INFINITY, -INFINITY, INFINITY, -INFINITY};
    for (int row = 0; row <= STEPS; row++)
        for (int column = 0; column <= STEPS; column++) {
            const ws_xy pixel = {(camera->width - 1.0) * column / STEPS,
                                 (camera->height - 1.0) * row / STEPS};
            ws_xy p;
            if (ws_camera_to_ground(&model, pixel, &p) &&
                hypot(p.x - model.foot.x, p.y - model.foot.y) <= 2 * model.height_mm)
                ws_ground_box_include(view, p);
        }
    return view->left_mm < view->right_mm && view->rear_mm < view->front_mm;
}
