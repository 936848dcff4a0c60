/* All that the driver is told: why the tools are held, and what is amiss although they go on. */
#include <weedsight/control.h>

typedef struct notice {
    const char *name, *cause, *remedy;
} notice;

static const notice holds[WS_HOLD_COUNT] = {
    [WS_HOLD_DISARMED] = {"disarmed", "The machine is disarmed.", "Arm it."},
    [WS_HOLD_NO_FRAMES] = {"no_frames", "A camera sends no frames.", "Check its cable."},
    [WS_HOLD_TOO_SLOW] = {"too_slow", "The computer cannot keep up.",
                          "End other programs, or use a smaller model or frames."},
    [WS_HOLD_DARK] = {"dark", "The picture is too dark.", "Add light, or lengthen the exposure."},
    [WS_HOLD_GLARE] = {"glare", "The picture is glaring.", "Shade the ground, or shorten the exposure."},
    [WS_HOLD_BLUR] = {"blur", "The picture is blurred.",
                      "Clean and focus the lens, or shorten the exposure."},
    [WS_HOLD_NO_ODOMETRY] = {"no_odometry",
                             "Neither the cameras nor a wheel can follow the ground, or no poses are coming.",
                             "Slow down, or check the wheel."},
    [WS_HOLD_STOPPED] = {"stopped", "The machine stands still.", "Drive on."},
    [WS_HOLD_REVERSING] = {"reversing", "The machine is reversing.",
                           "If it is not, check the camera's yaw and the wheel's pins."},
    [WS_HOLD_SECTION] = {"section", "The guidance system has closed a section.", "Open it there."},
    [WS_HOLD_TOO_FAST] = {"too_fast", "The machine is too fast, and misses ground.", "Slow down."},
    [WS_HOLD_UNFAMILIAR] = {"unfamiliar", "The model does not know this field.",
                            "Check the crop's name, or teach it the field."},
};

static const notice warnings[WS_WARNING_COUNT] = {
    /* The settings */

    /* Pictures and motion */

    /* Devices */

    /* The computer */
    [WS_WARNING_NO_PRIORITY] = {"no_priority",
                                "There is no real-time priority, so a busy computer may stop the tools.",
                                "Run it as the service, which grants that."},
};

_Static_assert(WS_HOLD_COUNT <= 32 && WS_WARNING_COUNT <= 64, "a set of these must fit its bits");

const char *ws_hold_name(ws_hold reason)
{
    return holds[reason].name;
}

const char *ws_hold_text(ws_hold reason)
{
    return holds[reason].cause;
}

const char *ws_hold_remedy(ws_hold reason)
{
    return holds[reason].remedy;
}

const char *ws_warning_name(ws_warning warning)
{
    return warnings[warning].name;
}

const char *ws_warning_text(ws_warning warning)
{
    return warnings[warning].cause;
}

const char *ws_warning_remedy(ws_warning warning)
{
    return warnings[warning].remedy;
}

void ws_warnings_set(uint64_t *set, ws_warning warning, bool raised)
{
    *set = (*set & ~(UINT64_C(1) << warning)) | (uint64_t)raised << warning;
}
