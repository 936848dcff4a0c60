#include "cli/data/dataset.h"

typedef struct dataset_convert_settings {
    cli_dataset_settings common;
    ws_format format;
    cli_list coding;
    bool sixteen_bits;
} dataset_convert_settings;

static const cli_option options[] = {
    {.name = "to",
     .value = "FORMAT",
     CLI_CHOICE_FIELD(dataset_convert_settings, format, ws_format_names),
     .preset = "weedsight",
     .help = "what to write"},
    {.name = "coding",
     .value = "VALUE...",
     CLI_FIELD(dataset_convert_settings, coding),
     .help = "for --to masks: the values or colours ('#ff0000') of soil, crop, weed and perhaps unlabelled, "
             "in that "
             "order (default: 0 1 2 255)"},
    {.name = "16-bit",
     CLI_FIELD(dataset_convert_settings, sixteen_bits),
     .help = "for --to masks: write 16 bits a pixel"},
};

static ws_status convert(cli_call *call, const void *values, const ws_dataset *dataset, const ws_job *job,
                         ws_error *err)
{
    const dataset_convert_settings *chosen = values;
    const ws_export_options written = {.format = chosen->format,
                                       .coding = chosen->coding.items,
                                       .coding_count = chosen->coding.count,
                                       .sixteen_bits = chosen->sixteen_bits};
    const char *folder = NULL;
    WS_TRY(cli_output_folder(chosen->common.output, "convert", &folder, err));
    return cli_dataset_write(call, dataset, &written, folder, job, err);
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    const dataset_convert_settings *chosen = values;
    if (chosen->format != WS_FORMAT_MASKS && (chosen->coding.count > 0 || chosen->sixteen_bits))
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "--coding and --16-bit go with --to masks; say what the input's values are with "
                       "--soil, --crop and --weed");
    return cli_dataset_run(call, values, convert, err);
}

const cli_command cli_dataset_convert = {
    .name = "dataset convert",
    .operands = "DATA",
    .summary = "copy a data set into another label format",
    .details =
        "Reads masks, CVAT, COCO, WeedCOCO, YOLO, Pascal VOC or LabelMe, whichever DATA has, and writes a "
        "copy "
        "to an empty folder. Depth, camera.json and weights go along. It says what the new format has no "
        "place for. A class that is not evidently crop or weed is asked for by name.",
    .example = "weedsight dataset convert export --crop soy --weed amaranth grass --to yolo -o soy-yolo",
    CLI_SETTINGS(dataset_convert_settings, options),
    .base = &cli_dataset_base,
    .run = run,
};
