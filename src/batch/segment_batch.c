#include "batch/segment_batch.h"

#include <math.h>

#include "base/file.h"
#include "base/num.h"
#include "base/tasks.h"
#include "batch/results.h"
#include "image/mask.h"
#include "vision/model/input_layout.h"
#include "vision/plants/decide.h"
#include "vision/segment/segmenter.h"

enum { NPY_HEADER_BYTES = 128 };

typedef struct segment_job {
    ws_segment_batch *batch;
    ws_batch_totals *totals;
    ws_results results;
} segment_job;

typedef struct segment_worker {
    ws_pool *pool;
    ws_segmenter *segmenter;
    ws_image picture; /* as the network sees it, and then the overlay */
    /* Of the present picture. */
    const ws_results *results;
    const ws_batch_item *item;
    ws_segmentation found;
} segment_worker;

typedef struct segment_record {
    int32_t width, height, plant_count, unfamiliar;
    ws_ground_cover cover;
    double target_percent, mm_per_pixel;
    ws_plant plants[];
} segment_record;

static ws_status start(void *context, void *state, ws_pool *pool, ws_error *err)
{
    const segment_job *run = context;
    segment_worker *w = state;
    *w = (segment_worker){.pool = pool, .results = &run->results};
    const ws_segmenter_setup setup = {
        .pool = pool, .mm_per_pixel = run->batch->mm_per_pixel, .weed_threshold = run->batch->weed_threshold};
    return ws_segmenter_create_on(run->batch->model, &setup, &w->segmenter, err);
}

static void finish(void *state)
{
    segment_worker *w = state;
    ws_segmenter_free(w->segmenter);
    ws_image_free(&w->picture);
}

/* NumPy's format 1.0, without the cells that hold only padding. */
static ws_status write_probabilities(const char *path, const ws_probabilities *from, ws_error *err)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the header declares little-endian floats");
    static const uint8_t magic[] = {0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, NPY_HEADER_BYTES - 10, 0};
    const int columns = (int)ceilf(from->covered_columns);
    const int rows = (int)ceilf(from->covered_rows);
    char header[NPY_HEADER_BYTES];
    snprintf(header, sizeof header, "{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d, %d)}",
             WS_CLASS_COUNT, rows, columns);
    ws_file file;
    WS_TRY(ws_file_begin(&file, path, err));
    fwrite(magic, 1, sizeof magic, file.stream);
    fprintf(file.stream, "%-*s\n", NPY_HEADER_BYTES - (int)sizeof magic - 1, header);
    for (int c = 0; c < WS_CLASS_COUNT; c++) {
        for (int y = 0; y < rows; y++)
            fwrite(from->values + (size_t)(c * from->rows + y) * (size_t)from->columns, sizeof(float),
                   (size_t)columns, file.stream);
    }
    return ws_file_commit(&file, WS_FILE_REMAKEABLE, err);
}

static ws_status write_kind(void *context, int kind, int thread, ws_error *err)
{
    (void)thread;
    segment_worker *w = context;
    const ws_batch_item *item = w->item;
    const ws_segmentation *found = &w->found;
    if (!w->results->wanted[kind])
        return WS_OK;
    const ws_path path = ws_results_path(w->results, (ws_result_kind)kind, item->input, item->frame);
    if (kind == WS_RESULT_MASK)
        return ws_mask_write(path.text, found->classes, found->width, found->height, err);
    if (kind == WS_RESULT_PROBABILITIES)
        return write_probabilities(path.text, &found->probabilities, err);
    ws_mask_tint(found->classes, &w->picture);
    return ws_results_write_overlay(w->results, item->input, item->frame, &w->picture.frame, err);
}

static ws_status work(void *context, void *state, ws_batch_item *item, ws_error *err)
{
    const double given_mm = ((const segment_job *)context)->batch->mm_per_pixel;
    segment_worker *w = state;
    w->item = item;
    if (!item->picture)
        WS_TRY(ws_segmenter_read(w->segmenter, item->input->path, &w->picture, err));
    WS_TRY(ws_batch_ran(item,
                        item->picture ? ws_segment_frame(w->segmenter, item->picture, &w->found, err)
                                      : ws_segment_image(w->segmenter, &w->picture, &w->found, err),
                        err));
    const double mm_per_pixel = given_mm > 0 || item->picture ? given_mm : w->picture.mm_per_pixel;
    if (w->results->wanted[WS_RESULT_OVERLAY])
        WS_TRY(ws_batch_canvas(item, w->found.width, w->found.height, &w->picture, err));
    const ws_segmentation *found = &w->found;
    const segment_record row = {
        found->width,       found->height,
        found->plant_count, found->unfamiliar,
        found->cover,       100 * (double)found->pixels[WS_WEED] / ((double)found->width * found->height),
        mm_per_pixel};
    fwrite(&row, sizeof row, 1, item->record);
    fwrite(found->plants, sizeof *found->plants, (size_t)found->plant_count, item->record);
    return ws_batch_wrote(item, ws_tasks_run(w->pool, WS_RESULT_KINDS, write_kind, w, err));
}

/* In an unfamiliar picture, crop and weeds are not told apart, unless the most likely class was asked for. */
static ws_status add_species(segment_job *run, const ws_input *input, int64_t frame,
                             const segment_record *row, ws_error *err)
{
    const bool all_unsure =
        row->unfamiliar && row->cover.unsure > 0 && row->cover.crop + row->cover.weed == 0;
    double plants[WS_VERDICT_COUNT] = {0};
    for (int i = 0; i < row->plant_count; i++)
        plants[all_unsure ? WS_UNSURE : ws_count_as(&row->plants[i])]++;
    const double known = all_unsure ? NAN : 1;
    const ws_species_line lines[] = {
        {"crop", "crop", known * row->cover.crop, known * plants[WS_SPARE], NAN, NAN},
        {"weed", "weed", known * row->cover.weed, known * plants[WS_TREAT], NAN, NAN},
        {"unsure", "", row->cover.unsure, plants[WS_UNSURE], NAN, NAN}};
    return ws_results_add_species(&run->results, input, frame,
                                  ws_ground_m2(row->width, row->height, row->mm_per_pixel), lines,
                                  WS_COUNT(lines), err);
}

static ws_status merge(void *context, const ws_input *input, int64_t frame, const void *bytes, size_t size,
                       ws_error *err)
{
    (void)size;
    segment_job *run = context;
    const segment_record *row = bytes;
    const ws_ground_cover cover = row->cover;
    int plants[WS_VERDICT_COUNT] = {0};
    for (int i = 0; i < row->plant_count; i++)
        plants[row->plants[i].verdict]++;
    WS_TRY(ws_results_add_plants(&run->results, input, frame, row->plants, row->plant_count, err));
    WS_TRY(add_species(run, input, frame, row, err));
    WS_TRY(ws_results_add_row(&run->results, input, frame, err, "%d,%d,%.3f,%.3f,%.3f,%.3f,%.3f,%d,%d,%d,%d",
                              row->width, row->height, cover.soil, cover.crop, cover.weed, cover.unsure,
                              row->target_percent, plants[WS_TREAT], plants[WS_SPARE], plants[WS_UNSURE],
                              row->unfamiliar));
    run->totals->unfamiliar += row->unfamiliar;
    ws_segment_batch *all = run->batch;
    const double share = 1 / (double)run->results.rows;
    all->cover.soil += share * (cover.soil - all->cover.soil);
    all->cover.crop += share * (cover.crop - all->cover.crop);
    all->cover.weed += share * (cover.weed - all->cover.weed);
    all->cover.unsure += share * (cover.unsure - all->cover.unsure);
    all->target_percent += share * (row->target_percent - all->target_percent);
    for (int verdict = 0; verdict < WS_VERDICT_COUNT; verdict++)
        all->plants[verdict] += plants[verdict];
    all->shrunk +=
        ws_layout_shrinks_blindly(ws_model_describe(all->model), row->width, row->height, row->mm_per_pixel);
    return WS_OK;
}

ws_status ws_batch_segment(ws_segment_batch *batch, const ws_inputs *inputs, const ws_batch_options *options,
                           ws_batch_totals *totals, ws_error *err)
{
    segment_job run = {
        .batch = batch,
        .totals = totals,
        .results = {.folder = options->folder,
                    .columns = "width,height,soil_percent,crop_percent,weed_percent",
                    .added_columns = ",unsure_percent,target_percent,weeds,crops,unsure_plants,unfamiliar",
                    .lists_plants = true,
                    .wanted = {[WS_RESULT_MASK] = true,
                               [WS_RESULT_OVERLAY] = options->overlays,
                               [WS_RESULT_PROBABILITIES] = batch->probabilities}}};
    const ws_batch_job steps = {&run,  sizeof(segment_worker), start, finish, work,
                                merge, .results = &run.results};
    return ws_batch_run(&steps, inputs, options, totals, err);
}
