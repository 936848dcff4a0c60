#include "base/path.h"
#include "cli/data/dataset.h"
#include "data/audit/audit.h"
#include "image/codec.h"

enum { MOST_SHOWN = 30, SHEET_QUALITY = 88 };

static json_t *tally_json(const ws_audit_count *tally, const ws_annotations *kinds)
{
    json_t *species = json_array();
    for (int i = 0; i < kinds->category_count; i++)
        WS_JSON_APPEND(species, "{so ss si}", "name", ws_json_text(kinds->categories[i].name), "role",
                       ws_role_word(kinds->categories[i].role), "plants", tally->species[i]);
    return json_pack("{si si s{sI sI sI} sI si so si si si si so}", "images", tally->images, "masks",
                     tally->masks, "pixels", "soil", (json_int_t)tally->pixels[WS_MASK_SOIL], "crop",
                     (json_int_t)tally->pixels[WS_MASK_CROP], "weed", (json_int_t)tally->pixels[WS_MASK_WEED],
                     "unlabelled_pixels", (json_int_t)tally->unlabelled_pixels, "plants", tally->plants,
                     "species", species, "stems", tally->stems, "clamped", tally->clamped, "depth_images",
                     tally->depths, "weights", tally->weights, "total_grams", cli_json_number(tally->grams));
}

static void print_tally(const cli_call *call, const char *name, const ws_audit_count *tally,
                        const ws_annotations *kinds)
{
    cli_print(call, "%s: %d image%s", name, tally->images, tally->images == 1 ? "" : "s");
    const uint64_t *pixels = tally->pixels;
    const double percent = (double)(pixels[WS_MASK_SOIL] + pixels[WS_MASK_CROP] + pixels[WS_MASK_WEED] +
                                    tally->unlabelled_pixels) /
                           100;
    if (tally->masks > 0)
        cli_print(call, "  masks   %6d  soil %.2f%%, crop %.2f%%, weed %.2f%%, not labelled %.2f%%",
                  tally->masks, (double)pixels[WS_MASK_SOIL] / percent,
                  (double)pixels[WS_MASK_CROP] / percent, (double)pixels[WS_MASK_WEED] / percent,
                  (double)tally->unlabelled_pixels / percent);
    for (int i = 0; i < kinds->category_count; i++)
        cli_print(call, "  %-8s%6d  %s", ws_role_word(kinds->categories[i].role), tally->species[i],
                  kinds->categories[i].name);
    if (tally->stems > 0)
        cli_print(call, "  stems   %6d", tally->stems);
    if (tally->clamped > 0)
        cli_print(call, "  clamped %6d  strayed outside their image, and are cut to it", tally->clamped);
    if (tally->depths > 0)
        cli_print(call, "  depth   %6d", tally->depths);
    if (tally->grams > 0)
        cli_print(call, "  weights %6d  %.1f g in all", tally->weights, tally->grams);
}

static void print_line(const cli_call *call, const char *kind, int index, int count, const char *text)
{
    if (index < MOST_SHOWN)
        cli_print(call, "%s: %s", kind, text);
    else if (index == MOST_SHOWN)
        cli_print(call, "%s: %d more; --json lists all", kind, count - index);
}

static json_t *tell_messages(const cli_call *call, const char *kind, const ws_messages *messages)
{
    json_t *list = json_array();
    for (int i = 0; i < messages->count; i++) {
        print_line(call, kind, i, messages->count, messages->items[i]);
        json_array_append_new(list, ws_json_text(messages->items[i]));
    }
    return list;
}

static json_t *tell_leaks(const cli_call *call, const ws_audit *audit)
{
    json_t *list = json_array();
    for (int i = 0; i < audit->leak_count; i++) {
        const ws_leak *leak = &audit->leaks[i];
        const char *image = leak->item->example->image, *earlier = leak->earlier->example->image;
        print_line(call, "Leak", i, audit->leak_count,
                   ws_path_of("%s overlaps %s by %.0f%%", image, earlier, 100 * leak->share).text);
        WS_JSON_APPEND(list, "{so so sf}", "image", ws_json_text(image), "overlaps", ws_json_text(earlier),
                       "percent", 100 * leak->share);
    }
    return list;
}

static ws_status check(cli_call *call, const void *values, const ws_dataset *dataset, const ws_job *job,
                       ws_error *err)
{
    const cli_dataset_settings *chosen = values;
    WS_SCOPED(ws_audit_free) ws_audit audit = {0};
    WS_TRY(ws_dataset_audit(dataset, job, &audit, err));
    json_t *parts = json_object();
    for (int i = 0; i < dataset->part_count; i++) {
        print_tally(call, dataset->parts[i].files.role, &audit.parts[i], &dataset->kinds);
        json_object_set_new(parts, dataset->parts[i].files.role,
                            tally_json(&audit.parts[i], &dataset->kinds));
    }
    json_object_update_new(call->result, tally_json(&audit.total, &dataset->kinds));
    json_object_set_new(call->result, "parts", parts);
    json_object_set_new(call->result, "notes", tell_messages(call, "Note", &audit.notes));
    json_object_set_new(call->result, "problems", tell_messages(call, "Problem", &audit.problems));
    json_object_set_new(call->result, "leaks", tell_leaks(call, &audit));

    const char *folder = NULL;
    WS_TRY(cli_output_folder(chosen->output, "check", &folder, err));
    const ws_path sheet = ws_path_join(folder, "contact-sheet.jpg");
    WS_TRY(ws_jpeg_write(sheet.text, &audit.contact_sheet.frame, SHEET_QUALITY, err));
    cli_print(call, "See that crop is green in %s", sheet.text);
    json_object_set_new(call->result, "contact_sheet", ws_json_text(sheet.text));
    if (audit.problems.count + audit.leak_count > 0)
        return WS_FAIL(
            err, WS_ERR_FORMAT, "%s: %d problem%s and %d leak%s%s", call->operands[0], audit.problems.count,
            audit.problems.count == 1 ? "" : "s", audit.leak_count, audit.leak_count == 1 ? "" : "s",
            audit.leak_count ? "; 'weedsight dataset split' makes parts that share no ground" : "");
    cli_print(call, "Found no problems%s", dataset->part_count > 1 ? " and no leaks" : "");
    return WS_OK;
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    return cli_dataset_run(call, values, check, err);
}

const cli_command cli_dataset_check = {
    .name = "dataset check",
    .operands = "DATA",
    .summary = "count a data set's labels, and find faults and leaks",
    .details =
        "Reads every file of DATA, in any label format. Gives counts and class shares, and draws a contact "
        "sheet. Names missing pairs, wrong sizes, unknown values, and images that overlap or copy one of "
        "another part, even if cropped, turned, mirrored or saved again. Exits with 1 if it finds any.",
    .example = "weedsight dataset check field",
    .base = &cli_dataset_base,
    .settings_size = sizeof(cli_dataset_settings),
    .run = run,
};
