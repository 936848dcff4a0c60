#include "batch/results.h"

#include <ftw.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/names.h"
#include "base/table.h"
#include "batch/record_log.h"
#include "image/codec.h"
#include "image/listing.h"

enum { OVERLAY_QUALITY = 85, FILE_NAME_BYTES = 320, HEADER_BYTES = 256, LISTED_WITHIN_S = 10, CHECKED = -2 };

#define PLANT_COLUMNS                                                                                        \
    WS_PICTURE_COLUMNS "x,y,area_px,area_cm2,verdict,weed_probability,species,left,top,width,height"

static const struct {
    const char *folder, *extension;
} kinds[WS_RESULT_KINDS] = {
    {"masks", "png"}, {"overlays", "jpg"}, {"probabilities", "npy"}, {"clouds", "ply"}};

typedef struct summary_header {
    char text[HEADER_BYTES];
} summary_header;

static summary_header header_of(const ws_results *results, bool whole)
{
    summary_header line;
    snprintf(line.text, sizeof line.text, WS_PICTURE_COLUMNS "%s%s%s%s",
             results->wanted[WS_RESULT_MASK] ? "mask," : "", results->columns,
             whole && results->added_columns ? results->added_columns : "", whole ? "\n" : "");
    return line;
}

static ws_path plants_path(const char *folder)
{
    return ws_path_join(folder, "plants.csv");
}

static ws_path trial_path(const char *folder)
{
    return ws_path_join(folder, "trial.csv");
}

static ws_path summary_path(const char *folder)
{
    return ws_path_join(folder, "summary.csv");
}

static ws_path table_path(const ws_results *results)
{
    return ws_path_join(results->folder, results->table);
}

static ws_path folder_of(const char *folder, int kind)
{
    return ws_path_join(folder, kinds[kind].folder);
}

/* Where the input's file of a kind goes. False if it has none, or if the input before it has said the same.
 */
static bool next_folder(const ws_results *results, int kind, const ws_inputs *inputs, int index,
                        ws_path *folder)
{
    const ws_input *input = &inputs->items[index];
    if (!results->wanted[kind] || input->problem ||
        (index > 0 && !input[-1].problem && strcmp(input[-1].subfolder, input->subfolder) == 0))
        return false;
    *folder = folder_of(results->folder, kind);
    if (*input->subfolder)
        *folder = ws_path_of("%s/%.*s", folder->text, (int)strlen(input->subfolder) - 1, input->subfolder);
    return true;
}

bool ws_results_own(const char *parent, const char *name)
{
    for (int kind = 0; kind < WS_RESULT_KINDS; kind++) {
        if (strcmp(name, kinds[kind].folder) == 0)
            return ws_table_starts_with(summary_path(parent).text, WS_PICTURE_COLUMNS);
    }
    return false;
}

/* Folders are known by their device and inode, so that links and other spellings make no difference. */
static ws_path identity_of(const struct stat *folder)
{
    return ws_path_of("%ju %ju", (uintmax_t)folder->st_dev, (uintmax_t)folder->st_ino);
}

/* Adds the folders that the inputs really lie in to `sources`, each with the index of one input. */
static ws_status list_sources(const ws_inputs *inputs, ws_names *sources, ws_error *err)
{
    for (int i = inputs->count - 1; i >= 0; i--) {
        char parent[PATH_MAX];
        struct stat info;
        if (inputs->items[i].problem || !realpath(inputs->items[i].path, parent))
            continue;
        *basename(parent) = 0;
        if (stat(parent, &info) == 0)
            WS_TRY(ws_names_set(sources, identity_of(&info).text, i, err));
    }
    return WS_OK;
}

static ws_status check_no_pictures_in(const char *folder, ws_error *err)
{
    WS_SCOPED(ws_listing_free) ws_listing listing = {0};
    WS_TRY(ws_listing_read(folder, WS_MEDIA_IMAGE, &listing, err));
    if (listing.count > 0)
        return WS_FAIL(err, WS_ERR_IO,
                       "%s: holds pictures that are not earlier results, such as labels, and they could be "
                       "replaced; choose another output folder",
                       folder);
    return WS_OK;
}

/* People correct drafted masks in place. A run lists each mask just after writing it, so one that is clearly
 * newer than the summary is their work. */
static ws_status check_no_edits_in(const char *folder, time_t summary_s, ws_error *err)
{
    WS_SCOPED(ws_listing_free) ws_listing listing = {0};
    WS_TRY(ws_listing_read(folder, WS_MEDIA_IMAGE, &listing, err));
    for (int i = 0; i < listing.count; i++) {
        struct stat info;
        if (stat(listing.paths[i], &info) == 0 && info.st_mtime > summary_s + LISTED_WITHIN_S)
            return WS_FAIL(err, WS_ERR_IO,
                           "%s: changed since the earlier run, so it may hold corrected labels; move it or "
                           "choose another output folder",
                           listing.paths[i]);
    }
    return WS_OK;
}

/* A job of several ranks lists its masks in the logbook, until it ends. */
static time_t last_listed_s(const ws_results *results, const struct stat *summary)
{
    struct stat book;
    const bool later =
        stat(ws_record_log_path(results->folder).text, &book) == 0 && book.st_mtime > summary->st_mtime;
    return later ? book.st_mtime : summary->st_mtime;
}

static bool is_ours(const ws_results *results)
{
    return ws_table_starts_with(summary_path(results->folder).text, header_of(results, false).text);
}

static ws_status check_absent(const char *path, ws_error *err)
{
    if (access(path, F_OK) == 0)
        return WS_FAIL(err, WS_ERR_IO,
                       "%s: not an earlier result, so it is kept; move it or choose another output folder",
                       path);
    return WS_OK;
}

/* Each is looked at once, and is then CHECKED in `sources`. */
static ws_status check_subfolders(const ws_results *results, int kind, const ws_inputs *inputs,
                                  const struct stat *summary, ws_names *sources, ws_error *err)
{
    for (int i = 0; i < inputs->count; i++) {
        ws_path folder;
        struct stat info;
        if (!next_folder(results, kind, inputs, i, &folder) || stat(folder.text, &info) != 0)
            continue;
        if (!sources->numbers)
            WS_TRY(list_sources(inputs, sources, err));
        const int source = ws_names_get(sources, identity_of(&info).text);
        if (source == CHECKED)
            continue;
        if (source >= 0)
            return WS_FAIL(
                err, WS_ERR_IO,
                "%s: this input lies in %s, where results could replace it; choose another output folder",
                inputs->items[source].path, folder.text);
        WS_TRY(ws_names_set(sources, identity_of(&info).text, CHECKED, err));
        if (!summary)
            WS_TRY(check_no_pictures_in(folder.text, err));
        else if (kind == WS_RESULT_MASK)
            WS_TRY(check_no_edits_in(folder.text, last_listed_s(results, summary), err));
    }
    return WS_OK;
}

ws_status ws_results_check(const ws_results *results, const ws_inputs *inputs, ws_error *err)
{
    const bool ours = is_ours(results);
    if (strlen(results->folder) + FILE_NAME_BYTES >= PATH_MAX)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the output folder's path is too long");
    struct stat summary = {0};
    if (stat(summary_path(results->folder).text, &summary) == 0 && !ours && summary.st_size > 0)
        return WS_FAIL(err, WS_ERR_IO,
                       "%s: not as an earlier run of this command left it, so it is kept; move it or choose "
                       "another output folder",
                       summary_path(results->folder).text);
    if (results->table && !ours)
        WS_TRY(check_absent(table_path(results).text, err));
    if (results->lists_plants &&
        !(ours && ws_table_starts_with(plants_path(results->folder).text, PLANT_COLUMNS)))
        WS_TRY(check_absent(plants_path(results->folder).text, err));
    if (!(ours && ws_table_starts_with(trial_path(results->folder).text, WS_TRIAL_COLUMNS)))
        WS_TRY(check_absent(trial_path(results->folder).text, err));
    WS_SCOPED(ws_names_free) ws_names sources = {0};
    for (int kind = 0; kind < WS_RESULT_KINDS; kind++)
        WS_TRY(check_subfolders(results, kind, inputs, ours ? &summary : NULL, &sources, err));
    return WS_OK;
}

void ws_results_sweep(const ws_results *results, const ws_inputs *inputs)
{
    ws_file_sweep(results->folder);
    ws_path folder;
    for (int kind = 0; kind < WS_RESULT_KINDS; kind++)
        for (int i = 0; i < inputs->count; i++)
            if (next_folder(results, kind, inputs, i, &folder))
                ws_file_sweep(folder.text);
}

static ws_status start_summary(ws_results *results, ws_error *err)
{
    return ws_growing_table_start(&results->summary, summary_path(results->folder).text,
                                  header_of(results, true).text, err);
}

ws_status ws_results_open(ws_results *results, const ws_inputs *inputs, ws_error *err)
{
    WS_TRY(ws_results_check(results, inputs, err));
    results->inputs = inputs;
    ws_path folder;
    for (int kind = 0; kind < WS_RESULT_KINDS; kind++)
        for (int i = 0; i < inputs->count; i++)
            if (next_folder(results, kind, inputs, i, &folder))
                WS_TRY(ws_make_folder(folder.text, err));
    if (!is_ours(results))
        WS_TRY(start_summary(results, err));
    const ws_status status =
        results->table ? ws_file_begin(&results->table_file, table_path(results).text, err) : WS_OK;
    return status == WS_OK ? WS_OK : ws_results_close(results, status, err);
}

static int remove_if_empty(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    rmdir(path);
    return 0;
}

void ws_results_discard(const char *folder)
{
    unlink(summary_path(folder).text);
    if (ws_table_starts_with(plants_path(folder).text, PLANT_COLUMNS))
        unlink(plants_path(folder).text);
    if (ws_table_starts_with(trial_path(folder).text, WS_TRIAL_COLUMNS))
        unlink(trial_path(folder).text);
    ws_record_log_remove(folder);
    for (int kind = 0; kind < WS_RESULT_KINDS; kind++)
        nftw(folder_of(folder, kind).text, remove_if_empty, 1, FTW_DEPTH | FTW_PHYS);
}

ws_status ws_results_close(ws_results *results, ws_status written, ws_error *err)
{
    ws_status status = written;
    if (status == WS_OK && results->table && results->rows > 0)
        status = ws_file_commit(&results->table_file, WS_FILE_REMAKEABLE, err);
    ws_file_abandon(&results->table_file);
    status = ws_growing_table_close(&results->summary, status, err);
    status = ws_growing_table_close(&results->plants, status, err);
    return ws_growing_table_close(&results->trial, status, err);
}

/* Relative to the results' folder. */
static ws_path file_name(ws_result_kind kind, const ws_input *input, int64_t frame)
{
    char number[24] = "";
    if (input->video)
        snprintf(number, sizeof number, "_%06" PRId64, frame);
    return ws_path_of("%s/%s%s.%s", kinds[kind].folder, input->name, number, kinds[kind].extension);
}

ws_path ws_results_path(const ws_results *results, ws_result_kind kind, const ws_input *input, int64_t frame)
{
    return ws_path_join(results->folder, file_name(kind, input, frame).text);
}

bool ws_results_present(const ws_results *results, const ws_input *input, int64_t frame)
{
    for (ws_result_kind kind = 0; kind < WS_RESULT_KINDS; kind++) {
        /* A power cut can leave a file's name without its bytes. */
        struct stat info;
        if (results->wanted[kind] &&
            (stat(ws_results_path(results, kind, input, frame).text, &info) != 0 || info.st_size == 0))
            return false;
    }
    return true;
}

ws_status ws_results_write_overlay(const ws_results *results, const ws_input *input, int64_t frame,
                                   const ws_frame *overlay, ws_error *err)
{
    return ws_jpeg_write(ws_results_path(results, WS_RESULT_OVERLAY, input, frame).text, overlay,
                         OVERLAY_QUALITY, err);
}

ws_status ws_results_add_row(ws_results *results, const ws_input *input, int64_t frame, ws_error *err,
                             const char *format, ...)
{
    WS_TRY(start_summary(results, err));
    ws_buffer line;
    WS_TRY(ws_buffer_open(&line, err));
    ws_put_picture(line.stream, input, frame);
    if (results->wanted[WS_RESULT_MASK]) {
        ws_put_path(line.stream, file_name(WS_RESULT_MASK, input, frame).text);
        fputc(',', line.stream);
    }
    va_list cells;
    va_start(cells, format);
    vfprintf(line.stream, format, cells);
    va_end(cells);
    fputc('\n', line.stream);
    WS_TRY(ws_growing_table_add(&results->summary, &line, err));
    results->rows++;
    return WS_OK;
}

static void put_plant(FILE *line, const ws_plant *plant)
{
    const ws_plant_pixels place = ws_plant_in_pixels(plant);
    fprintf(line, "%ld,%ld,%ld,", place.x, place.y, place.area_px);
    if (plant->area_cm2 > 0)
        fprintf(line, "%.5g", plant->area_cm2);
    fprintf(line, ",%s,%.4f,", ws_verdict_name(plant->verdict), ws_weed_probability(plant));
    if (plant->species)
        ws_table_put_text(line, plant->species);
    fprintf(line, ",%ld,%ld,%ld,%ld\n", place.left, place.top, place.width, place.height);
}

ws_status ws_results_add_plants(ws_results *results, const ws_input *input, int64_t frame,
                                const ws_plant *plants, int count, ws_error *err)
{
    WS_TRY(
        ws_growing_table_start(&results->plants, plants_path(results->folder).text, PLANT_COLUMNS "\n", err));
    ws_buffer lines;
    WS_TRY(ws_buffer_open(&lines, err));
    for (int i = 0; i < count; i++) {
        ws_put_picture(lines.stream, input, frame);
        put_plant(lines.stream, &plants[i]);
    }
    return ws_growing_table_add(&results->plants, &lines, err);
}

ws_status ws_results_add_species(ws_results *results, const ws_input *input, int64_t frame, double ground_m2,
                                 const ws_species_line *lines, int count, ws_error *err)
{
    return ws_trial_table_add(&results->trial, trial_path(results->folder).text, results->inputs, input,
                              frame, ground_m2, lines, count, err);
}
