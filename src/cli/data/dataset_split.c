#include "base/staging.h"
#include "cli/data/dataset.h"
#include "data/sets/divide.h"

typedef struct dataset_split_settings {
    cli_dataset_settings common;
    double val_percent, test_percent;
    uint64_t seed;
} dataset_split_settings;

static const cli_option options[] = {
    {.name = "val",
     .value = "PERCENT",
     CLI_FIELD(dataset_split_settings, val_percent),
     .min = 1,
     .max = 50,
     .preset = "20",
     .help = "about how many of the images go to val/"},
    {.name = "test",
     .value = "PERCENT",
     CLI_FIELD(dataset_split_settings, test_percent),
     .min = 1,
     .max = 40,
     .help = "the same for test/ (default: none)"},
    CLI_SEED_OPTION(dataset_split_settings, seed, "the same seed gives the same parts"),
};

static ws_status split(cli_call *call, const void *values, const ws_dataset *dataset, const ws_job *job,
                       ws_error *err)
{
    const dataset_split_settings *chosen = values;
    const char *folder = NULL;
    WS_TRY(cli_output_folder(chosen->common.output, "split", &folder, err));
    WS_TRY(ws_require_empty(folder, err));
    int *sides = WS_TRY_ALLOC(ws_region_alloc(&call->memory, (size_t)dataset->count, sizeof *sides), err);
    const ws_divide_options shares = {chosen->val_percent / 100, chosen->test_percent / 100, chosen->seed};
    ws_division division;
    WS_TRY(ws_dataset_divide(dataset, &shares, job, sides, &division, err));
    if (division.cut)
        cli_warn(
            "%d images belong together by name or by overlap, so their end was cut off; a second recording "
            "would test a model better",
            division.largest);
    cli_print(call, "Groups of images that belong together: %d, the largest with %d", division.groups,
              division.largest);
    WS_JSON_ADD(call->result, "{si si sb}", "groups", division.groups, "largest_group", division.largest,
                "cut", division.cut);
    return cli_dataset_write(call, dataset, &(ws_export_options){.sides = sides}, folder, job, err);
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    return cli_dataset_run(call, values, split, err);
}

const cli_command cli_dataset_split = {
    .name = "dataset split",
    .operands = "DATA",
    .summary = "divide a data set into parts that share no ground",
    .details = "Copies DATA, with any parts that it has merged, to train/ and val/ in an empty folder. The "
               "frames of "
               "a video (named VIDEO_FRAME), and images that overlap or copy each other, stay on one side.",
    .example = "weedsight dataset split photos --val 20 -o field",
    CLI_SETTINGS(dataset_split_settings, options),
    .base = &cli_dataset_base,
    .run = run,
};
