#include <string.h>

#include "cli/training/train.h"
#include "train/segment/ensemble.h"

enum { COMBINE_AS_BEFORE = WS_COMBINE_MEDIAN + 1 };
static const char *const combine_choices[] = {"mean", "median", "unchanged", NULL};

typedef struct ensemble_settings {
    cli_training base;
    int members, combine;
} ensemble_settings;

static const cli_option options[] = {
    {.name = "members",
     .letter = 'n',
     .value = "N",
     CLI_FIELD(ensemble_settings, members),
     .min = 1,
     .max = WS_MAX_MEMBERS,
     .required = true,
     .help = "how many members the folder is to hold"},
    {.name = "output",
     .letter = 'o',
     .value = "DIR",
     CLI_FIELD(ensemble_settings, base.training.output),
     .required = true,
     .help = "the ensemble's folder"},
    {.name = "combine",
     .value = "RULE",
     .type = CLI_CHOICE,
     .offset = offsetof(ensemble_settings, combine),
     .choices = combine_choices,
     .preset = "unchanged",
     .help = "how the members' probabilities become one, which in a new folder is by the mean"},
    {.name = "arch",
     .value = "NAME",
     CLI_FIELD(ensemble_settings, base.training.net.arch),
     .help = "the architecture: field, mobile, unet or resnet-unet (default: unet)"},
};

static json_t *value_of(const cli_option *option, const void *field)
{
    switch (option->type) {
    case CLI_FLAG:
        return json_boolean(*(const bool *)field);
    case CLI_INT:
        return json_integer(*(const int *)field);
    case CLI_NUMBER:
        return json_real(*(const double *)field);
    case CLI_SEED:
        return json_integer((json_int_t) * (const uint64_t *)field);
    case CLI_CHOICE:
        return json_string(option->choices[*(const int *)field]);
    case CLI_TEXT:
        return *(const char *const *)field ? ws_json_text(*(const char *const *)field) : json_null();
    default:
        return json_null();
    }
}

/* Every option of "train segment" that bears on a member. */
static json_t *recipe_of(const cli_training *chosen)
{
    json_t *recipe = json_object();
    for (int i = 0; i < cli_train_segment.option_count; i++) {
        const cli_option *option = &cli_train_segment.options[i];
        if (strcmp(option->name, "output") != 0 && strcmp(option->name, "checkpoint-seconds") != 0)
            json_object_set_new(recipe, option->name,
                                value_of(option, (const char *)chosen + option->offset));
    }
    return recipe;
}

static void show(cli_call *call, const char *folder, const ws_ensembled *ensembled)
{
    cli_results_show(call, ensembled->results, ensembled->result_count);
    cli_agreement_show(call, "The two halves", &ensembled->halves);
    const char *combine = ws_combine_names[ensembled->combine];
    WS_JSON_ADD(call->result, "{so si si ss}", "model", ws_json_text(folder), "members", ensembled->members,
                "trained", ensembled->trained, "combine", combine);
    cli_print(call, "%s holds %d member%s (%d from this run), combined by the %s.", folder,
              ensembled->members, ensembled->members == 1 ? "" : "s", ensembled->trained, combine);
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    ensemble_settings chosen = *(const ensemble_settings *)values;
    ws_net_options *net = &chosen.base.training.net;
    if (!net->arch)
        net->arch = chosen.base.training.from ? ws_net_defaults().arch : "unet";
    if (chosen.base.training.int8 || chosen.base.training.schedule.steps == 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "members are trained, and stay float; leave out --int8 and --steps 0");
    chosen.base.float_only = true;
    WS_TRY(cli_training_complete(call, &chosen.base, err));
    ws_pool *pool = NULL;
    WS_TRY(ws_pool_create(call->threads, &pool, err));
    const ws_combine combine = (ws_combine)chosen.combine;
    const ws_ensembling ensembling = {chosen.base.training, chosen.members,
                                      chosen.combine == COMBINE_AS_BEFORE ? NULL : &combine,
                                      recipe_of(&chosen.base), call->ranks};
    const ws_progress progress = cli_follow();
    ws_ensembled ensembled;
    const ws_status status = ws_train_ensemble(&ensembling, pool, &progress, &ensembled, err);
    if (status == WS_OK)
        show(call, ensembling.training.output, &ensembled);
    ws_slices_free(&ensembled.data);
    json_decref(ensembling.recipe);
    ws_pool_free(pool);
    return status;
}

const cli_command cli_ensemble = {
    .name = "ensemble",
    .operands = "DATA...",
    .max_operands = CLI_MAX_DATA_SETS,
    .summary = "train several large models as one teacher",
    .details = "Trains N models that differ in their seed, each as 'train segment' would: --steps and "
               "--minutes are for one member. "
               "segment, eval and distill take the folder as a model.\n"
               "The same command goes on after a stop, and a larger N adds members. N is enough when the two "
               "halves of the ensemble agree.",
    .example = "weedsight ensemble data/peanut -n 6 -o teachers",
    .options = options,
    .option_count = WS_COUNT(options),
    .base = &cli_train_segment,
    .settings_size = sizeof(ensemble_settings),
    .uses_ranks = true,
    .run = run,
};
