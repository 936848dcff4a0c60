#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/common/console.h"
#include "cli/common/serving.h"
#include "cli/machine/pass_summary.h"
#include "cli/machine/run_check.h"
#include "cli/machine/run_console.h"
#include "cli/machine/run_lesson.h"
#include "cli/machine/run_setup.h"
#include "machine/calibration/amend.h"
#include "machine/controls/controls.h"
#include "web/cab_site.h"

typedef struct run_settings {
    const char *output, *token;
    const char *token_file;
    bool setup;
    cli_setup_turns *turns; /* with `setup` */
    ws_server_options server;
    bool dry_run, arm, record, check, make_safe;
    int teach_steps;
    cli_run_lesson *lesson;
} run_settings;

static const cli_option options[] = {
    CLI_OUTPUT_OPTION(run_settings, output, "DIR",
                      "the folder for the log and maps (default: a new one under runs/)"),
    {.name = "dry-run", CLI_FIELD(run_settings, dry_run), .help = "only log what the tools would do"},
    {.name = "arm",
     CLI_FIELD(run_settings, arm),
     .help = "arm once the cameras deliver, unless a fault is latched"},
    {.name = "record",
     CLI_FIELD(run_settings, record),
     .help = "keep every frame and reading, for 'weedsight replay'"},
    {.name = "check",
     CLI_FIELD(run_settings, check),
     .help = "show the layout, speeds and rate, and what is unmeasured or wrong; open no device"},
    {.name = "make-safe",
     CLI_FIELD(run_settings, make_safe),
     .help = "only switch every tool off: for after the program and its guard were both killed"},
    {.name = "teach-steps",
     .value = "N",
     CLI_FIELD(run_settings, teach_steps),
     .min = 1,
     .max = 1e6,
     .help = "the training steps of a lesson that the cab page starts (default: as for 'teach')"},
    CLI_SERVING_OPTIONS(run_settings, "8718"),
    {.name = "token-file",
     .value = "FILE",
     CLI_FIELD(run_settings, token_file),
     .help = "take the token from this file, which is made if it is missing"},
    {.name = "setup",
     CLI_FIELD(run_settings, setup),
     .help = "serve the set-up page while there is no MACHINE.ini, the machine cannot start, or the cab page "
             "asks"},
};

/* A port that is taken, or a network that is not up yet, is no reason to stop weeding. */
static void open_cab(ws_cab *cab, const run_settings *chosen, ws_server **server)
{
    cab->setup_wanted = chosen->turns ? &chosen->turns->wanted : NULL;
    ws_site site = ws_cab_site(cab);
    site.token = chosen->token;
    ws_error problem;
    if (ws_server_start(&site, &chosen->server, server, &problem) == WS_OK)
        cli_note("The cab page is at %s", ws_server_url(*server));
    else
        cli_warn("there is no cab page: %s", problem.message);
}

static ws_status drive(cli_call *call, const ws_machine_file *file, const run_settings *chosen, int signals,
                       ws_error *err)
{
    ws_rig_options rig_options = {.threads = call->threads, .quit = cli_catch_interrupt()};
    ws_error problem;
    if (cli_output_folder(chosen->output, "run", &rig_options.folder, &problem) != WS_OK) {
        cli_warn("nothing is logged: %s", problem.message);
        rig_options.folder = NULL;
    }
    ws_rig *rig = NULL;
    WS_TRY(ws_rig_start(file, &rig_options, &rig, err));
    ws_controls *controls = NULL;
    const ws_status started = ws_controls_start(file, rig, &controls, err);
    if (started != WS_OK) {
        ws_rig_finish(rig, &(ws_pass_result){0}, NULL);
        return started;
    }
    cli_run_console t = {0};
    cli_run_console_listen(&t, rig, signals);
    ws_cab cab = {rig, .machine = &file->machine,
                  .teaching = cli_run_lesson_offer(chosen->lesson, file, rig_options.folder)};
    ws_server *server = NULL;
    open_cab(&cab, chosen, &server);
    if (server)
        cli_run_lesson_keep_address(chosen->lesson, &chosen->server, server);
    cli_run_console_attend(&t);
    ws_controls_free(controls);
    ws_server_stop(server);
    ws_pass_result result;
    const ws_status status = ws_rig_finish(rig, &result, err);
    cli_tell_problem(t.told.log_problem, result.log_problem);
    cli_show_warnings(call, result.warnings, t.warnings);
    cli_show_pass(call, &result.summary, rig_options.folder);
    WS_JSON_ADD(call->result, "{so so}", "fault",
                *t.told.safety.fault ? ws_json_text(t.told.safety.fault) : json_null(), "log_problem",
                *result.log_problem ? ws_json_text(result.log_problem) : json_null());
    return status;
}

/* With `again`, a lesson has followed the pass, and the next one is due. */
static ws_status run_pass(cli_call *call, const run_settings *chosen, bool *again, ws_error *err)
{
    if (chosen->make_safe && !chosen->check)
        return chosen->dry_run ? WS_OK : cli_run_make_safe(call->operands[0], err);
    WS_SCOPED(ws_machine_file_free_at) ws_machine_file *file = NULL;
    WS_TRY(ws_machine_file_read(call->operands[0], &file, err));
    file->outputs = chosen->dry_run ? WS_OUTPUTS_DRY_RUN : file->outputs;
    /* Only a person arms a machine that they have just taught. */
    file->start_armed = (file->start_armed || chosen->arm) && chosen->lesson->cab.wish == WS_WISH_NOTHING;
    file->log.record |= chosen->record;
    file->start_armed &= !chosen->turns || !chosen->turns->after_setup;
    WS_TRY(ws_server_check(&chosen->server, chosen->token, err));
    if (chosen->check)
        return cli_run_check(call, file, err);
    /* A terminal or a pipe that has gone must not end the pass. */
    signal(SIGPIPE, SIG_IGN);
    sigset_t commands;
    sigemptyset(&commands);
    sigaddset(&commands, SIGUSR1);
    sigaddset(&commands, SIGUSR2);
    sigprocmask(SIG_BLOCK, &commands, NULL);
    const int signals = signalfd(-1, &commands, SFD_CLOEXEC);
    if (signals < 0)
        return WS_FAIL_MEMORY(err);
    const ws_status status = drive(call, file, chosen, signals, err);
    close(signals);
    *again = status == WS_OK && cli_run_lesson_hold(chosen->lesson, call, file);
    return status;
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    const run_settings *given = values;
    run_settings chosen = *given;
    cli_run_lesson lesson = {.steps = given->teach_steps};
    chosen.lesson = &lesson;
    for (ws_path output;;) {
        bool again = false;
        WS_TRY(run_pass(call, &chosen, &again, err));
        if (!again)
            return WS_OK;
        if (chosen.turns)
            chosen.turns->after_setup = true;
        chosen.server = lesson.server;
        chosen.token = *lesson.token ? lesson.token : NULL;
        if (given->output) {
            output = ws_unused_path(ws_path_join(given->output, "after-lesson-").text, "");
            chosen.output = output.text;
        }
    }
}

static ws_status take_turn(cli_call *call, const void *values, cli_setup_turns *turns, ws_error *err)
{
    run_settings chosen = *(const run_settings *)values;
    chosen.server = turns->server;
    chosen.token = turns->token;
    chosen.turns = turns;
    return run(call, &chosen, err);
}

static ws_status begin(cli_call *call, const void *values, ws_error *err)
{
    run_settings chosen = *(const run_settings *)values;
    if (chosen.token && chosen.token_file)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "give --token or --token-file, and not both");
    if (chosen.setup && (chosen.output || chosen.dry_run || chosen.check || chosen.make_safe))
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "--setup does not go with --output, --dry-run, --check or --make-safe");
    char token[WS_MAX_TOKEN + 1];
    if (chosen.token_file) {
        WS_TRY(ws_token_file_read(chosen.token_file, token, err));
        chosen.token = token;
    }
    cli_setup_turns turns = {call->operands[0], chosen.server, .token = chosen.token};
    return chosen.setup ? cli_run_with_setup(call, &turns, take_turn, &chosen, err) : run(call, &chosen, err);
}

const cli_command cli_run = {
    .name = "run",
    .operands = "MACHINE.ini",
    .summary = "drive the machine",
    .details =
        "Runs the cameras, sensors and tools that MACHINE.ini describes, until Ctrl-C or the end of a "
        "recording. examples/ has such files.\n\n"
        "It starts disarmed. To arm it, which also clears a fault, use the cab page, whose address it "
        "prints, type arm and Enter, press the arm "
        "button, or send SIGUSR1. Enter alone or SIGUSR2 stops the tools.\n\n"
        "Writes log.jsonl and summary.json, and with a GNSS receiver weeds.geojson and applied.geojson.",
    .example = "weedsight run examples/owl.ini --dry-run",
    CLI_SETTINGS(run_settings, options),
    .run = begin,
};
