#include "cli/common/console.h"
#include "sim/field.h"

typedef struct generate_settings {
    const char *output;
    cli_size size;
    int train, val;
    uint64_t seed;
} generate_settings;

static const cli_option options[] = {
    CLI_OUTPUT_OPTION(generate_settings, output, "DIR",
                      "the folder for the pictures (default: a new one under runs/)"),
    {.name = "train",
     .value = "N",
     CLI_FIELD(generate_settings, train),
     .max = 1000000,
     .preset = "0",
     .help = "pictures to train on, in DIR/train"},
    {.name = "val",
     .value = "N",
     CLI_FIELD(generate_settings, val),
     .max = 1000000,
     .preset = "1",
     .help = "pictures to try a model on, in DIR/val"},
    {.name = "size",
     .value = "WxH",
     CLI_FIELD(generate_settings, size),
     .min = 16,
     .max = 8192,
     .preset = "640x480",
     .help = "of each picture"},
    CLI_SEED_OPTION(generate_settings, seed, "the same seed gives the same pictures"),
};

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    const generate_settings *chosen = values;
    const int count = chosen->train + chosen->val;
    if (count == 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "--train and --val are both 0, so there is nothing to make");
    const ws_field_set set = {.seed = chosen->seed,
                              .train_images = chosen->train,
                              .val_images = chosen->val,
                              .width = chosen->size.width,
                              .height = chosen->size.height};
    const char *folder = NULL;
    WS_TRY(cli_output_folder(chosen->output, "generate", &folder, err));
    WS_SCOPED(ws_pool_free_at) ws_pool *pool = NULL;
    WS_TRY(ws_pool_create(call->threads, &pool, err));
    WS_TRY(ws_field_write_set(folder, &set, pool, err));
    cli_print(call, "Wrote %d synthetic picture%s with depth and exact labels to %s", count,
              count == 1 ? "" : "s", folder);
    WS_JSON_ADD(call->result, "{so si si sb}", "output", ws_json_text(folder), "train", chosen->train, "val",
                chosen->val, "synthetic", true);
    return WS_OK;
}

const cli_command cli_generate = {
    .name = "generate",
    .summary = "make synthetic field pictures with depth and exact labels",
    .details = "Draws crop rows with weeds on soil, each picture from a field of its own, as a data set: "
               "images, masks, depth with a sensor's noise and holes, each plant's outline and stem, and the "
               "true weights of three weed species. They serve to try the program. A score on them says "
               "nothing about a real field.",
    .example = "weedsight generate --train 200 --val 30 -o synthetic",
    CLI_SETTINGS(generate_settings, options),
    .run = run,
};
