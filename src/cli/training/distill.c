#include "cli/training/train.h"

typedef struct distill_settings {
    cli_training base;
    ws_teaching teaching;
    cli_list unlabelled;
    double percent;
} distill_settings;

#define AT(field) .offset = offsetof(distill_settings, field)

static const cli_option options[] = {
    {.name = "teacher",
     .value = "MODEL",
     .type = CLI_TEXT,
     AT(teaching.teacher),
     .required = true,
     .help = "an ensemble's folder, or one model"},
    {.name = "unlabelled",
     .value = "INPUT...",
     .type = CLI_LIST,
     AT(unlabelled),
     .required = true,
     .help = "images, videos and folders of them, up to the next option"},
    {.name = "every",
     .value = "N",
     .type = CLI_INT,
     AT(teaching.every),
     .preset = "1",
     .min = 1,
     .max = 1e6,
     .help = "take one in this many frames of a video"},
    {.name = "soft-share",
     .value = "PERCENT",
     .type = CLI_NUMBER,
     AT(percent),
     .preset = "75",
     .min = 1,
     .max = 100,
     .help = "of each batch, from the unlabelled frames"},
    {.name = "soft-labels",
     .value = "DIR",
     .type = CLI_TEXT,
     AT(teaching.folder),
     .help = "where the teacher's answers are kept; students of one teacher can share it (default: beside "
             "the model, ending in .soft)"},
};

static ws_status assist(const cli_call *call, const ws_training *training, ws_error *err)
{
    ws_pool *pool = NULL;
    WS_TRY(ws_pool_create(call->threads, &pool, err));
    const ws_progress progress = cli_follow();
    const ws_status status = ws_teacher_assist(training->teaching, &training->data, pool, &progress, err);
    ws_pool_free(pool);
    return status;
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    distill_settings chosen = *(const distill_settings *)values;
    ws_training *training = &chosen.base.training;
    if (call->operand_count == 0 && (chosen.base.weights || chosen.base.scales))
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "--weights and --mm-per-pixel describe DATA, and none was named");
    training->teaching = &chosen.teaching;
    WS_TRY(cli_training_complete(call, &chosen.base, err));
    chosen.teaching.inputs = chosen.unlabelled.items;
    chosen.teaching.input_count = chosen.unlabelled.count;
    chosen.teaching.share = chosen.percent / 100;
    chosen.teaching.ranks = call->ranks;
    if (!ws_ranks_lead(call->ranks))
        return assist(call, training, err);
    if (call->operand_count == 0)
        cli_warn("without DATA the student is not scored, and the last step is kept; DATA goes before "
                 "--unlabelled");

    ws_trained trained;
    ws_status status = cli_training_run(call, "distill", training, &trained, err);
    if (status == WS_OK) {
        const ws_taught *taught = &trained.taught;
        cli_agreement_show(call, "Student and teacher", &taught->agreement);
        json_object_set_new(call->result, "unlabelled",
                            json_pack("{si si si si}", "frames", taught->frames, "computed", taught->computed,
                                      "left_out", taught->left_out, "failed", taught->failed));
        if (taught->failed > 0)
            status = WS_FAIL(err, WS_ERR_IO,
                             "%d of the unlabelled files could not be read to their end; the student learned "
                             "from the rest",
                             taught->failed);
    }
    ws_region_free(&trained.memory);
    return status;
}

const cli_command cli_distill = {
    .name = "distill",
    .operands = "[DATA...]",
    .max_operands = CLI_MAX_DATA_SETS,
    .summary = "train a small model on a teacher's answers",
    .details = "Trains a student as 'train segment' does, on the labels in DATA and on a teacher's "
               "probabilities for unlabelled "
               "images and video. Those are computed once and kept on disk.\n"
               "Unlabelled frames that have the name or the bytes of an image that is set aside or in val "
               "are left out. "
               "The same command goes on after a stop.",
    .example = "weedsight distill data/peanut --teacher teachers --unlabelled rides/ -o student.onnx",
    .options = options,
    .option_count = WS_COUNT(options),
    .base = &cli_train_segment,
    .settings_size = sizeof(distill_settings),
    .uses_ranks = true,
    .run = run,
};
