#include <weedsight/control.h>

static const struct {
    const char *name, *text;
} holds[WS_HOLD_COUNT] = {
    [WS_HOLD_DISARMED] = {"disarmed", "The machine is disarmed."},
    [WS_HOLD_NO_FRAMES] = {"no_frames", "A camera sends no frames. Check its cable."},
    [WS_HOLD_TOO_SLOW] =
        {"too_slow", "The computer cannot keep up. End other programs, or use a smaller model or frames."},
    [WS_HOLD_DARK] = {"dark", "The picture is too dark. Add light, or lengthen the exposure."},
    [WS_HOLD_GLARE] = {"glare", "The picture is glaring. Shade the ground, or shorten the exposure."},
    [WS_HOLD_BLUR] = {"blur", "The picture is blurred. Clean and focus the lens, or shorten the exposure."},
    [WS_HOLD_NO_ODOMETRY] =
        {"no_odometry", "Neither the cameras nor a wheel can follow the ground, or no poses are coming."},
    [WS_HOLD_STOPPED] = {"stopped", "The machine stands still."},
    [WS_HOLD_REVERSING] = {"reversing", "The machine is reversing."},
    [WS_HOLD_SECTION] = {"section", "The guidance system has closed a section."},
    [WS_HOLD_TOO_FAST] = {"too_fast", "The machine is too fast, and misses ground. Slow down."},
    [WS_HOLD_UNFAMILIAR] =
        {"unfamiliar", "The model does not know this field. Check the crop's name, or teach it the field."},
};

const char *ws_hold_name(ws_hold reason)
{
    return holds[reason].name;
}

const char *ws_hold_text(ws_hold reason)
{
    return holds[reason].text;
}
