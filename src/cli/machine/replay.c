#include <inttypes.h>
#include <unistd.h>

#include "cli/common/console.h"
#include "cli/machine/pass_summary.h"
#include "machine/run/replay.h"

typedef struct settings {
    const char *machine, *output;
} settings;

static const cli_option options[] = {
    {.name = "machine",
     .value = "MACHINE.ini",
     .type = CLI_TEXT,
     .offset = offsetof(settings, machine),
     .help = "other settings to try on the same ground (default: those of the pass)"},
    {.name = "output",
     .letter = 'o',
     .value = "DIR",
     .type = CLI_TEXT,
     .offset = offsetof(settings, output),
     .help = "the folder for the new log and maps (default: a new one under runs/)"},
};

static void show_progress(double fraction)
{
    cli_progress(fraction, "replaying");
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    const settings *chosen = values;
    ws_replay_options replay = {.machine = chosen->machine,
                                .threads = call->threads,
                                .stop = cli_catch_interrupt(),
                                .progress = show_progress};
    WS_TRY(cli_output_folder(chosen->output, "replay", &replay.folder, err));
    ws_replay_result result;
    const ws_status status = ws_replay(call->operands[0], &replay, &result, err);
    if (status != WS_OK) {
        if (!chosen->output)
            rmdir(replay.folder);
        return status;
    }
    if (result.cut_short)
        cli_warn("the recording stops before the end of the pass");
    json_object_update_new(call->result,
                           json_pack("{sI sI sb}", "plans", (json_int_t)result.plans, "plans_changed",
                                     (json_int_t)result.plans_changed, "cut_short", result.cut_short));
    cli_print(call, "%" PRId64 " of %" PRId64 " plans for the tools differ from those of the pass.",
              result.plans_changed, result.plans);
    cli_show_pass(call, &result.pass.summary, replay.folder);
    return WS_OK;
}

const cli_command cli_replay = {
    .name = "replay",
    .operands = "PASS",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "go through a recorded pass again",
    .details =
        "Feeds the frames and readings that 'weedsight run --record' left in the folder PASS to the same "
        "control code, and says how many of its decisions differ. It drives no tool.",
    .example = "weedsight replay runs/run-1 --machine wider-margin.ini",
    .options = options,
    .option_count = WS_COUNT(options),
    .settings_size = sizeof(settings),
    .run = run,
};
