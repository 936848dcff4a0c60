#include <inttypes.h>

#include "cli/machine/calibrate.h"

enum { FEWEST_PULSES = 200 }; /* so that one more or less is half a percent */

typedef struct wheel_count_settings {
    double metres;
} wheel_count_settings;

static const cli_option options[] = {{.name = "metres",
                                      .value = "M",
                                      CLI_FIELD(wheel_count_settings, metres),
                                      .min = 2,
                                      .max = 1000,
                                      .required = true,
                                      .help = "the measured distance between the two marks"}};

static void note_count(void *context, const ws_reading *reading)
{
    *(int64_t *)context = reading->pulses;
}

static ws_status count_pulses(ws_sensors *sensors, int64_t *pulses, ws_error *err)
{
    cli_typed typed = CLI_NOTHING_TYPED;
    while (typed == CLI_NOTHING_TYPED) {
        char word[16];
        WS_TRY(cli_listen(0, &typed, word, err));
        ws_sensors_poll(sensors, note_count, pulses);
        cli_progress(-1, "%" PRId64 " pulses", *pulses);
    }
    if (typed == CLI_INPUT_ENDED)
        return WS_FAIL(err, WS_ERR_IO, "the input ended before Enter was pressed; run this in a terminal");
    return WS_OK;
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    WS_SCOPED(ws_machine_file_free_at) ws_machine_file *file = NULL;
    WS_TRY(ws_machine_file_read(call->operands[0], &file, err));
    const double metres = ((const wheel_count_settings *)values)->metres;
    if (!file->sensors.wheel[0].used)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "%s has no [wheel]; add one with its pins, and a guess at "
                       "'pulses_per_metre'",
                       call->operands[0]);
    const ws_sensor_settings wheel_alone = {.wheel = {file->sensors.wheel[0], file->sensors.wheel[1]}};
    ws_sensors *sensors = NULL;
    WS_TRY(ws_sensors_open(&wheel_alone, false, &sensors, err));
    cli_note("Counting. Drive straight to the second mark, %g m on, stop there, and press Enter.", metres);
    int64_t pulses = 0;
    const ws_status status = count_pulses(sensors, &pulses, err);
    ws_sensors_close(sensors);
    WS_TRY(status);
    if (pulses < 0)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "the wheel counted backwards; swap its two pins, and drive forwards");
    if (pulses < FEWEST_PULSES)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "the wheel gave %" PRId64 " pulses, and %d are needed; check its wiring, "
                       "or drive further",
                       pulses, FEWEST_PULSES);
    const double per_metre = (double)pulses / metres;
    WS_JSON_ADD(call->result, "{sI sf}", "pulses", (json_int_t)pulses, "pulses_per_metre", per_metre);
    cli_print(call, "%" PRId64 " pulses in %g m. The file had %g a metre.", pulses, metres,
              file->machine.wheel.pulses_per_m);
    const ws_amendment changes[] = {ws_amendment_of("pulses_per_metre", "%.5g", per_metre),
                                    {"calibrated", "yes"}};
    return cli_amend(call, "wheel", 0, changes, WS_COUNT(changes), err);
}

const cli_command cli_calibrate_wheel = {
    .name = "calibrate wheel",
    .operands = "MACHINE.ini",
    .summary = "count the wheel's pulses per metre",
    .details =
        "Start it with the machine standing at the first of two marks in the field. Drive to the second, and "
        "press Enter. Writes pulses_per_metre into MACHINE.ini.",
    .example = "weedsight calibrate wheel machine.ini --metres 20",
    CLI_SETTINGS(wheel_count_settings, options),
    .run = run,
};
