#include "control/odometry/overhead.h"

#include "base/num.h"
#include "base/order.h"

/* A 640x480 camera gets cells of two pixels. */
enum { FEWEST_CELLS = 320 * 240, MOST_CELLS = 140000 };

static bool shows_machine(const ws_camera_settings *camera, const ws_image *mask, int x, int y)
{
    for (int i = 0; i < camera->part_count; i++) {
        const ws_pixel_box part = camera->parts[i];
        if (x >= part.left && x - part.left < part.width && y >= part.top && y - part.top < part.height)
            return true;
    }
    if (!mask || !mask->pixels)
        return false;
    const uint8_t *rgbx = ws_image_row(mask, y) + 4 * (size_t)x;
    return rgbx[0] + rgbx[1] + rgbx[2] < 3 * 64;
}

static ws_overhead_source find_source(const ws_overhead *view, const ws_camera_settings *camera,
                                      const ws_image *mask, ws_xy place)
{
    ws_xy p;
    if (!ws_camera_to_pixel(&view->model, (ws_xy){camera->x_mm + place.x, camera->y_mm + place.y}, &p) ||
        !(p.x > -0.5 && p.x < camera->width - 0.51 && p.y > -0.5 && p.y < camera->height - 0.51))
        return (ws_overhead_source){.shrunken = -1 - WS_COVER_OUT_OF_VIEW};
    if (shows_machine(camera, mask, (int)lround(p.x), (int)lround(p.y)))
        return (ws_overhead_source){.shrunken = -1 - WS_COVER_MACHINE};
    const int width = view->shrunken_width, height = view->shrunken_height;
    const double x = ws_limit((p.x + 0.5) * width / camera->width - 0.5, 0, width - 1.001);
    const double y = ws_limit((p.y + 0.5) * height / camera->height - 0.5, 0, height - 1.001);
    return (ws_overhead_source){(float)p.x, (float)p.y, (int)y * width + (int)x,
                                (uint8_t)lround(128 * (x - floor(x))), (uint8_t)lround(128 * (y - floor(y)))};
}

static ws_status size_grid(ws_overhead *view, const ws_camera_settings *camera, ws_error *err)
{
    ws_ground_box box;
    if (ws_min(camera->width, camera->height) < 96 || !ws_camera_view(camera, &box))
        return WS_FAIL(
            err, WS_ERR_ARGUMENT,
            "a camera must look at the ground, with at least 96 pixels a side; check its size, lens "
            "and angles");
    const double width_mm = box.right_mm - box.left_mm, length_mm = box.front_mm - box.rear_mm;
    const double pixels = (camera->width - 1.0) * (camera->height - 1.0);
    const double shrink =
        fmax(camera->width * camera->height >= 4 * FEWEST_CELLS ? 2 : 1, sqrt(pixels / MOST_CELLS));
    view->mm_per_pixel = sqrt(width_mm * length_mm / pixels);
    view->pitch_mm = shrink * view->mm_per_pixel;
    view->shrunken_width = (int)(camera->width / shrink);
    view->shrunken_height = (int)(camera->height / shrink);
    view->columns = (int)(width_mm / view->pitch_mm + 1e-3) + 1;
    view->rows = (int)(length_mm / view->pitch_mm + 1e-3) + 1;
    view->first =
        (ws_xy){(box.left_mm + box.right_mm - (view->columns - 1) * view->pitch_mm) / 2 - camera->x_mm,
                (box.rear_mm + box.front_mm - (view->rows - 1) * view->pitch_mm) / 2 - camera->y_mm};
    if (ws_min(view->columns, view->rows) < 64)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "a camera's view of %.0f by %.0f mm is too narrow to follow the ground", width_mm,
                       length_mm);
    return WS_OK;
}

ws_status ws_overhead_init(ws_overhead *view, const ws_camera_settings *camera, const ws_image *mask,
                           ws_error *err)
{
    *view = (ws_overhead){
        .model = ws_camera_model_of(camera), .frame_width = camera->width, .frame_height = camera->height};
    WS_TRY(ws_size_check(camera->width, camera->height, err));
    WS_TRY(size_grid(view, camera, err));
    const size_t cells = (size_t)view->columns * (size_t)view->rows;
    const size_t shrunken = (size_t)view->shrunken_width * (size_t)view->shrunken_height;
    view->sources = ws_region_alloc(&view->memory, cells, sizeof *view->sources);
    view->luma = ws_region_alloc(&view->memory, cells, 1);
    view->cover = ws_region_alloc(&view->memory, cells, 1);
    view->rgbx_row =
        ws_region_alloc(&view->memory, 4 * (size_t)view->shrunken_width + WS_IMAGE_SPARE_BYTES, 1);
    view->shrunken_luma = ws_region_alloc(&view->memory, shrunken, 1);
    view->shrunken_cover = ws_region_alloc(&view->memory, shrunken, 1);
    if (!view->sources || !view->luma || !view->cover || !view->rgbx_row || !view->shrunken_luma ||
        !view->shrunken_cover)
        return WS_FAIL_MEMORY(err);
    for (int row = 0; row < view->rows; row++)
        for (int column = 0; column < view->columns; column++)
            view->sources[row * view->columns + column] =
                find_source(view, camera, mask, ws_overhead_place(view, column, row));
    return WS_OK;
}

void ws_overhead_free(ws_overhead *view)
{
    ws_resampler_free(view->resampler);
    ws_region_free(&view->memory);
}

static void split_colours(const uint8_t *restrict rgbx, int count, uint8_t *restrict luma,
                          uint8_t *restrict cover)
{
    for (int x = 0; x < count; x++) {
        const int16_t r = rgbx[4 * x], g = rgbx[4 * x + 1], b = rgbx[4 * x + 2];
        const int16_t sum = (int16_t)(r + 2 * g + b), excess_green = (int16_t)(2 * g - r - b);
        luma[x] = (uint8_t)(sum >> 2);
        cover[x] = excess_green > (sum >> 4) + 4 && g > r ? WS_COVER_GREEN : WS_COVER_SOIL;
    }
}

static ws_status shrink(ws_overhead *view, const ws_frame *frame, ws_error *err)
{
    WS_TRY(ws_frame_check(frame, err));
    if (frame->width != view->frame_width || frame->height != view->frame_height)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "a frame is %dx%d, but its camera is set up for %dx%d; correct the size, or calibrate again",
            frame->width, frame->height, view->frame_width, view->frame_height);
    const int width = view->shrunken_width;
    if (!view->resampler || !ws_resampler_fits(view->resampler, frame)) {
        ws_resample_options options = {.width = width, .height = view->shrunken_height};
        WS_TRY(ws_isa_choose(&options.isa, err));
        ws_resampler_free(view->resampler);
        WS_TRY(ws_resampler_create(frame, &options, &view->resampler, err));
    }
    ws_resampler_bind(view->resampler, frame);
    for (int y = 0; y < view->shrunken_height; y++) {
        ws_resampler_row(view->resampler, y, view->rgbx_row, 0);
        split_colours(view->rgbx_row, width, view->shrunken_luma + y * width,
                      view->shrunken_cover + y * width);
    }
    return WS_OK;
}

static void redraw(const ws_overhead *view)
{
    const int width = view->shrunken_width, cells = view->columns * view->rows;
    const ws_overhead_source *sources = view->sources;
    const uint8_t *luma = view->shrunken_luma, *cover = view->shrunken_cover;
    uint8_t *restrict to_luma = view->luma, *restrict to_cover = view->cover;
    for (int i = 0; i < cells; i++) {
        const int at = sources[i].shrunken, right = sources[i].right;
        if (at < 0) {
            to_cover[i] = (uint8_t)(-1 - at);
            continue;
        }
        const int upper = 128 * luma[at] + right * (luma[at + 1] - luma[at]);
        const int lower = 128 * luma[at + width] + right * (luma[at + width + 1] - luma[at + width]);
        to_luma[i] = (uint8_t)((128 * upper + sources[i].down * (lower - upper) + 8192) >> 14);
        to_cover[i] = cover[at];
    }
}

/* Focus compares the contrast between near cells with that between far ones, which depends little on the
 * light or the soil: about 0.5 for a sharp picture, and 1/16 for a smooth ramp. `squares` are the mean
 * squared differences over 1, 2 and 8 cells. The sensor's noise adds alike to all three, and is taken off. */
static double focus_of(const double squares[3])
{
    const double most_noise = 18, noise = fmin(squares[0], most_noise);
    return ws_limit((squares[1] - noise) / fmax(squares[2] - noise, most_noise), 0, 1);
}

static void judge_picture(ws_overhead *view)
{
    enum { FAR = 8, STRIDE = 4, BURNT_OUT = 250 };
    const int steps[2] = {1, view->columns}, reaches[3] = {1, 2, FAR};
    int64_t count = 1, light = 0, burnt = 0, sums[2][3] = {{0}};
    for (int row = 0; row + FAR < view->rows; row += STRIDE)
        for (int at = row * view->columns; at + FAR < (row + 1) * view->columns; at += STRIDE) {
            const uint8_t *luma = view->luma + at, *cover = view->cover + at;
            if (cover[0] < WS_COVER_SOIL || cover[FAR] < WS_COVER_SOIL ||
                cover[FAR * steps[1]] < WS_COVER_SOIL)
                continue;
            count++;
            light += luma[0];
            burnt += luma[0] >= BURNT_OUT;
            for (int axis = 0; axis < 2; axis++)
                for (int i = 0; i < 3; i++) {
                    const int change = luma[reaches[i] * steps[axis]] - luma[0];
                    sums[axis][i] += change * change;
                }
        }
    const double n = (double)count;
    view->brightness = (double)light / 255 / n;
    view->glare = (double)burnt / n;
    view->focus = 1;
    /* A jolt blurs one direction only, so the worse counts. */
    for (int axis = 0; axis < 2; axis++)
        view->focus =
            fmin(view->focus, focus_of((double[]){(double)sums[axis][0] / n, (double)sums[axis][1] / n,
                                                  (double)sums[axis][2] / n}));
}

ws_status ws_overhead_draw(ws_overhead *view, const ws_frame *frame, ws_error *err)
{
    WS_TRY(shrink(view, frame, err));
    redraw(view);
    judge_picture(view);
    return WS_OK;
}

double ws_overhead_colourfulness(const ws_overhead *view)
{
    enum { ROWS = 12, STRIDE = 2 };
    /* Sums of brightness, green and red, and of their products with themselves and with brightness. */
    double count = 0, sums[3] = {0}, squares[3] = {0}, products[3] = {0};
    for (int row = 0; row < ROWS; row++) {
        ws_resampler_row(view->resampler, (2 * row + 1) * view->shrunken_height / (2 * ROWS), view->rgbx_row,
                         0);
        for (int x = 0; x < view->shrunken_width; x += STRIDE) {
            const uint8_t *rgb = view->rgbx_row + 4 * x;
            const double values[3] = {(rgb[0] + 2 * rgb[1] + rgb[2]) / 4.0, 2 * rgb[1] - rgb[0] - rgb[2],
                                      rgb[0] - rgb[2]};
            count++;
            for (int i = 0; i < 3; i++) {
                sums[i] += values[i];
                squares[i] += values[i] * values[i];
                products[i] += values[i] * values[0];
            }
        }
    }
    /* A tint is the part of each hue that follows the brightness. */
    const double spread = squares[0] - sums[0] * sums[0] / count + 1;
    double left = 0;
    for (int i = 1; i < 3; i++) {
        const double shared = products[i] - sums[i] * sums[0] / count;
        left += squares[i] - sums[i] * sums[i] / count - shared * shared / spread;
    }
    return sqrt(fmax(left, 0) * count) / (sums[0] + 1);
}

double ws_overhead_height_mm(const ws_overhead *view, const ws_depth *depth)
{
    enum { SIDE = 20, FEWEST = 20 };
    const double *sight = view->model.axes[2], set_mm = view->model.height_mm;
    double heights_mm[SIDE * SIDE];
    int count = 0;
    for (int i = 0; i < SIDE * SIDE; i++) {
        const int column = (2 * (i % SIDE) + 1) * view->columns / (2 * SIDE);
        const int row = (2 * (i / SIDE) + 1) * view->rows / (2 * SIDE);
        if (view->cover[row * view->columns + column] != WS_COVER_SOIL)
            continue;
        const ws_overhead_source *source = &view->sources[row * view->columns + column];
        const int measured = depth->values[lroundf(source->y) * depth->width + lroundf(source->x)];
        const ws_xy place = ws_overhead_place(view, column, row);
        const double expected_mm = sight[0] * place.x + sight[1] * place.y - sight[2] * set_mm;
        if (measured > 0)
            heights_mm[count++] = set_mm * measured * depth->unit_mm / expected_mm;
    }
    return count >= FEWEST ? ws_quantile(heights_mm, count, 0.5) : 0;
}
