/* A USB camera, and the depth device that may go with it. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "device/source.h"
#include "device/v4l2.h"
#include "image/formats.h"

typedef struct usb_camera {
    ws_v4l2 colour, depth;
    ws_image decoded;
    ws_rgbd_camera lens;
    ws_registration *registration;
    ws_depth raw, registered;
} usb_camera;

/* The automatic mode goes off first, because until then a driver refuses or ignores the value. A camera keeps
 * its controls when it is closed, so what is not locked now is set free of an earlier lock. */
static ws_status lock_controls(ws_v4l2 *device, const ws_source_settings *s, ws_error *err)
{
    /* Or else the camera lowers its frame rate in dim light. Not all have this control. */
    ws_v4l2_set(device, V4L2_CID_EXPOSURE_AUTO_PRIORITY, 0, "frame rate", NULL);
    if (s->exposure_ms > 0) {
        WS_TRY(ws_v4l2_set(device, V4L2_CID_EXPOSURE_AUTO, V4L2_EXPOSURE_MANUAL, "exposure", err));
        WS_TRY(ws_v4l2_set(device, V4L2_CID_EXPOSURE_ABSOLUTE, (int)lround(s->exposure_ms * 10),
                           "exposure (in steps of 0.1 ms)", err));
    } else {
        ws_v4l2_reset(device, V4L2_CID_EXPOSURE_AUTO);
    }
    if (s->gain > 0) {
        ws_v4l2_set(device, V4L2_CID_AUTOGAIN, 0, "gain", NULL); /* USB cameras have none */
        WS_TRY(ws_v4l2_set(device, V4L2_CID_GAIN, (int)lround(s->gain), "gain", err));
    } else {
        ws_v4l2_reset(device, V4L2_CID_GAIN);
        ws_v4l2_reset(device, V4L2_CID_AUTOGAIN);
    }
    if (s->white_balance_k > 0) {
        WS_TRY(ws_v4l2_set(device, V4L2_CID_AUTO_WHITE_BALANCE, 0, "white balance", err));
        WS_TRY(ws_v4l2_set(device, V4L2_CID_WHITE_BALANCE_TEMPERATURE, (int)lround(s->white_balance_k),
                           "white balance", err));
    } else {
        ws_v4l2_reset(device, V4L2_CID_AUTO_WHITE_BALANCE);
    }
    return WS_OK;
}

static ws_status start_depth(usb_camera *c, const ws_source_settings *s, ws_error *err)
{
    WS_TRY(ws_rgbd_camera_read(s->depth_lens, &c->lens, err));
    if (c->lens.colour.width != s->width || c->lens.colour.height != s->height)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s is for %dx%d colour frames, but the machine's file says %dx%d",
                       s->depth_lens, c->lens.colour.width, c->lens.colour.height, s->width, s->height);
    if (c->lens.has_depth_lens)
        WS_TRY(ws_registration_create(&c->lens, &c->registration, err));
    const ws_intrinsics *size = c->lens.has_depth_lens ? &c->lens.depth : &c->lens.colour;
    WS_TRY(ws_depth_reserve(&c->raw, size->width, size->height, c->lens.depth_unit_mm, err));
    WS_TRY(ws_v4l2_open(&c->depth, s->depth_path, V4L2_PIX_FMT_Z16, size->width, size->height,
                        s->frames_per_s, err));
    return ws_v4l2_stream(&c->depth, err);
}

static ws_status start(ws_source *source, ws_error *err)
{
    usb_camera *c = source->state;
    const ws_source_settings *s = source->settings;
    const uint32_t format = s->format == WS_V4L2_MJPEG ? V4L2_PIX_FMT_MJPEG : V4L2_PIX_FMT_YUYV;
    WS_TRY(ws_v4l2_open(&c->colour, s->path, format, s->width, s->height, s->frames_per_s, err));
    WS_TRY(lock_controls(&c->colour, s, err));
    WS_TRY(ws_v4l2_stream(&c->colour, err));
    return *s->depth_path ? start_depth(c, s, err) : WS_OK;
}

/* False for a damaged JPEG, which a busy bus gives now and then. */
static bool view_colour(usb_camera *c, ws_frame *frame)
{
    const struct v4l2_pix_format *format = &c->colour.format;
    if (format->pixelformat == V4L2_PIX_FMT_MJPEG) {
        const bool good =
            ws_jpeg_decode(c->colour.bytes, c->colour.held.bytesused, 0, &c->decoded, NULL) == WS_OK;
        *frame = c->decoded.frame;
        return good;
    }
    *frame = ws_frame_packed(WS_PIXEL_YUYV, (int)format->width, (int)format->height, c->colour.bytes);
    frame->strides[0] = format->bytesperline;
    const uint32_t encoding =
        format->ycbcr_enc ? format->ycbcr_enc : (uint32_t)V4L2_MAP_YCBCR_ENC_DEFAULT(format->colorspace);
    const uint32_t range = format->quantization
                               ? format->quantization
                               : (uint32_t)V4L2_MAP_QUANTIZATION_DEFAULT(false, format->colorspace, encoding);
    frame->bt709 = encoding == V4L2_YCBCR_ENC_709;
    frame->full_range = range == V4L2_QUANTIZATION_FULL_RANGE;
    return true;
}

/* Depth that was not taken with the colour frame shows other ground, so that frame goes without. */
static ws_status add_depth(ws_source *source, ws_capture *capture, ws_error *err)
{
    usb_camera *c = source->state;
    const double near_s = 0.6 / source->settings->frames_per_s;
    bool taken = false;
    WS_TRY(ws_v4l2_take(&c->depth, &taken, err));
    struct pollfd polled = {.fd = c->depth.fd};
    if (c->depth.time_s < capture->time_s - near_s &&
        ws_source_wait(source, &polled, 1, ws_clock_s() + near_s, NULL) == WS_OK)
        WS_TRY(ws_v4l2_take(&c->depth, &taken, err));
    if (!c->depth.bytes || fabs(c->depth.time_s - capture->time_s) > near_s)
        return WS_OK;
    for (int y = 0; y < c->raw.height; y++)
        memcpy(c->raw.values + (size_t)y * (size_t)c->raw.width,
               c->depth.bytes + (size_t)y * c->depth.format.bytesperline, 2 * (size_t)c->raw.width);
    if (c->registration)
        WS_TRY(ws_depth_register(c->registration, &c->raw, &c->registered, err));
    capture->depth = c->registration ? &c->registered : &c->raw;
    return WS_OK;
}

static ws_status next(ws_source *source, ws_capture *capture, ws_error *err)
{
    usb_camera *c = source->state;
    const double until_s = ws_source_deadline_s(source);
    for (bool taken = false; !taken || !view_colour(c, &capture->frame);) {
        if (ws_clock_s() > until_s)
            return WS_FAIL(err, WS_ERR_IO, "%s gives only damaged frames; check its cable", c->colour.path);
        struct pollfd polled = {.fd = c->colour.fd};
        WS_TRY(ws_source_wait(source, &polled, 1, until_s + WS_STALL_S / 4, err));
        WS_TRY(ws_v4l2_take(&c->colour, &taken, err));
    }
    capture->time_s = c->colour.time_s;
    return c->depth.path ? add_depth(source, capture, err) : WS_OK;
}

static void stop(ws_source *source)
{
    usb_camera *c = source->state;
    ws_v4l2_close(&c->colour);
    ws_v4l2_close(&c->depth);
    ws_image_free(&c->decoded);
    ws_registration_free(c->registration);
    ws_depth_free(&c->raw);
    ws_depth_free(&c->registered);
}

const ws_source_type ws_v4l2_source = {sizeof(usb_camera), start, next, stop};
