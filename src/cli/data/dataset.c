#include "cli/data/dataset.h"

#define ROLE_OPTION(role, text)                                                                              \
    {                                                                                                        \
        .name = #role, .value = "NAME...", CLI_FIELD(cli_dataset_settings, role), .help = (text)             \
    }

static const cli_option options[] = {
    CLI_OUTPUT_OPTION(cli_dataset_settings, output, "DIR",
                      "the folder for the results (default: a new one under runs/)"),
    ROLE_OPTION(crop, "the classes, mask values or colours ('#00ff00') that are crop, as in classes.csv"),
    ROLE_OPTION(weed, "those that are weed"),
    ROLE_OPTION(soil, "those that are soil, or anything else that is no plant"),
    ROLE_OPTION(unlabelled, "those that mark what is not labelled"),
};

const cli_command cli_dataset_base = {CLI_OPTIONS(options)};

static ws_status gather_classes(const cli_dataset_settings *chosen, ws_classes *classes, ws_error *err)
{
    const cli_list *lists[] = {&chosen->soil, &chosen->crop, &chosen->weed, &chosen->unlabelled};
    for (int i = 0; i < WS_COUNT(lists); i++)
        for (int j = 0; j < lists[i]->count; j++)
            if (ws_classes_add(classes, lists[i]->items[j], i < WS_MASK_CLASSES ? i : WS_MASK_UNLABELLED,
                               err) != WS_OK)
                return err->status == WS_ERR_MEMORY ? WS_ERR_MEMORY : WS_ERR_ARGUMENT;
    return WS_OK;
}

ws_status cli_dataset_run(cli_call *call, const void *settings, cli_dataset_fn *work, ws_error *err)
{
    WS_SCOPED(ws_classes_free) ws_classes given = {0};
    WS_TRY(gather_classes(settings, &given, err));
    WS_SCOPED(ws_dataset_free) ws_dataset dataset = {0};
    WS_TRY(ws_dataset_open(call->operands[0], &given, &dataset, err));
    WS_SCOPED(ws_pool_free_at) ws_pool *pool = NULL;
    WS_TRY(ws_pool_create(call->threads, &pool, err));
    return work(call, settings, &dataset, &(ws_job){pool, cli_follow()}, err);
}

static void tell_what_was_left(cli_call *call, const ws_dataset *dataset, const ws_export_options *written,
                               const ws_exported *exported)
{
    json_t *lost = json_array();
    for (ws_fact fact = 0; fact < WS_FACTS; fact++) {
        if (exported->lost >> fact & 1) {
            cli_warn("%s has no place for %s", ws_format_names[written->format], ws_fact_names[fact]);
            json_array_append_new(lost, json_string(ws_fact_names[fact]));
        }
    }
    int clamped = 0, strays = 0;
    for (const ws_dataset_part *part = dataset->parts; part < dataset->parts + dataset->part_count; part++) {
        const ws_annotations *plants = &part->files.labels->outlines;
        clamped += plants->clamped;
        strays += part->stray_count + plants->image_count - part->files.count;
    }
    if (clamped > 0)
        cli_warn("plants that strayed outside their image and were cut to it: %d", clamped);
    if (strays > 0)
        cli_warn("left out the labels and weights of missing images or plants: %d; 'weedsight dataset check' "
                 "names them",
                 strays);
    if (exported->renamed > 0)
        cli_warn("images that got a new name, as another part had theirs: %d", exported->renamed);
    WS_JSON_ADD(call->result, "{so si si}", "lost", lost, "clamped", clamped, "renamed", exported->renamed);
}

ws_status cli_dataset_write(cli_call *call, const ws_dataset *dataset, const ws_export_options *written,
                            const char *folder, const ws_job *job, ws_error *err)
{
    static const char *const reasons[WS_SIDES] = {
        [WS_SIDE_BETWEEN] = " (they overlap another part, and are not used)",
        [WS_SIDE_UNLABELLED] = " (they have no labels for this format)"};
    ws_exported exported;
    WS_TRY(ws_dataset_export(dataset, written, folder, job, &exported, err));
    tell_what_was_left(call, dataset, written, &exported);
    cli_print(call, "Wrote %s as %s", folder, ws_format_names[written->format]);
    json_t *parts = json_object();
    for (ws_side side = 0; side < WS_SIDES; side++) {
        if (exported.images[side] == 0)
            continue;
        cli_print(call, "  %-11s%6d image%s%s", ws_side_names[side], exported.images[side],
                  exported.images[side] == 1 ? "" : "s", reasons[side] ? reasons[side] : "");
        json_object_set_new(parts, ws_side_names[side], json_integer(exported.images[side]));
    }
    WS_JSON_ADD(call->result, "{so ss si si so}", "output", ws_json_text(folder), "format",
                ws_format_names[written->format], "images", dataset->count, "plants", exported.plants,
                "parts", parts);
    return WS_OK;
}
