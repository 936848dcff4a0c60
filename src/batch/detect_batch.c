/* detections.json is written as the records come, so that a long video takes no more memory than a short one.
 * Its list of images waits in a second file until the annotations are over. */
#include "batch/detect_batch.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "batch/results.h"
#include "vision/detect/box_overlay.h"
#include "vision/detect/detected_plants.h"
#include "vision/detect/detector.h"
#include "vision/model/input_layout.h"

enum { FORMAT_VERSION = 1 };

typedef struct detect_job {
    ws_detect_batch *batch;
    const ws_model_info *info;
    ws_batch_totals *totals;
    ws_results results;
    ws_file images;
    ws_detected_plants decided; /* of the record being merged */
    int64_t image_count, annotation_count;
    bool out_of_memory;
} detect_job;

typedef struct detect_worker {
    ws_detector *detector;
    ws_image picture; /* as the network sees it, and then the overlay */
} detect_worker;

/* Merging decides from these again, since a plant's pointer to its species means nothing to another rank. */
typedef struct detect_record {
    int32_t width, height;
    int32_t count, faint_count, unfamiliar;
    ws_detection plants[];
} detect_record;

static ws_status start(void *context, void *state, ws_pool *pool, ws_error *err)
{
    const ws_detect_batch *batch = ((const detect_job *)context)->batch;
    const ws_detector_setup setup = {
        .pool = pool, .mm_per_pixel = batch->mm_per_pixel, .min_score = batch->min_score};
    return ws_detector_create_on(batch->model, &setup, &((detect_worker *)state)->detector, err);
}

static void finish(void *state)
{
    detect_worker *w = state;
    ws_detector_free(w->detector);
    ws_image_free(&w->picture);
}

static ws_status work(void *context, void *state, ws_batch_item *item, ws_error *err)
{
    const detect_job *run = context;
    detect_worker *w = state;
    if (!item->picture)
        WS_TRY(ws_detector_read(w->detector, item->input->path, &w->picture, err));
    ws_detections found;
    WS_TRY(ws_batch_ran(item,
                        item->picture ? ws_detect_frame(w->detector, item->picture, &found, err)
                                      : ws_detect_image(w->detector, &w->picture, &found, err),
                        err));
    const detect_record head = {found.width, found.height, found.count, found.faint_count, found.unfamiliar};
    fwrite(&head, sizeof head, 1, item->record);
    fwrite(found.plants, sizeof *found.plants, (size_t)found.count + (size_t)found.faint_count, item->record);
    if (!run->results.wanted[WS_RESULT_OVERLAY])
        return WS_OK;
    const ws_plant *plants = NULL;
    int count = 0;
    WS_TRY(ws_batch_ran(item, ws_detector_plants(w->detector, &plants, &count, err), err));
    WS_TRY(ws_batch_canvas(item, found.width, found.height, &w->picture, err));
    ws_draw_detected(&w->picture, plants, count, run->info, 1, ws_caption_among(count));
    return ws_batch_wrote(
        item, ws_results_write_overlay(&run->results, item->input, item->frame, &w->picture.frame, err));
}

/* Takes `object` over. */
static void put_entry(detect_job *run, FILE *out, int64_t id, json_t *object)
{
    fputs(id > 1 ? ",\n" : "\n", out);
    run->out_of_memory |= !object;
    json_dumpf(object, out, JSON_COMPACT);
    json_decref(object);
}

static void put_number(FILE *out, const char *before, int64_t units, int decimals)
{
    fputs(before, out);
    ws_put_decimal(out, units, decimals);
}

/* The box is rounded outwards, so it is never empty. A runner-up has no verdict, since its plant has one. */
static void put_annotation(detect_job *run, const ws_detection *plant, const char *verdict)
{
    FILE *out = run->results.table_file.stream;
    const ws_box box = plant->box;
    const long long left = llrint(floor(1e3 * box.left)), width = llrint(ceil(1e3 * box.right)) - left;
    const long long top = llrint(floor(1e3 * box.top)), height = llrint(ceil(1e3 * box.bottom)) - top;
    const int64_t id = ++run->annotation_count;
    fprintf(out, "%s\n{\"id\":%" PRId64 ",\"image_id\":%" PRId64 ",\"category_id\":%d", id > 1 ? "," : "", id,
            run->image_count, plant->species + 1);
    const int64_t corners[] = {left, top, width, height};
    for (int i = 0; i < 4; i++)
        put_number(out, i ? "," : ",\"bbox\":[", corners[i], 3);
    put_number(out, "],\"area\":", width * height / 1000, 3);
    put_number(out, ",\"iscrowd\":0,\"score\":", llrint(1e7 * plant->score), 7);
    put_number(out, ",\"crop_score\":", llrint(1e7 * plant->crop_score), 7);
    if (run->info->stems) {
        put_number(out, ",\"keypoints\":[", llrint(1e3 * plant->stem_x), 3);
        put_number(out, ",", llrint(1e3 * plant->stem_y), 3);
        fputs(",2],\"num_keypoints\":1", out);
    }
    if (verdict)
        fprintf(out, ",\"verdict\":\"%s\"}", verdict);
    else
        fputs(",\"runner_up\":true}", out);
}

static void put_image(detect_job *run, const ws_input *input, int64_t frame, const detect_record *found)
{
    const int64_t id = ++run->image_count;
    const char *path = strcmp(input->path, "-") == 0 ? WS_STDIN_NAME : input->path;
    json_t *image =
        json_pack("{sI so so si si}", "id", (json_int_t)id, "file_name", ws_json_text(ws_path_name(path)),
                  "path", ws_json_text(path), "width", found->width, "height", found->height);
    if (input->video)
        json_object_set_new(image, "frame", json_integer(frame));
    put_entry(run, run->images.stream, id, image);
}

static ws_status merge(void *context, const ws_input *input, int64_t frame, const void *bytes, size_t size,
                       ws_error *err)
{
    (void)size;
    detect_job *run = context;
    const detect_record *found = bytes;
    int by_role[WS_ROLE_COUNT] = {0};
    const ws_detections all = {found->plants, found->count, .faint_count = found->faint_count,
                               .unfamiliar = found->unfamiliar};
    run->totals->unfamiliar += found->unfamiliar;
    WS_TRY(ws_detected_plants_decide(&run->decided, &all, run->info,
                                     ws_min_score(run->info, run->batch->min_score), run->batch->mm_per_pixel,
                                     err));
    WS_TRY(ws_results_add_plants(&run->results, input, frame, run->decided.plants, run->decided.count, err));
    put_image(run, input, frame, found);
    run->batch->shrunk +=
        ws_layout_shrinks_blindly(run->info, found->width, found->height, run->batch->mm_per_pixel);
    ws_species_line lines[WS_MAX_SPECIES + 1];
    const int line_count = ws_species_lines_begin(run->info, found->unfamiliar, NAN, lines);
    const ws_plant *plant = run->decided.plants;
    for (const ws_detection *at = found->plants; at < found->plants + found->count; at++) {
        put_annotation(run, at, at->runner_up ? NULL : ws_verdict_name(plant->verdict));
        if (at->runner_up)
            continue;
        by_role[at->role]++;
        run->batch->plants[at->species]++;
        lines[found->unfamiliar ? line_count - 1 : at->species].count++;
        plant++;
    }
    WS_TRY(ws_results_add_species(&run->results, input, frame,
                                  ws_ground_m2(found->width, found->height, run->batch->mm_per_pixel), lines,
                                  line_count, err));
    return ws_results_add_row(&run->results, input, frame, err, "%d,%d,%d,%d", found->width, found->height,
                              by_role[WS_ROLE_CROP], by_role[WS_ROLE_WEED]);
}

static ws_status begin_table(void *context, ws_error *err)
{
    detect_job *run = context;
    WS_TRY(ws_file_begin(&run->images, ws_path_of("%s.images", run->results.table_file.path).text, err));
    fprintf(run->results.table_file.stream,
            "{\"info\":{\"description\":\"Model-labelled by Weedsight\",\"weedsight_format\":%d},\n"
            "\"licenses\":[],\n\"categories\":[",
            FORMAT_VERSION);
    for (int i = 0; i < run->info->species_count; i++) {
        const ws_species *species = &run->info->species[i];
        json_t *category = json_pack("{si so ss}", "id", i + 1, "name", ws_json_text(species->name),
                                     "supercategory", ws_role_name(species->role));
        if (run->info->stems)
            json_object_set_new(category, "keypoints", json_pack("[s]", "stem"));
        put_entry(run, run->results.table_file.stream, i + 1, category);
    }
    fputs("],\n\"annotations\":[", run->results.table_file.stream);
    return WS_OK;
}

static ws_status end_table(void *context, ws_error *err)
{
    detect_job *run = context;
    FILE *out = run->results.table_file.stream;
    const bool whole = fflush(run->images.stream) == 0 && !ferror(run->images.stream);
    FILE *images = whole ? fopen(run->images.temporary, "rbe") : NULL;
    if (whole && !images && errno == ENOMEM)
        return WS_FAIL_MEMORY(err);
    if (!images)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot write; free some space or choose another folder",
                       run->results.table_file.path);
    fputs("],\n\"images\":[", out);
    char block[4096];
    while (!feof(images) && !ferror(images))
        fwrite(block, 1, fread(block, 1, sizeof block, images), out);
    const bool copied = !ferror(images);
    fclose(images);
    if (!copied)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot read back its list of images",
                       run->results.table_file.path);
    fputs("]}\n", out);
    return run->out_of_memory ? WS_FAIL_MEMORY(err) : WS_OK;
}

ws_status ws_batch_detect(ws_detect_batch *batch, const ws_inputs *inputs, const ws_batch_options *options,
                          ws_batch_totals *totals, ws_error *err)
{
    detect_job run = {.batch = batch,
                      .totals = totals,
                      .info = ws_model_describe(batch->model),
                      .results = {.folder = options->folder,
                                  .columns = "width,height,crop_plants,weed_plants",
                                  .lists_plants = true,
                                  .table = "detections.json",
                                  .wanted[WS_RESULT_OVERLAY] = options->overlays}};
    const ws_batch_job steps = {&run,        sizeof(detect_worker), start, finish, work, merge, &run.results,
                                begin_table, .end_table = end_table};
    const ws_status status = ws_batch_run(&steps, inputs, options, totals, err);
    ws_detected_plants_free(&run.decided);
    ws_file_abandon(&run.images);
    return status;
}
