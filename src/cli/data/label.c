#include <time.h>

#include "cli/common/lesson_page.h"
#include "cli/common/options.h"
#include "cli/common/serving.h"
#include "cli/training/train.h"
#include "train/segment/segment_task.h"
#include "web/label_site.h"

typedef struct label_settings {
    ws_labelling labelling;
    ws_server_options server;
    const char *token, *from;
    double minutes;
} label_settings;

#define AT(field) CLI_FIELD(label_settings, field)

static const cli_option options[] = {
    CLI_MODEL_OPTION(
        label_settings, labelling.model,
        "the model or ensemble that proposes masks (default: the folder's fine-tuned model, or else the "
        "built-in one)"),
    {.name = "vegetation",
     AT(labelling.vegetation),
     .help = "propose whatever is green, until a model has been fine-tuned"},
    {.name = "taps",
     .value = "FILE",
     AT(labelling.lesson.taps),
     .help = "a taps file from 'teach', which then decides between crop and weed in the proposals"},
    {.name = "from",
     .value = "MODEL",
     AT(from),
     .help = "the float model that fine-tuning starts from (default: --model if that is one, or else the "
             "shipped one)"},
    {.name = "minutes",
     .value = "M",
     AT(minutes),
     .preset = "1",
     .min = 0.001,
     .max = 1e4,
     .help = "how long each fine-tuning takes"},
    CLI_SERVING_OPTIONS(label_settings, "8717"),
};

static ws_status check_float(const char *path, ws_error *err)
{
    WS_SCOPED(ws_graph_free) ws_graph graph = {0};
    ws_model_info info;
    return ws_float_model_read(path, &graph, &info, err);
}

/* By way of the options of "train segment", so that the two have the same defaults. Nothing is set aside,
 * because every one of the first few labels counts, and proposals use no threshold. */
static ws_status plan_tuning(cli_call *call, label_settings *chosen, ws_error *err)
{
    char words[][16] = {"segment", "--float", "--set-aside=0", "DATA"};
    char *arguments[] = {words[0], words[1], words[2], words[3], NULL};
    cli_training training = {0};
    cli_call inner = {0};
    WS_TRY(
        cli_parse(&cli_train_segment, WS_COUNT(words), arguments, &training, &(cli_common){0}, &inner, err));
    const char *model = chosen->labelling.model;
    if (chosen->from)
        WS_TRY(check_float(chosen->from, err));
    else if (model && check_float(model, NULL) == WS_OK)
        chosen->from = model;
    training.minutes = chosen->minutes;
    training.training.from = "the model to come"; /* which gives the learning rate of fine-tuning */
    WS_TRY(cli_training_complete(&inner, &training, err));
    chosen->labelling.tuning = training.training;
    chosen->labelling.tuning.from = chosen->from;
    chosen->labelling.threads = call->threads;
    return WS_OK;
}

static ws_status serve(cli_call *call, const label_settings *chosen, ws_labeller *labeller, ws_error *err)
{
    const atomic_bool *interrupted = cli_catch_interrupt();
    ws_site site = ws_labeller_site(labeller);
    site.token = chosen->token;
    ws_server *server = NULL;
    WS_TRY(ws_server_start(&site, &chosen->server, &server, err));
    cli_note("Open %s in a browser. Every edit is saved at once; Ctrl-C stops.", ws_server_url(server));
    while (!*interrupted)
        nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
    ws_server_stop(server);

    const ws_label_counts counts = ws_labeller_counts(labeller);
    WS_JSON_ADD(call->result, "{si si si}", "images", counts.pictures, "confirmed", counts.confirmed,
                "drafts", counts.drafts);
    cli_print(call, "Confirmed: %d of %d images. Drafts, which training does not use: %d.", counts.confirmed,
              counts.pictures, counts.drafts);
    return WS_OK;
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    label_settings chosen = *(const label_settings *)values;
    if (chosen.labelling.vegetation && chosen.labelling.model)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "give --model or --vegetation, not both");
    if (chosen.labelling.vegetation && chosen.labelling.lesson.taps)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "give --taps or --vegetation, not both");
    ws_progress progress = cli_follow();
    chosen.labelling.lesson = cli_lesson_followed(chosen.labelling.lesson, &progress);
    chosen.labelling.lesson.max_pictures = 60;
    chosen.labelling.lesson.threads = call->threads;
    chosen.labelling.dir = call->operands[0];
    WS_TRY(plan_tuning(call, &chosen, err));
    ws_labeller *labeller = NULL;
    ws_status status = ws_labeller_open(&chosen.labelling, &labeller, err);
    if (status == WS_OK)
        status = serve(call, &chosen, labeller, err);
    ws_labeller_free(labeller);
    return status;
}

const cli_command cli_label = {
    .name = "label",
    .operands = "DIR",
    .summary = "label pictures in a browser",
    .details =
        "Serves a page on which you correct the model's masks, box and tag plants, and fine-tune. DIR is a "
        "folder of pictures, or a data set or one of its parts.\n"
        "What you confirm goes to masks/, annotations.json and weights.csv, where 'train' reads it. "
        "Anything else stays a draft, in labelling/.",
    .example = "weedsight label photos/leek",
    CLI_SETTINGS(label_settings, options),
    .run = run,
};
