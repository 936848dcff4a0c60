#include <string.h>

#include "base/clock.h"
#include "cli/machine/calibrate.h"

enum { LOOK_EVERY_MS = 10 };

typedef struct tool_test_settings {
    int tool;
    double seconds, pause_s;
} tool_test_settings;

#define AT(field) CLI_FIELD(tool_test_settings, field)

static const cli_option options[] = {
    {.name = "tool", .value = "N", AT(tool), .min = 1, .max = WS_MAX_TOOLS, .help = "fire only this one"},
    {.name = "seconds",
     .value = "S",
     AT(seconds),
     .preset = "0.5",
     .min = 0.01,
     .max = WS_LONGEST_TEST_S,
     .help = "how long each is on"},
    {.name = "pause", .value = "S", AT(pause_s), .preset = "1", .max = 600, .help = "the wait before each"},
};

ws_status cli_confirm_tools(const ws_machine_file *file, int first, int last, ws_error *err)
{
    char tools[32];
    snprintf(tools, sizeof tools, first == last ? "Tool %d" : "Tools %d to %d", first + 1, last + 1);
    if (file->outputs == WS_OUTPUTS_GPIO)
        cli_note("%s will act FOR REAL. Get everybody clear, and have only water in the tank.", tools);
    else
        cli_note("%s will be gone through as a dry run, as the file does not say 'outputs = gpio'.", tools);
    cli_note("Type fire and Enter to start. Enter or Ctrl-C then stops.");
    cli_typed typed = CLI_NOTHING_TYPED;
    char word[16];
    while (typed == CLI_NOTHING_TYPED)
        WS_TRY(cli_listen(LOOK_EVERY_MS, &typed, word, err));
    if (typed != CLI_LINE_TYPED || strcmp(word, "fire") != 0)
        return WS_FAIL(err, WS_ERR_INTERRUPTED, "not confirmed, so nothing was fired");
    return WS_OK;
}

ws_status cli_attend_tools(ws_safety *safety, int wait_ms, bool *testing, ws_error *err)
{
    cli_typed typed = CLI_NOTHING_TYPED;
    char word[16];
    WS_TRY(cli_listen(wait_ms, &typed, word, err));
    if (typed != CLI_NOTHING_TYPED)
        return WS_FAIL(err, WS_ERR_INTERRUPTED,
                       typed == CLI_LINE_TYPED ? "stopped" : "stopped, as the input has ended");
    ws_safety_status now;
    ws_safety_describe(safety, &now);
    if (now.state == WS_FAULTED)
        return WS_FAIL(err, WS_ERR_IO,
                       "the tools are off after a fault: %s; arm and stop the machine in "
                       "'weedsight run' to clear it",
                       now.fault);
    *testing = now.state == WS_TESTING;
    return WS_OK;
}

/* Waits until no tool is being tested, and `until_s` has come. */
static ws_status attend(ws_safety *safety, double until_s, ws_error *err)
{
    for (bool testing = true; testing || ws_clock_s() < until_s;)
        WS_TRY(cli_attend_tools(safety, LOOK_EVERY_MS, &testing, err));
    return WS_OK;
}

static ws_status fire(cli_call *call, const tool_test_settings *chosen, const ws_machine_file *file,
                      ws_safety *safety, ws_error *err)
{
    const int first = ws_max(chosen->tool - 1, 0), last = chosen->tool ? first : file->machine.tool_count - 1;
    WS_TRY(cli_confirm_tools(file, first, last, err));
    json_t *fired = json_array();
    WS_JSON_ADD(call->result, "{so sb}", "fired", fired, "dry_run", file->outputs != WS_OUTPUTS_GPIO);
    for (int tool = first; tool <= last; tool++) {
        WS_TRY(attend(safety, ws_clock_s() + chosen->pause_s, err));
        WS_TRY(ws_safety_test(safety, tool, chosen->seconds, err));
        const double x_mm = file->machine.tools[tool].x_mm;
        cli_note("Tool %d, %g mm %s of x = 0", tool + 1, fabs(x_mm), x_mm < 0 ? "left" : "right");
        json_array_append_new(fired, json_integer(tool + 1));
        WS_TRY(attend(safety, 0, err));
    }
    cli_print(call, "Done. If a tool acted out of turn, correct the order of 'pins'.");
    return WS_OK;
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    WS_SCOPED(ws_machine_file_free_at) ws_machine_file *file = NULL;
    WS_TRY(ws_machine_file_read(call->operands[0], &file, err));
    const tool_test_settings *chosen = values;
    WS_TRY(cli_check_tool(file, chosen->tool, err));
    file->start_armed = false;
    ws_safety *safety = NULL;
    WS_TRY(ws_safety_start(file, cli_catch_interrupt(), &safety, err));
    const ws_status status = fire(call, chosen, file, safety, err);
    ws_safety_free(safety);
    return status;
}

const cli_command cli_calibrate_tools = {
    .name = "calibrate tools",
    .operands = "MACHINE.ini",
    .summary = "fire each tool in turn",
    .details =
        "Checks the wiring. Nothing fires until you type fire. The guard and the emergency stop work as they "
        "do in 'run', and a latched fault refuses the test.",
    .example = "weedsight calibrate tools machine.ini",
    CLI_SETTINGS(tool_test_settings, options),
    .run = run,
};
