#include "batch/results.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csv.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/table.h"
#include "base/text.h"
#include "batch/record_log.h"
#include "image/codec.h"
#include "image/listing.h"

enum { OVERLAY_QUALITY = 85, FILE_NAME_BYTES = 320, HEADER_BYTES = 256, LISTED_WITHIN_S = 10 };

/* Also the mark of a folder of results. */
#define FIRST_COLUMNS "image,frame,"
#define PLANT_COLUMNS                                                                                        \
    FIRST_COLUMNS "x,y,area_px,area_cm2,verdict,weed_probability,species,left,top,width,height"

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
    snprintf(line.text, sizeof line.text, FIRST_COLUMNS "%s%s%s%s",
             results->wanted[WS_RESULT_MASK] ? "mask," : "", results->columns,
             whole && results->added_columns ? results->added_columns : "", whole ? "\n" : "");
    return line;
}

static ws_path plants_path(const char *folder)
{
    return ws_path_join(folder, "plants.csv");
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

/* Later versions may add columns at the end. */
static bool starts_with(const char *path, const char *columns)
{
    summary_header start = {""};
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    const bool ours = read(file, start.text, strlen(columns)) > 0 && strcmp(start.text, columns) == 0;
    close(file);
    return ours;
}

bool ws_results_own(const char *parent, const char *name)
{
    for (int kind = 0; kind < WS_RESULT_KINDS; kind++) {
        if (strcmp(name, kinds[kind].folder) == 0)
            return starts_with(summary_path(parent).text, FIRST_COLUMNS);
    }
    return false;
}

/* Compares the folders themselves, so that links and other spellings make no difference. */
static ws_status check_no_input_in(const char *folder, const struct stat *identity, const ws_inputs *inputs,
                                   ws_error *err)
{
    for (int i = 0; i < inputs->count; i++) {
        char parent[PATH_MAX];
        struct stat info;
        if (inputs->items[i].problem || !realpath(inputs->items[i].path, parent))
            continue;
        *basename(parent) = 0;
        if (stat(parent, &info) == 0 && info.st_dev == identity->st_dev && info.st_ino == identity->st_ino)
            return WS_FAIL(
                err, WS_ERR_IO,
                "%s: this input lies in %s, where results could replace it; choose another output folder",
                inputs->items[i].path, folder);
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
    return starts_with(summary_path(results->folder).text, header_of(results, false).text);
}

static ws_status check_absent(const char *path, ws_error *err)
{
    if (access(path, F_OK) == 0)
        return WS_FAIL(err, WS_ERR_IO,
                       "%s: not an earlier result, so it is kept; move it or choose another output folder",
                       path);
    return WS_OK;
}

ws_status ws_results_check(const ws_results *results, const ws_inputs *inputs, ws_error *err)
{
    const bool ours = is_ours(results);
    if (strlen(results->folder) + FILE_NAME_BYTES >= PATH_MAX)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the output folder's path is too long");
    struct stat info, summary = {0};
    if (stat(summary_path(results->folder).text, &summary) == 0 && !ours && summary.st_size > 0)
        return WS_FAIL(err, WS_ERR_IO,
                       "%s: not as an earlier run of this command left it, so it is kept; move it or choose "
                       "another output folder",
                       summary_path(results->folder).text);
    if (results->table && !ours)
        WS_TRY(check_absent(table_path(results).text, err));
    if (results->lists_plants && !(ours && starts_with(plants_path(results->folder).text, PLANT_COLUMNS)))
        WS_TRY(check_absent(plants_path(results->folder).text, err));
    for (int kind = 0; kind < WS_RESULT_KINDS; kind++) {
        const ws_path folder = folder_of(results->folder, kind);
        if (!results->wanted[kind] || stat(folder.text, &info) != 0)
            continue;
        WS_TRY(check_no_input_in(folder.text, &info, inputs, err));
        if (!ours)
            WS_TRY(check_no_pictures_in(folder.text, err));
        else if (kind == WS_RESULT_MASK)
            WS_TRY(check_no_edits_in(folder.text, last_listed_s(results, &summary), err));
    }
    return WS_OK;
}

void ws_results_sweep(const ws_results *results)
{
    ws_file_sweep(results->folder);
    for (int kind = 0; kind < WS_RESULT_KINDS; kind++)
        if (results->wanted[kind])
            ws_file_sweep(folder_of(results->folder, kind).text);
}

static ws_status fail_table(const char *path, int code, ws_error *err)
{
    return WS_FAIL(err, WS_ERR_IO, "%s: cannot write: %s; free some space or choose another folder", path,
                   strerror(code));
}

static ws_status start_table(ws_growing_table *table, const char *path, const char *header, ws_error *err)
{
    WS_TRY(ws_file_write(path, header, strlen(header), WS_FILE_REMAKEABLE, err));
    *table = (ws_growing_table){open(path, O_WRONLY | O_APPEND | O_CLOEXEC), (off_t)strlen(header)};
    return table->file >= 0 ? WS_OK : fail_table(path, errno, err);
}

static ws_status start_summary(ws_results *results, ws_error *err)
{
    return start_table(&results->summary, summary_path(results->folder).text, header_of(results, true).text,
                       err);
}

ws_status ws_results_open(ws_results *results, const ws_inputs *inputs, ws_error *err)
{
    WS_TRY(ws_results_check(results, inputs, err));
    for (int kind = 0; kind < WS_RESULT_KINDS; kind++)
        if (results->wanted[kind])
            WS_TRY(ws_make_folder(folder_of(results->folder, kind).text, err));
    results->summary.file = results->plants.file = -1;
    if (!is_ours(results))
        WS_TRY(start_summary(results, err));
    const ws_status status =
        results->table ? ws_file_begin(&results->table_file, table_path(results).text, err) : WS_OK;
    return status == WS_OK ? WS_OK : ws_results_close(results, status, err);
}

void ws_results_discard(const char *folder)
{
    unlink(summary_path(folder).text);
    if (starts_with(plants_path(folder).text, PLANT_COLUMNS))
        unlink(plants_path(folder).text);
    ws_record_log_remove(folder);
    for (int kind = 0; kind < WS_RESULT_KINDS; kind++)
        rmdir(folder_of(folder, kind).text);
}

ws_status ws_results_close(ws_results *results, ws_status written, ws_error *err)
{
    ws_status status = written;
    if (status == WS_OK && results->table && results->rows > 0)
        status = ws_file_commit(&results->table_file, WS_FILE_REMAKEABLE, err);
    ws_file_abandon(&results->table_file);
    if (results->summary.file >= 0 && close(results->summary.file) != 0 && status == WS_OK)
        status = fail_table(summary_path(results->folder).text, errno, err);
    if (results->plants.file >= 0 && close(results->plants.file) != 0 && status == WS_OK)
        status = fail_table(plants_path(results->folder).text, errno, err);
    return status;
}

/* Relative to the results' folder. */
static const char *file_name(ws_result_kind kind, const ws_input *input, int64_t frame,
                             char name[FILE_NAME_BYTES])
{
    char number[24] = "";
    if (input->video)
        snprintf(number, sizeof number, "_%06" PRId64, frame);
    snprintf(name, FILE_NAME_BYTES, "%s/%s%s.%s", kinds[kind].folder, input->name, number,
             kinds[kind].extension);
    return name;
}

ws_path ws_results_path(const ws_results *results, ws_result_kind kind, const ws_input *input, int64_t frame)
{
    char name[FILE_NAME_BYTES];
    return ws_path_join(results->folder, file_name(kind, input, frame, name));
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

/* A spreadsheet would run =name as a formula. ./=name is text, and still the same path. */
static void put_path(FILE *line, const char *path)
{
    char safe[WS_TEXT_BYTES] = "./";
    const size_t guard = strchr("=+-@ ", path[0]) ? 2 : 0;
    ws_text_printable(path, safe + guard, sizeof safe - guard);
    csv_fwrite(line, safe, strlen(safe));
}

static void put_picture(FILE *line, const ws_input *input, int64_t frame)
{
    put_path(line, strcmp(input->path, "-") == 0 ? WS_STDIN_NAME : input->path);
    fputc(',', line);
    if (input->video)
        fprintf(line, "%" PRId64, frame);
    fputc(',', line);
}

/* Closes and frees `lines`. Those that a full disk cuts short are taken back. */
static ws_status append_lines(ws_growing_table *table, const char *path, ws_buffer *lines, ws_error *err)
{
    ws_status status = ws_buffer_close(lines, WS_OK, err);
    for (size_t done = 0; status == WS_OK && done < lines->size;) {
        const ssize_t written = write(table->file, lines->bytes + done, lines->size - done);
        const int code = errno;
        if (written < 0)
            status = fail_table(path, ftruncate(table->file, table->bytes) ? errno : code, err);
        done += (size_t)written;
    }
    table->bytes += status == WS_OK ? (off_t)lines->size : 0;
    free(lines->bytes);
    return status;
}

ws_status ws_results_add_row(ws_results *results, const ws_input *input, int64_t frame, ws_error *err,
                             const char *format, ...)
{
    if (results->summary.file < 0)
        WS_TRY(start_summary(results, err));
    ws_buffer line;
    WS_TRY(ws_buffer_open(&line, err));
    put_picture(line.stream, input, frame);
    if (results->wanted[WS_RESULT_MASK]) {
        char name[FILE_NAME_BYTES];
        put_path(line.stream, file_name(WS_RESULT_MASK, input, frame, name));
        fputc(',', line.stream);
    }
    va_list cells;
    va_start(cells, format);
    vfprintf(line.stream, format, cells);
    va_end(cells);
    fputc('\n', line.stream);
    WS_TRY(append_lines(&results->summary, summary_path(results->folder).text, &line, err));
    results->rows++;
    return WS_OK;
}

static void put_plant(FILE *line, const ws_plant *plant)
{
    const ws_box box = plant->box;
    fprintf(line, "%ld,%ld,%ld,", (long)plant->x, (long)plant->y, lroundf(plant->area_px));
    if (plant->area_cm2 > 0)
        fprintf(line, "%.5g", plant->area_cm2);
    fprintf(line, ",%s,%.4f,", ws_verdict_name(plant->verdict), ws_weed_probability(plant));
    if (plant->species)
        ws_table_put_text(line, plant->species);
    fprintf(line, ",%ld,%ld,%ld,%ld\n", lroundf(box.left), lroundf(box.top),
            lroundf(box.right) - lroundf(box.left), lroundf(box.bottom) - lroundf(box.top));
}

ws_status ws_results_add_plants(ws_results *results, const ws_input *input, int64_t frame,
                                const ws_plant *plants, int count, ws_error *err)
{
    const ws_path path = plants_path(results->folder);
    if (results->plants.file < 0)
        WS_TRY(start_table(&results->plants, path.text, PLANT_COLUMNS "\n", err));
    ws_buffer lines;
    WS_TRY(ws_buffer_open(&lines, err));
    for (int i = 0; i < count; i++) {
        put_picture(lines.stream, input, frame);
        put_plant(lines.stream, &plants[i]);
    }
    return append_lines(&results->plants, path.text, &lines, err);
}
