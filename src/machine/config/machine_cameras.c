/* [camera] */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "control/geometry/camera_model.h"
#include "machine/config/machine_sections.h"

enum { SMALLEST_PX = 96, LARGEST_PX = 8192 };

typedef struct values {
    ws_camera_settings camera;
    ws_source_settings source;
    char size[32], calibrated_size[32], sensor_mode[32];
    double view_width_mm, focal_px[2], centre_px[2], distortion[5], white_gains[2];
    ws_ini_numbers parts;
} values;

static const char *const sources[] = {"v4l2", "rpicam", "rgbd", "video", "program", NULL};
static const char *const formats[] = {"yuyv", "mjpeg", NULL};

#define FIELD(member) WS_INI_FIELD(values, member)
static const ws_ini_key keys[] = {
    {"source", WS_INI_CHOICE, FIELD(source.kind), .choices = sources, .needed = "v4l2"},
    {"path", WS_INI_PATH, FIELD(source.path)},
    {"number", WS_INI_WHOLE, FIELD(source.number), .max = 15},
    {"format", WS_INI_CHOICE, FIELD(source.format), .choices = formats},
    {"depth_path", WS_INI_PATH, FIELD(source.depth_path)},
    {"depth_lens", WS_INI_PATH, FIELD(source.depth_lens)},
    {"size", WS_INI_TEXT, FIELD(size), .needed = "640x480"},
    {"rate", WS_INI_NUMBER, FIELD(camera.frames_per_s), WS_UNIT_HZ, 8, 240},
    {"latency", WS_INI_NUMBER, FIELD(source.latency_ms), WS_UNIT_MS, WS_LEAST_LATENCY_MS, WS_MOST_LATENCY_MS},
    {"exposure", WS_INI_NUMBER, FIELD(source.exposure_ms), WS_UNIT_MS, 0.01, 100},
    {"gain", WS_INI_NUMBER, FIELD(source.gain), .min = 1, .max = 10000},
    {"white_balance", WS_INI_NUMBER, FIELD(source.white_balance_k), WS_UNIT_KELVIN, 2000, 12000},
    {"white_gains", WS_INI_NUMBER, FIELD(white_gains), .min = 0.1, .max = 16},
    {"sensor_mode", WS_INI_TEXT, FIELD(sensor_mode)},
    {"focus", WS_INI_NUMBER, FIELD(source.focus_mm), WS_UNIT_MM, 50, 100000},
    {"x", WS_INI_NUMBER, FIELD(camera.x_mm), WS_UNIT_MM, -WS_FARTHEST_MM, WS_FARTHEST_MM},
    {"y", WS_INI_NUMBER, FIELD(camera.y_mm), WS_UNIT_MM, -5000, 5000},
    {"height", WS_INI_NUMBER, FIELD(camera.height_mm), WS_UNIT_MM, 100, 5000, .needed = "800 mm"},
    {"pitch", WS_INI_NUMBER, FIELD(camera.pitch_deg), WS_UNIT_DEG, -60, 60},
    {"roll", WS_INI_NUMBER, FIELD(camera.roll_deg), WS_UNIT_DEG, -60, 60},
    {"yaw", WS_INI_NUMBER, FIELD(camera.yaw_deg), WS_UNIT_DEG, -360, 360},
    {"view_width", WS_INI_NUMBER, FIELD(view_width_mm), WS_UNIT_MM, 50, 5000},
    {"focal", WS_INI_NUMBER, FIELD(focal_px), WS_UNIT_PX, 20, 50000},
    {"centre", WS_INI_NUMBER, FIELD(centre_px), WS_UNIT_PX, 0, LARGEST_PX},
    {"distortion", WS_INI_NUMBER, FIELD(distortion), .min = -100, .max = 100},
    {"calibrated_size", WS_INI_TEXT, FIELD(calibrated_size)},
    {"ignore", WS_INI_NUMBERS, FIELD(parts), WS_UNIT_PX, 0, LARGEST_PX},
    {"mask", WS_INI_PATH, FIELD(camera.mask)},
    {0}};

/* A lock that silently did nothing would be worse than a refusal. */
static ws_status check_keys_fit(const ws_ini_section *section, ws_source_kind kind, ws_error *err)
{
    enum { V4L2 = 1 << WS_SOURCE_V4L2, RPICAM = 1 << WS_SOURCE_RPICAM };
    static const struct {
        const char *key;
        int kinds;
        const char *remedy;
    } limits[] = {{"path", ~RPICAM, "choose the camera with 'number = 0'"},
                  {"path", ~(1 << WS_SOURCE_PROGRAM), "delete the line"},
                  {"number", RPICAM, "choose the camera with 'path'"},
                  {"sensor_mode", RPICAM, "delete the line"},
                  {"focus", RPICAM, "focus the lens by hand, and delete the line"},
                  {"format", V4L2, "delete the line"},
                  {"depth_path", V4L2, "delete the line"},
                  {"depth_lens", V4L2, "delete the line"},
                  {"exposure", V4L2 | RPICAM, "lock it in the program that sends the frames"},
                  {"gain", V4L2 | RPICAM, "lock it in the program that sends the frames"},
                  {"white_balance", V4L2, "rpicam takes 'white_gains = RED, BLUE'"},
                  {"white_gains", RPICAM, "v4l2 takes 'white_balance = 5500 K'"}};
    for (int i = 0; i < WS_COUNT(limits); i++)
        if (!(limits[i].kinds >> kind & 1) && ws_ini_find(section, limits[i].key))
            return WS_INI_FAIL(section, limits[i].key, err, "'%s' does not work with 'source = %s'; %s",
                               limits[i].key, sources[kind], limits[i].remedy);
    return WS_OK;
}

static ws_status read_size(const ws_ini_section *section, const char *key, const char *text, int *width_px,
                           int *height_px, ws_error *err)
{
    char *end = NULL;
    const long width = strtol(text, &end, 10);
    const long height = strtol(end + strspn(end, " xX*\xC3\x97"), &end, 10);
    end += strspn(end, " ");
    if ((*end && strcmp(end, "px") != 0) || width < SMALLEST_PX || width > LARGEST_PX ||
        height < SMALLEST_PX || height > LARGEST_PX)
        return WS_INI_FAIL(section, key, err, "write the size as in 640x480, with sides from %d to %d",
                           SMALLEST_PX, LARGEST_PX);
    *width_px = (int)width;
    *height_px = (int)height;
    return WS_OK;
}

static ws_status read_rpicam(const ws_ini_section *section, values *v, ws_error *err)
{
    ws_source_settings *source = &v->source;
    if (source->width % 2 != 0 || source->height % 2 != 0)
        return WS_INI_FAIL(section, "size", err,
                           "rpicam-vid needs an even width and height, such as 640x480");
    /* A lens that hunts for focus blurs frames, and changes its view. */
    if (source->focus_mm == 0)
        source->focus_mm = v->camera.height_mm / cos(v->camera.pitch_deg * M_PI / 180);
    return *v->sensor_mode ? read_size(section, "sensor_mode", v->sensor_mode, &source->mode_width,
                                       &source->mode_height, err)
                           : WS_OK;
}

static ws_status read_source(const ws_ini_section *section, const ws_machine_file *file, values *v,
                             ws_error *err)
{
    ws_source_settings *source = &v->source;
    WS_TRY(check_keys_fit(section, source->kind, err));
    source->frames_per_s = v->camera.frames_per_s;
    source->red_gain = v->white_gains[0];
    source->blue_gain = v->white_gains[1];
    if (source->kind != WS_SOURCE_RPICAM && source->kind != WS_SOURCE_PROGRAM && !*source->path)
        return WS_INI_FAIL(section, "source", err, "this source needs a line such as 'path = %s'",
                           source->kind == WS_SOURCE_V4L2 ? "/dev/video0" : "FILE");
    if (source->kind == WS_SOURCE_RPICAM)
        WS_TRY(read_rpicam(section, v, err));
    if (!*source->depth_path != !*source->depth_lens)
        return WS_INI_FAIL(section, "depth_path", err,
                           "'depth_path' and 'depth_lens = camera.json' go together");
    if (source->exposure_ms > 1000 / source->frames_per_s)
        return WS_INI_FAIL(section, "exposure", err, "a frame lasts only %.1f ms; shorten the exposure",
                           1000 / source->frames_per_s);
    for (int i = 0; i < file->machine.camera_count; i++) {
        const ws_source_settings *other = &file->sources[i];
        const bool exclusive = source->kind <= WS_SOURCE_RPICAM || strcmp(source->path, "-") == 0;
        if (exclusive && other->number == source->number && strcmp(other->path, source->path) == 0)
            return WS_INI_FAIL(section, "path", err, "camera %d is this device already; give each its own %s",
                               i + 1, *source->path ? "path" : "number");
    }
    return WS_OK;
}

static ws_status read_lens(const ws_ini_section *section, values *v, ws_error *err)
{
    ws_camera_settings *camera = &v->camera;
    const bool calibrated = v->focal_px[0] > 0;
    if (calibrated == (v->view_width_mm > 0))
        return WS_INI_FAIL(section, "view_width", err,
                           "give one of 'view_width = 740 mm', the ground across the picture when it looks "
                           "straight down, and 'focal = 692, 692 px'");
    char size[32];
    snprintf(size, sizeof size, "%dx%d", camera->width, camera->height);
    if (calibrated && *v->calibrated_size && strcmp(size, v->calibrated_size) != 0)
        return WS_INI_FAIL(section, "size", err,
                           "the lens was calibrated at %s; go back to that, or delete 'calibrated_size' and "
                           "calibrate again",
                           v->calibrated_size);
    const double focal_px =
        calibrated ? v->focal_px[0] : camera->width * camera->height_mm / v->view_width_mm;
    const bool centred = !ws_ini_find(section, "centre");
    const double *d = v->distortion;
    camera->lens = (ws_lens){.focal_x_px = focal_px,
                             .focal_y_px = calibrated ? v->focal_px[1] : focal_px,
                             .centre_x_px = centred ? (camera->width - 1) / 2.0 : v->centre_px[0],
                             .centre_y_px = centred ? (camera->height - 1) / 2.0 : v->centre_px[1],
                             .k1 = d[0],
                             .k2 = d[1],
                             .p1 = d[2],
                             .p2 = d[3],
                             .k3 = d[4]};
    const double angle_deg = 2 * atan(camera->width / 2.0 / focal_px) * 180 / M_PI;
    if (angle_deg < 5 || angle_deg > 140)
        return WS_INI_FAIL(section, calibrated ? "focal" : "view_width", err,
                           "that would be a lens %.0f degrees wide; check this line and the height",
                           angle_deg);
    if (camera->lens.centre_x_px >= camera->width || camera->lens.centre_y_px >= camera->height)
        return WS_INI_FAIL(section, "centre", err, "lies outside the picture; calibrate again at this size");
    ws_ground_box view;
    if (!ws_camera_view(camera, &view))
        return WS_INI_FAIL(section, "pitch", err,
                           "the camera sees no ground nearby; check its angles and lens");
    return WS_OK;
}

static ws_status read_parts(const ws_ini_section *section, values *v, ws_error *err)
{
    ws_camera_settings *camera = &v->camera;
    if (v->parts.count % 4 != 0)
        return WS_INI_FAIL(section, "ignore", err,
                           "write each box as 'ignore = LEFT, TOP, WIDTH, HEIGHT px'");
    if (v->parts.count > 4 * WS_MAX_PARTS)
        return WS_INI_FAIL(section, "ignore", err, "more than %d boxes; paint them into a 'mask' instead",
                           WS_MAX_PARTS);
    for (const double *n = v->parts.values; camera->part_count < v->parts.count / 4; n += 4) {
        if (n[2] < 1 || n[3] < 1 || n[0] + n[2] > camera->width || n[1] + n[3] > camera->height)
            return WS_INI_FAIL(
                section, "ignore", err,
                "box %d is empty or leaves the picture; its numbers are LEFT, TOP, WIDTH, HEIGHT",
                camera->part_count + 1);
        camera->parts[camera->part_count++] = (ws_pixel_box){(int)n[0], (int)n[1], (int)n[2], (int)n[3]};
    }
    return WS_OK;
}

ws_status ws_read_camera_section(const ws_ini_section *section, ws_machine_file *file, ws_error *err)
{
    ws_machine *machine = &file->machine;
    if (machine->camera_count == WS_MAX_CAMERAS)
        return WS_INI_FAIL(section, "", err, "one program runs up to %d cameras", WS_MAX_CAMERAS);
    values v = {.camera.frames_per_s = 30};
    WS_TRY(ws_ini_bind(section, keys, &v, err));
    WS_TRY(read_size(section, "size", v.size, &v.camera.width, &v.camera.height, err));
    v.source.width = v.camera.width;
    v.source.height = v.camera.height;
    WS_TRY(read_source(section, file, &v, err));
    WS_TRY(read_lens(section, &v, err));
    WS_TRY(read_parts(section, &v, err));
    if (machine->mode != WS_MODE_FALLOW && v.camera.height_mm < 1.5 * machine->crop_height_mm)
        return WS_INI_FAIL(section, "height", err,
                           "too low over a crop %g mm tall; raise the camera, or correct 'crop_height'",
                           machine->crop_height_mm);
    for (int i = 0; i < machine->camera_count; i++) {
        const ws_camera_settings *other = &machine->cameras[i];
        if (other->x_mm == v.camera.x_mm && other->y_mm == v.camera.y_mm &&
            other->height_mm == v.camera.height_mm)
            return WS_INI_FAIL(section, "x", err, "camera %d is in the same place; give each its own 'x'",
                               i + 1);
    }
    /* A program says when its frames were taken, and a video that drives no real tool is likely a recording.
     */
    const bool recorded = v.source.kind == WS_SOURCE_VIDEO && file->outputs == WS_OUTPUTS_DRY_RUN;
    v.camera.latency_unknown =
        !ws_ini_find(section, "latency") && v.source.kind != WS_SOURCE_PROGRAM && !recorded;
    if (v.camera.latency_unknown)
        ws_warnings_set(&machine->warnings, WS_WARNING_LATENCY_UNMEASURED, true);
    file->sources[machine->camera_count] = v.source;
    machine->cameras[machine->camera_count++] = v.camera;
    return WS_OK;
}
