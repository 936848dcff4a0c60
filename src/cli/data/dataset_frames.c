#include "cli/data/dataset.h"
#include "data/overlap/frames.h"

typedef struct dataset_frames_settings {
    const char *output;
    double overlap_percent, sharpness_percent, cut_percent[WS_EDGES];
    int every;
    bool rgbd;
} dataset_frames_settings;

#define CUT_OPTION(word, edge, text)                                                                         \
    {                                                                                                        \
        .name = "cut-" word, .value = "PERCENT", CLI_FIELD(dataset_frames_settings, cut_percent[edge]),      \
        .max = 90, .help = (text)                                                                            \
    }

static const cli_option options[] = {
    CLI_OUTPUT_OPTION(dataset_frames_settings, output, "DIR",
                      "an empty folder for the images (default: a new one under runs/)"),
    {.name = "max-overlap",
     .value = "PERCENT",
     CLI_FIELD(dataset_frames_settings, overlap_percent),
     .min = 10,
     .max = 100,
     .preset = "50",
     .help = "drop a frame that shares more ground than this with one that was kept; 100 drops none"},
    {.name = "min-sharpness",
     .value = "PERCENT",
     CLI_FIELD(dataset_frames_settings, sharpness_percent),
     .max = 100,
     .preset = "65",
     .help = "drop a frame that is less sharp than this, against the recent ones; 0 drops none"},
    {.name = "every",
     .value = "N",
     CLI_FIELD(dataset_frames_settings, every),
     .min = 1,
     .max = 1000000,
     .preset = "1",
     .help = "look at every Nth frame only, which is faster"},
    CUT_OPTION("left", WS_EDGE_LEFT, "crop this much of the width away, as where the tags lie"),
    CUT_OPTION("right", WS_EDGE_RIGHT, "the same on the right"),
    CUT_OPTION("top", WS_EDGE_TOP, "the same of the height, at the top"),
    CUT_OPTION("bottom", WS_EDGE_BOTTOM, "and at the bottom"),
    {.name = "rgbd",
     CLI_FIELD(dataset_frames_settings, rgbd),
     .help = "files and pipes hold raw RGB-D, and not video"},
};

static void complain(const char *message)
{
    cli_note("weedsight: %s", message);
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    const dataset_frames_settings *chosen = values;
    ws_frames_options wanted = {.inputs = call->operands,
                                .input_count = call->operand_count,
                                .rgbd = chosen->rgbd,
                                .every = chosen->every,
                                .most_overlap = chosen->overlap_percent / 100,
                                .least_sharpness = chosen->sharpness_percent / 100,
                                .complain = complain};
    for (ws_edge edge = 0; edge < WS_EDGES; edge++) {
        wanted.cut[edge] = chosen->cut_percent[edge] / 100;
        if (chosen->cut_percent[edge] + chosen->cut_percent[(edge + 2) % WS_EDGES] > 90)
            return WS_FAIL(err, WS_ERR_ARGUMENT, "two opposite cuts must leave at least 10%% of the picture");
    }
    const char *folder = NULL;
    WS_TRY(cli_output_folder(chosen->output, "frames", &folder, err));
    const ws_job job = {.progress = cli_follow()};
    ws_picked picked;
    const ws_status status = ws_frames_extract(&wanted, folder, &job, &picked, err);
    if (status == WS_OK || picked.frames > 0)
        cli_print(call, "Kept %lld of %lld frames in %s: %lld were blurred, and %lld showed the same ground",
                  (long long)picked.kept, (long long)picked.frames, folder, (long long)picked.blurred,
                  (long long)picked.overlapping);
    WS_JSON_ADD(call->result, "{so sI sI sI sI}", "output", ws_json_text(folder), "frames",
                (json_int_t)picked.frames, "images", (json_int_t)picked.kept, "blurred",
                (json_int_t)picked.blurred, "overlapping", (json_int_t)picked.overlapping);
    return status;
}

const cli_command cli_dataset_frames = {
    .name = "dataset frames",
    .operands = "INPUT...",
    .summary = "pick the frames of a recording that are worth labelling",
    .details =
        "Takes videos, folders of videos, a stream (-) or RGB-D recordings, and writes the sharp frames that "
        "show new ground as images/RECORDING_FRAME.jpg, with depth/ and camera.json where there is depth.",
    .example = "weedsight dataset frames row-1.mp4 row-2.mp4 --cut-left 10 -o photos",
    CLI_SETTINGS(dataset_frames_settings, options),
    .run = run,
};
