#include "batch/weigh_batch.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <weedsight/rgbd.h>

#include "base/buffer.h"
#include "base/table.h"
#include "batch/results.h"
#include "image/listing.h"
#include "vision/dose/frame_doses.h"
#include "vision/weigh/rgbd_picture.h"
#include "vision/weigh/weigh_model.h"

typedef struct weigh_job {
    ws_weigh_batch *batch;
    const ws_inputs *inputs;
    ws_batch_totals *totals;
    ws_results results;
    const ws_weigh_input *live; /* the stream's present frame */
} weigh_job;

typedef struct weigh_worker {
    ws_doser doser;
    ws_rgbd_picture picture;
    ws_image overlay;
} weigh_worker;

/* The plants' species follow them as strings, since a pointer means nothing to another rank. */
typedef struct weigh_record {
    double ground_m2;
    int32_t count;
    int32_t whole; /* the picture was taken as one plant */
    int64_t unfamiliar;
    ws_plant plants[];
} weigh_record;

static ws_status start(void *context, void *state, ws_pool *pool, ws_error *err)
{
    return ws_doser_begin(&((weigh_worker *)state)->doser, &((const weigh_job *)context)->batch->setup, pool,
                          err);
}

static void finish(void *state)
{
    weigh_worker *w = state;
    ws_doser_end(&w->doser);
    ws_rgbd_picture_free(&w->picture);
    ws_image_free(&w->overlay);
}

/* A live frame may be blinded for a moment, and its weeds then get the full rate. Any other fault is named.
 */
static ws_status read_input(const weigh_job *run, weigh_worker *w, const ws_batch_item *item,
                            ws_weigh_input *input, ws_error *err)
{
    const bool needed = ws_weigher_needs_depth(w->doser.weigher) || run->batch->clouds;
    const char *source = item->input->path;
    if (run->live) {
        *input = *run->live;
    } else if (item->picture) {
        *input = (ws_weigh_input){.colour = item->picture};
        return needed ? WS_FAIL(err, WS_ERR_FORMAT,
                                "%s: a video has no depth; see docs/reference/depth.md for RGB-D recordings",
                                source)
                      : WS_OK;
    } else {
        WS_TRY(
            ws_rgbd_picture_read(&w->picture, source, needed ? WS_DEPTH_REQUIRED : WS_DEPTH_IF_PRESENT, err));
        *input = w->picture.input;
        source = w->picture.depth_path.text;
    }
    if (run->live && ws_depth_median_mm(input->depth) == 0)
        return WS_OK;
    return WS_WITHIN(ws_weigher_check_depth(w->doser.weigher, input->depth, err), err, "%s", source);
}

static void put_record(const ws_doser *doser, FILE *out)
{
    fwrite(&(weigh_record){doser->ground_m2, doser->list.count, doser->whole, doser->unfamiliar},
           sizeof(weigh_record), 1, out);
    for (int i = 0; i < doser->list.count; i++) {
        ws_plant plant = doser->list.plants[i];
        plant.species = NULL;
        fwrite(&plant, sizeof plant, 1, out);
    }
    for (int i = 0; i < doser->list.count; i++) {
        const char *species = doser->list.plants[i].species;
        fprintf(out, "%s%c", species ? species : "", 0);
    }
}

static ws_status work(void *context, void *state, ws_batch_item *item, ws_error *err)
{
    const weigh_job *run = context;
    weigh_worker *w = state;
    ws_weigh_input input;
    WS_TRY(read_input(run, w, item, &input, err));
    const ws_given_plants *given =
        run->batch->given && !run->live ? run->batch->given[item->input - run->inputs->items] : NULL;
    WS_TRY(ws_batch_ran(item, ws_doser_take_frame(&w->doser, &input, given, err), err));
    put_record(&w->doser, item->record);
    if (run->results.wanted[WS_RESULT_CLOUD]) {
        const ws_path path = ws_results_path(&run->results, WS_RESULT_CLOUD, item->input, item->frame);
        WS_TRY(ws_batch_wrote(item, ws_ply_write(path.text, input.colour, input.depth, input.lens, err)));
    }
    if (!run->results.wanted[WS_RESULT_OVERLAY])
        return WS_OK;
    WS_TRY(ws_draw_doses(&w->doser, input.colour, &w->overlay, err));
    return ws_batch_wrote(
        item, ws_results_write_overlay(&run->results, item->input, item->frame, &w->overlay.frame, err));
}

static const char *role_name(const ws_plant *plant)
{
    return ws_role_name(plant->verdict == WS_SPARE ? WS_ROLE_CROP : WS_ROLE_WEED);
}

static void put_plant(const weigh_job *run, const ws_input *input, int64_t frame, const ws_plant *plant)
{
    FILE *out = run->results.table_file.stream;
    const ws_weight *weight = &plant->weight;
    const ws_box box = plant->box;
    /* The name is that of the overlay, which no other picture of the batch has. */
    const char *extension = strrchr(ws_path_name(input->path), '.');
    ws_table_put_text(out, (input->video ? ws_path_of("%s_%06" PRId64, input->name, frame)
                                         : ws_path_of("%s%s", input->name, extension ? extension : ""))
                               .text);
    fputc(',', out);
    ws_table_put_text(out, plant->species ? plant->species : "");
    if (weight->outcome == WS_WEIGHED)
        fprintf(out, ",%.5g,%.5g,%.5g", weight->grams, weight->low_grams, weight->high_grams);
    else
        fputs(",,,", out);
    fprintf(out, ",%s,%s,%.1f,%.1f,%.1f,%.1f", ws_weigh_outcome_name(weight->outcome), role_name(plant),
            box.left, box.top, box.right - box.left, box.bottom - box.top);
    if (run->batch->setup.product) {
        fprintf(out, ",%.5g,", plant->dose.l_per_ha);
        if (!isnan(plant->dose.microlitres))
            fprintf(out, "%.5g", plant->dose.microlitres);
        fprintf(out, ",%s,%d", ws_dose_basis_name(plant->dose.basis), plant->dose.flagged);
    }
    fprintf(out, ",%s\n", ws_verdict_name(plant->verdict));
}

/* The line of a plant's species, which is added if there is none. NULL if there is no room for that. */
static ws_species_line *line_of(const ws_plant *plant, ws_species_line *lines, int *count)
{
    const char *species = plant->species ? plant->species : "";
    for (int i = 0; i < *count; i++)
        if (strcmp(lines[i].species, species) == 0)
            return &lines[i];
    if (*count > WS_MAX_SPECIES)
        return NULL;
    lines[*count] = (ws_species_line){species, role_name(plant), .cover_percent = NAN};
    return &lines[(*count)++];
}

/* As a cell of the summary, which is empty if nothing was measured. */
static ws_path cell_of(bool measured, double value)
{
    return measured ? ws_path_of("%.5g", value) : ws_path_of("%s", "");
}

static ws_status merge(void *context, const ws_input *input, int64_t frame, const void *bytes, size_t size,
                       ws_error *err)
{
    (void)size;
    weigh_job *run = context;
    ws_weigh_batch *batch = run->batch;
    const weigh_record *found = bytes;
    run->totals->unfamiliar += found->unfamiliar;
    const int count = found->count;
    const char *species = (const char *)(found->plants + count);
    int weighed = 0;
    double grams = 0;
    ws_species_line lines[WS_MAX_SPECIES + 1] = {0};
    const ws_model *detector = batch->setup.detector;
    int line_count =
        detector ? ws_species_lines_begin(ws_model_describe(detector), found->unfamiliar, 0, lines) : 0;
    for (int i = 0; i < count; i++, species += strlen(species) + 1) {
        ws_plant named = found->plants[i];
        named.species = *species ? species : NULL;
        const ws_plant *plant = &named;
        const ws_dose_plant counted = ws_plant_to_dose(plant);
        WS_TRY(ws_dose_tally_add(&batch->tally, &counted, batch->setup.product ? &plant->dose : NULL, err));
        batch->outcomes[plant->weight.outcome] +=
            found->whole || counted.weed || plant->weight.outcome != WS_WEIGH_UNKNOWN_SPECIES;
        weighed += plant->weight.outcome == WS_WEIGHED;
        grams += plant->weight.grams;
        put_plant(run, input, frame, plant);
        ws_species_line *line =
            found->unfamiliar ? &lines[line_count - 1] : line_of(plant, lines, &line_count);
        if (!line)
            return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s: its boxes name more than %d species", input->path,
                           WS_MAX_SPECIES);
        line->count++;
        line->weighed += plant->weight.outcome == WS_WEIGHED;
        line->grams += plant->weight.grams;
    }
    batch->tally.ground_m2 += found->ground_m2;
    if (line_count == 0)
        line_of(&(ws_plant){0}, lines, &line_count)->role = "";
    WS_TRY(ws_results_add_species(&run->results, input, frame, found->ground_m2, lines, line_count, err));
    return ws_results_add_row(&run->results, input, frame, err, "%d,%d,%s,%s", count, weighed,
                              cell_of(weighed > 0 || count == 0, grams).text,
                              cell_of(found->ground_m2 > 0, found->ground_m2).text);
}

static ws_status begin_table(void *context, ws_error *err)
{
    (void)err;
    const weigh_job *run = context;
    fprintf(run->results.table_file.stream,
            "image,species,grams,low_grams,high_grams,outcome,role,x,y,width,height%s,verdict\n",
            run->batch->setup.product ? ",l_per_ha,microlitres,basis,flagged" : "");
    return WS_OK;
}

static ws_status take_frame(weigh_job *run, weigh_worker *w, ws_batch_item *item, ws_error *err)
{
    ws_buffer kept;
    WS_TRY(ws_buffer_open(&kept, err));
    item->record = kept.stream;
    ws_status status = ws_buffer_close(&kept, work(run, w, item, err), err);
    if (status == WS_OK)
        status = merge(run, item->input, item->frame, kept.bytes, kept.size, err);
    free(kept.bytes);
    return status;
}

static ws_status take_stream(weigh_job *run, weigh_worker *w, ws_rgbd_stream *stream,
                             const ws_batch_options *options, ws_batch_totals *totals, ws_error *err)
{
    ws_input input = run->inputs->items[0];
    input.video = true;
    totals->fraction = -1;
    while (!(options->stop && atomic_load(options->stop))) {
        const ws_rgbd_frame *frame = NULL;
        WS_TRY(ws_rgbd_next(stream, &frame, err));
        if (!frame)
            return WS_OK;
        const ws_weigh_input live = {&frame->colour, &frame->depth, &ws_rgbd_stream_camera(stream)->colour};
        run->live = &live;
        const ws_status status =
            take_frame(run, w, &(ws_batch_item){.input = &input, .frame = totals->pictures}, err);
        run->live = NULL;
        WS_TRY(status);
        totals->pictures++;
        if (options->report)
            options->report(options->context, totals, NULL);
    }
    return WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped on request; %s/weights.csv lists what was finished",
                   options->folder);
}

WS_DEFINE_RELEASE_AT(ws_rgbd_stream, ws_rgbd_close)

static ws_status run_stream(const ws_batch_job *job, const ws_batch_options *options, ws_batch_totals *totals,
                            ws_error *err)
{
    weigh_job *run = job->context;
    WS_SCOPED(ws_pool_free_at) ws_pool *pool = NULL;
    WS_TRY(ws_pool_create(options->threads, &pool, err));
    WS_SCOPED(finish) weigh_worker w = {0};
    WS_TRY(start(run, &w, pool, err));
    WS_SCOPED(ws_rgbd_close_at) ws_rgbd_stream *stream = NULL;
    WS_TRY(ws_rgbd_open(run->inputs->items[0].path, &stream, err));
    WS_TRY(ws_batch_open(job, run->inputs, err));
    return ws_batch_close(job, take_stream(run, &w, stream, options, totals, err), err);
}

ws_status ws_batch_weigh(ws_weigh_batch *batch, const ws_inputs *inputs, const ws_batch_options *options,
                         ws_batch_totals *totals, ws_error *err)
{
    weigh_job run = {
        .batch = batch,
        .totals = totals,
        .inputs = inputs,
        .results = {.folder = options->folder,
                    .columns = "plants,weighed,grams,ground_m2",
                    .table = "weights.csv",
                    .wanted = {[WS_RESULT_OVERLAY] = options->overlays, [WS_RESULT_CLOUD] = batch->clouds}}};
    const ws_batch_job steps = {
        &run,        sizeof(weigh_worker),          start, finish, work, merge, &run.results,
        begin_table, .stamp = ws_rgbd_picture_stamp};
    *totals = (ws_batch_totals){0};
    bool reads_depth = false;
    for (int i = 0; i < batch->setup.model_count; i++) {
        ws_weigh_spec spec;
        WS_TRY(ws_weigh_spec_read(batch->setup.models[i], &spec, err));
        reads_depth |= spec.depth;
    }
    const char *first = inputs->items[0].path;
    const ws_media media = ws_media_of_file(first);
    if (reads_depth && inputs->count == 1 && media != WS_MEDIA_IMAGE &&
        ws_media_of_name(first) == WS_MEDIA_OTHER)
        return ws_ranks_lead(options->ranks) ? run_stream(&steps, options, totals, err) : WS_OK;
    return ws_batch_run(&steps, inputs, options, totals, err);
}
