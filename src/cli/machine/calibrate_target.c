#include <string.h>
#include <strings.h>

#include "base/path.h"
#include "cli/common/console.h"
#include "machine/calibration/target.h"

typedef struct target_settings {
    const char *output;
    ws_paper paper;
} target_settings;

static const char *const papers[] = {"a4", "letter", "a3", "tabloid", "a2", NULL};

static const cli_option options[] = {
    CLI_OUTPUT_OPTION(target_settings, output, "FILE",
                      "the PDF to write (default: in a new folder under runs/)"),
    {.name = "paper",
     .value = "SIZE",
     CLI_CHOICE_FIELD(target_settings, paper, papers),
     .preset = "a4",
     .help = "the sheet"},
};

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    const target_settings *chosen = values;
    const char *folder = NULL;
    if (!chosen->output)
        WS_TRY(cli_output_folder(NULL, "calibrate", &folder, err));
    const ws_path path = folder ? ws_path_join(folder, "target.pdf") : ws_path_of("%s", chosen->output);
    const char *extension = strrchr(path.text, '.');
    if (!extension || strcasecmp(extension, ".pdf") != 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%s: the target is a PDF; end its name with .pdf", path.text);
    WS_TRY(ws_target_write(path.text, chosen->paper, err));
    const int ruler_mm = ws_target_ruler_mm(chosen->paper);
    WS_JSON_ADD(call->result, "{so si}", "output", ws_json_text(path.text), "ruler_mm", ruler_mm);
    cli_print(call, "Print %s at 100%%, and glue it to a flat board. Its ruler should then be %d mm long.",
              path.text, ruler_mm);
    return WS_OK;
}

const cli_command cli_calibrate_target = {
    .name = "calibrate target",
    .summary = "make the sheet of dots to print",
    .details =
        "Writes the target for the steps that follow. Those are, in order, 'calibrate lens', 'ground', "
        "'offset', 'mask', 'wheel', 'tools' and 'latency', and each writes its results into MACHINE.ini.\n"
        "A4 does for a camera that sees up to 1.5 mm a pixel, A3 for 2 mm and A2 for 3 mm.",
    .example = "weedsight calibrate target --paper a3 -o target.pdf",
    CLI_SETTINGS(target_settings, options),
    .run = run,
};
