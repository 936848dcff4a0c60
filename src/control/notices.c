/* All that the driver is told: why the tools are held, and what is amiss although they go on. */
#include <weedsight/control.h>

typedef struct notice {
    const char *name, *cause, *remedy;
} notice;

#define DIRTY_LENS                                                                                           \
    "Dust, mist or dirt covers a picture, or a part of it.",                                                 \
        "Clean the lens. If a part of the machine is in view, run 'calibrate mask'."
#define NO_COLOUR "A picture has no colour.", "Switch off the camera's night mode, or use a colour camera."
#define CHECK_SENSORS                                                                                        \
    "Measure the camera's height with 'calibrate ground', and a wheel with 'calibrate wheel'."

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
    [WS_HOLD_LIFTED] = {"lifted", "The boom is lifted.",
                        "If it is not, check the work switch and the height sensor."},
    [WS_HOLD_OVER_RATE] = {"over_rate", "The machine is so slow that the nozzles would overdose.",
                           "Speed up, or set 'highest_rate' from the product's label."},
    [WS_HOLD_TOO_FAST] = {"too_fast", "The machine is too fast, and misses ground.", "Slow down."},
    [WS_HOLD_UNFAMILIAR] = {"unfamiliar", "The model does not know this field.",
                            "Check the crop's name, or teach it the field."},
    [WS_HOLD_DIRTY_LENS] = {"dirty_lens", DIRTY_LENS},
    [WS_HOLD_NO_COLOUR] = {"no_colour", NO_COLOUR},
    [WS_HOLD_ROWS_TREATED] = {"rows_treated",
                              "The plants that would be treated stand in a row, as a crop does.",
                              "Check the crop's name, or teach the model this crop."},
    [WS_HOLD_SENSORS_DISAGREE] = {"sensors_disagree",
                                  "A camera and the wheel or GNSS differ by over a quarter of the distance.",
                                  CHECK_SENSORS},
};

static const notice warnings[WS_WARNING_COUNT] = {
    /* The settings */
    [WS_WARNING_UNDER_RATE] = {"under_rate", "The nozzles are fully open, and still give too low a rate.",
                               "Slow down, or fit larger nozzles."},
    [WS_WARNING_NO_WORKING_SPEED] = {"no_working_speed", "The lowest speed is above the top speed.",
                                     "Move the tools further back, or fit smaller nozzles."},
    [WS_WARNING_RATE_UNSET] = {"rate_unset", "The spray rate is not set.",
                               "Write 'rate' and 'highest_rate' from the product's label under [tools]."},
    [WS_WARNING_FLOW_UNMEASURED] = {"flow_unmeasured",
                                    "A nozzle's flow is a guess, and so are the rate and the litres.",
                                    "Catch a minute's spray in a jug, and write 'flow' under [tools]."},
    [WS_WARNING_LAGS_UNMEASURED] = {"lags_unmeasured", "A tool's lags are typical values.",
                                    "Write its own 'opening_lag' and 'closing_lag' under [tools]."},
    [WS_WARNING_HEIGHT_UNCHECKED] =
        {"height_unchecked",
         "No sensor would notice a wrong camera height, so the margin around the crop is wider.",
         "Fit a wheel, GNSS or a height sensor, or bring the tools nearer to the camera."},
    [WS_WARNING_NO_EMERGENCY_STOP] = {"no_emergency_stop", "No emergency stop is wired to the computer.",
                                      "Fit one, and write 'emergency_stop' under [safety]."},
    [WS_WARNING_BOOT_PULL_DOWN] =
        {"boot_pull_down", "A Pi pulls an active-low tool's pin down while it boots.",
         "See that the driver board pulls it up, and write 'off_at_boot = yes' under [tools]."},

    /* Pictures and motion */
    [WS_WARNING_LATENCY_UNMEASURED] =
        {"latency_unmeasured",
         "A camera's latency is not known, so weeds may be missed, and in a crop only large ones are "
         "treated.",
         "Run 'calibrate latency', or drive on at a changing speed if there is a wheel, or GNSS with a "
         "'latency' of its own."},
    [WS_WARNING_LATENCY_OFF] = {"latency_off",
                                "A camera's latency is not what the file says, which is allowed for.",
                                "Run 'calibrate latency', and check that the wheel rolls freely."},
    [WS_WARNING_HEIGHT_OFF] =
        {"height_off",
         "By the wheel or GNSS, a camera's height is not what the file says, which is allowed for.",
         "Measure it with 'calibrate ground'."},
    [WS_WARNING_TILTED] = {"tilted",
                           "A camera's pitch is not what the file says, so margins and pulses are longer.",
                           "Level the machine, and run 'calibrate ground'."},
    [WS_WARNING_WHEEL_SLIP] = {"wheel_slip", "The wheel slips badly, or does not turn.",
                               "Check the wheel and its cable, and run 'calibrate wheel'."},
    [WS_WARNING_SENSORS_DISAGREE] =
        {"sensors_disagree",
         "A camera and the wheel or GNSS differ on the distance, so margins and pulses are longer.",
         CHECK_SENSORS},
    [WS_WARNING_COARSE_PICTURE] =
        {"coarse_picture", "A camera's pixels are too coarse for the model, so small weeds are missed.",
         "Lower the camera, or choose a larger size or a narrower lens."},
    [WS_WARNING_UNFAMILIAR] = {"unfamiliar", "The model does not know this field, and may miss weeds.",
                               "Check what it hits, or teach it the field."},
    [WS_WARNING_DIRTY_LENS] = {"dirty_lens", DIRTY_LENS},
    [WS_WARNING_NO_COLOUR] = {"no_colour", NO_COLOUR},

    /* Devices */
    [WS_WARNING_GNSS_SILENT] = {"gnss_silent", "The GNSS receiver is silent, so nothing is mapped.",
                                "Check its cable and power, or its server."},
    [WS_WARNING_GNSS_UNREADABLE] = {"gnss_unreadable",
                                    "The GNSS receiver sends no readable NMEA, so nothing is mapped.",
                                    "Check baud in the machine file, and switch its NMEA on."},
    [WS_WARNING_GNSS_NO_FIX] = {"gnss_no_fix", "The GNSS receiver gives no position, so nothing is mapped.",
                                "Give its antenna open sky, and switch GGA or RMC on."},
    [WS_WARNING_GNSS_NONSENSE] = {"gnss_nonsense", "The GNSS position leaps or is stuck, and is left out.",
                                  "Check the antenna, and restart the receiver."},
    [WS_WARNING_GNSS_HEADING] = {"gnss_heading", "The GNSS heading does not fit the course, and is left out.",
                                 "Set heading_offset in the machine file."},
    [WS_WARNING_HEIGHT_SILENT] = {"height_silent", "The height sensor is silent.",
                                  "Check its cable and power."},
    [WS_WARNING_HEIGHT_UNREADABLE] = {"height_unreadable", "The height sensor gives no measurement.",
                                      "Clean it, and check baud and protocol in the machine file."},
    [WS_WARNING_LINE_FAILED] = {"line_failed", "The wheel or the arm button cannot be read.",
                                "Check the wiring of its GPIO chip."},
    [WS_WARNING_NO_JOB] = {"no_job", "AgOpenGPS has no job open, so every section is closed.",
                           "Open a field there."},
    [WS_WARNING_GUIDANCE_UNHEARD] = {"guidance_unheard",
                                     "AgIO's broadcasts do not reach a listener on this computer alone.",
                                     "Write 'listen = 0.0.0.0' under [guidance]."},
    [WS_WARNING_CONTROLS_FAILED] = {"controls_failed", "A switch cannot be read, or a lamp cannot be driven.",
                                    "Check the wiring of its GPIO chip."},
    [WS_WARNING_MQTT_LOST] = {"mqtt_lost",
                              "The MQTT broker is out of reach, so a remote stop would not arrive.",
                              "Check the network, and [mqtt] in the machine file."},

    /* The computer */
    [WS_WARNING_NO_PRIORITY] = {"no_priority",
                                "There is no real-time priority, so a busy computer may stop the tools.",
                                "Run it as the service, which grants that."},
    [WS_WARNING_SLOW_DISK] = {"slow_disk",
                              "The disk does not answer, so arming waits and a fault may be forgotten.",
                              "Stop recording, or replace the card."},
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
