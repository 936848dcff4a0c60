#include <inttypes.h>

#include "cli/common/console.h"
#include "cli/machine/pass_summary.h"
#include "machine/run/replay.h"

typedef struct replay_settings {
    const char *machine, *output;
} replay_settings;

static const cli_option options[] = {
    {.name = "machine",
     .value = "MACHINE.ini",
     CLI_FIELD(replay_settings, machine),
     .help = "other settings to try on the same ground (default: those of the pass)"},
    CLI_OUTPUT_OPTION(replay_settings, output, "DIR",
                      "the folder for the new log and maps (default: a new one under runs/)"),
};

static void show_progress(double fraction)
{
    cli_progress(fraction, "replaying");
}

static void explain_changes(const replay_settings *chosen, const ws_replay_result *result)
{
    if (result->plans_changed == 0)
        return;
    const ws_recording_writer *writer = &result->writer;
    if (writer->order != 0)
        cli_note("This pass was recorded by %s version of Weedsight (%s), which %s differently. The new log "
                 "shows what this version would have done.",
                 writer->order < 0 ? "an earlier" : "a later", writer->version,
                 chosen->machine ? "may also have decided" : "decided");
    else if (!chosen->machine)
        cli_warn(
            "this version recorded the pass, so no plan should differ; has the machine's file changed, or a "
            "model, mask or product file that it names?");
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    const replay_settings *chosen = values;
    ws_replay_options replay = {.machine = chosen->machine,
                                .threads = call->threads,
                                .stop = cli_catch_interrupt(),
                                .progress = show_progress};
    WS_TRY(cli_output_folder(chosen->output, "replay", &replay.folder, err));
    ws_replay_result result;
    WS_TRY(ws_replay(call->operands[0], &replay, &result, err));
    if (result.cut_short)
        cli_warn("the recording stops before the end of the pass");
    WS_JSON_ADD(call->result, "{ss sI sI sb}", "recorded_by", result.writer.version, "plans",
                (json_int_t)result.plans, "plans_changed", (json_int_t)result.plans_changed, "cut_short",
                result.cut_short);
    cli_print(call, "%" PRId64 " of %" PRId64 " plans for the tools differ from those of the pass.",
              result.plans_changed, result.plans);
    explain_changes(chosen, &result);
    cli_show_warnings(call, result.pass.warnings, 0);
    cli_show_pass(call, &result.pass.summary, replay.folder);
    return WS_OK;
}

const cli_command cli_replay = {
    .name = "replay",
    .operands = "PASS",
    .summary = "go through a recorded pass again",
    .details =
        "Feeds the frames and readings that 'weedsight run --record' left in the folder PASS to the same "
        "control code, and says how many of its decisions differ. It drives no tool.",
    .example = "weedsight replay runs/run-1 --machine wider-margin.ini",
    CLI_SETTINGS(replay_settings, options),
    .run = run,
};
