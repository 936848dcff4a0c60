#include "vision/results.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csv.h>

#include "base/file.h"
#include "base/text.h"
#include "image/codec.h"
#include "image/listing.h"
#include "image/mask.h"

enum { OVERLAY_QUALITY = 85, FILE_NAME_BYTES = 320, NPY_HEADER_BYTES = 128, LISTED_WITHIN_S = 10 };

/* Also the mark of a folder of results. Later versions may add columns at the end. */
#define SUMMARY_COLUMNS "image,frame,mask,width,height,soil_percent,crop_percent,weed_percent"
#define SUMMARY_PATH "%s/summary.csv"

static const struct {
    const char *folder, *extension;
} kinds[WS_RESULT_KINDS] = {{"masks", "png"}, {"overlays", "jpg"}, {"probabilities", "npy"}};

static bool has_our_summary(const char *folder)
{
    char path[PATH_MAX];
    char start[sizeof SUMMARY_COLUMNS] = "";
    snprintf(path, sizeof path, SUMMARY_PATH, folder);
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    const bool ours = read(file, start, sizeof start - 1) > 0 && strcmp(start, SUMMARY_COLUMNS) == 0;
    close(file);
    return ours;
}

bool ws_results_own(const char *parent, const char *name)
{
    for (int kind = 0; kind < WS_RESULT_KINDS; kind++) {
        if (strcmp(name, kinds[kind].folder) == 0)
            return has_our_summary(parent);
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
    ws_listing listing;
    WS_TRY(ws_listing_read(folder, WS_MEDIA_IMAGE, &listing, err));
    const int count = listing.count;
    ws_listing_free(&listing);
    if (count > 0)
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
    ws_listing listing;
    WS_TRY(ws_listing_read(folder, WS_MEDIA_IMAGE, &listing, err));
    ws_status status = WS_OK;
    for (int i = 0; i < listing.count && status == WS_OK; i++) {
        struct stat info;
        if (stat(listing.paths[i], &info) == 0 && info.st_mtime > summary_s + LISTED_WITHIN_S)
            status = WS_FAIL(err, WS_ERR_IO,
                             "%s: changed since the earlier run, so it may hold corrected labels; move it or "
                             "choose another output folder",
                             listing.paths[i]);
    }
    ws_listing_free(&listing);
    return status;
}

static ws_status check_safe(const ws_results *results, bool ours, const ws_inputs *inputs, ws_error *err)
{
    char path[PATH_MAX];
    struct stat info;
    if (strlen(results->folder) + FILE_NAME_BYTES >= sizeof path)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the output folder's path is too long");
    snprintf(path, sizeof path, SUMMARY_PATH, results->folder);
    struct stat summary = {0};
    if (stat(path, &summary) == 0 && !ours && summary.st_size > 0)
        return WS_FAIL(
            err, WS_ERR_IO,
            "%s: not as an earlier run left it, so it is kept; move it or choose another output folder",
            path);
    for (int kind = 0; kind < WS_RESULT_KINDS; kind++) {
        snprintf(path, sizeof path, "%s/%s", results->folder, kinds[kind].folder);
        if (!results->wanted[kind] || stat(path, &info) != 0)
            continue;
        WS_TRY(check_no_input_in(path, &info, inputs, err));
        if (!ours)
            WS_TRY(check_no_pictures_in(path, err));
        else if (kind == WS_RESULT_MASK)
            WS_TRY(check_no_edits_in(path, summary.st_mtime, err));
    }
    return WS_OK;
}

static ws_status fail_summary(const ws_results *results, int code, ws_error *err)
{
    return WS_FAIL(err, WS_ERR_IO,
                   SUMMARY_PATH ": cannot write: %s; free some space or choose another folder",
                   results->folder, strerror(code));
}

static ws_status start_summary(ws_results *results, ws_error *err)
{
    static const char header[] = SUMMARY_COLUMNS "\n";
    char path[PATH_MAX];
    snprintf(path, sizeof path, SUMMARY_PATH, results->folder);
    WS_TRY(ws_file_write(path, header, sizeof header - 1, WS_FILE_REMAKEABLE, err));
    results->summary_bytes = sizeof header - 1;
    results->summary = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return results->summary >= 0 ? WS_OK : fail_summary(results, errno, err);
}

ws_status ws_results_open(ws_results *results, const ws_inputs *inputs, ws_error *err)
{
    const bool ours = has_our_summary(results->folder);
    WS_TRY(check_safe(results, ours, inputs, err));
    for (int kind = 0; kind < WS_RESULT_KINDS; kind++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", results->folder, kinds[kind].folder);
        if (results->wanted[kind])
            WS_TRY(ws_make_folder(path, err));
    }
    results->summary = -1;
    return ours ? WS_OK : start_summary(results, err);
}

ws_status ws_results_close(ws_results *results, ws_error *err)
{
    return results->summary < 0 || close(results->summary) == 0 ? WS_OK : fail_summary(results, errno, err);
}

/* Relative to the results' folder. */
static const char *file_name(const ws_result_row *row, int kind, char name[FILE_NAME_BYTES])
{
    char number[24] = "";
    if (row->input->video)
        snprintf(number, sizeof number, "_%06" PRId64, row->frame);
    snprintf(name, FILE_NAME_BYTES, "%s/%s%s.%s", kinds[kind].folder, row->input->name, number,
             kinds[kind].extension);
    return name;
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

typedef struct writing {
    const ws_results *results;
    const ws_result_row *row;
    const ws_segmentation *found;
    const ws_frame *picture;
    ws_image *scratch;
    ws_status statuses[WS_RESULT_KINDS];
    ws_error errors[WS_RESULT_KINDS];
} writing;

static ws_status write_kind(const writing *w, int kind, ws_error *err)
{
    const ws_segmentation *found = w->found;
    char name[FILE_NAME_BYTES];
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", w->results->folder, file_name(w->row, kind, name));
    if (kind == WS_RESULT_MASK)
        return ws_mask_write(path, found->classes, found->width, found->height, err);
    if (kind == WS_RESULT_PROBABILITIES)
        return write_probabilities(path, &found->probabilities, err);
    WS_TRY(ws_mask_overlay(w->picture, found->classes, found->width, found->height, w->scratch, err));
    return ws_jpeg_write(path, &w->scratch->frame, OVERLAY_QUALITY, err);
}

static void write_task(void *context, int kind, int worker)
{
    (void)worker;
    writing *w = context;
    if (w->results->wanted[kind])
        w->statuses[kind] = write_kind(w, kind, &w->errors[kind]);
}

ws_status ws_results_write(const ws_results *results, const ws_result_row *row, const ws_segmentation *found,
                           const ws_frame *picture, ws_image *scratch, ws_pool *pool, ws_error *err)
{
    writing w = {.results = results, .row = row, .found = found, .picture = picture, .scratch = scratch};
    ws_pool_run(pool, WS_RESULT_KINDS, write_task, &w);
    for (int kind = 0; kind < WS_RESULT_KINDS; kind++) {
        if (w.statuses[kind] != WS_OK)
            return WS_FAIL(err, w.statuses[kind], "%s", w.errors[kind].message);
    }
    return WS_OK;
}

double ws_cover_percent(const uint64_t pixels[WS_CLASS_COUNT], ws_class which)
{
    return 100 * (double)pixels[which] / (double)(pixels[WS_SOIL] + pixels[WS_CROP] + pixels[WS_WEED]);
}

/* A spreadsheet would run =name as a formula. ./=name is text, and still the same path. */
static void put_path(FILE *line, const char *path)
{
    char safe[WS_TEXT_BYTES] = "./";
    const size_t guard = strchr("=+-@ ", path[0]) ? 2 : 0;
    ws_text_printable(path, safe + guard, sizeof safe - guard);
    csv_fwrite(line, safe, strlen(safe));
}

static void put_row(FILE *line, const ws_result_row *row)
{
    char name[FILE_NAME_BYTES];
    put_path(line, strcmp(row->input->path, "-") == 0 ? WS_STDIN_NAME : row->input->path);
    fputc(',', line);
    if (row->input->video)
        fprintf(line, "%" PRId64, row->frame);
    fputc(',', line);
    put_path(line, file_name(row, WS_RESULT_MASK, name));
    fprintf(line, ",%d,%d", row->width, row->height);
    for (int c = 0; c < WS_CLASS_COUNT; c++)
        fprintf(line, ",%.3f", ws_cover_percent(row->pixels, (ws_class)c));
    fputc('\n', line);
}

/* A line that a full disk cuts short is taken back. */
static ws_status append_line(ws_results *results, const char *line, size_t length, ws_error *err)
{
    for (size_t done = 0; done < length;) {
        const ssize_t written = write(results->summary, line + done, length - done);
        if (written < 0) {
            const int code = errno;
            return fail_summary(results, ftruncate(results->summary, results->summary_bytes) ? errno : code,
                                err);
        }
        done += (size_t)written;
    }
    results->summary_bytes += (off_t)length;
    return WS_OK;
}

ws_status ws_results_add_row(ws_results *results, const ws_result_row *row, ws_error *err)
{
    if (results->summary < 0)
        WS_TRY(start_summary(results, err));
    char *text = NULL;
    size_t length = 0;
    FILE *line = open_memstream(&text, &length);
    if (!line)
        return WS_FAIL_MEMORY(err);
    put_row(line, row);
    const ws_status status =
        fclose(line) == 0 ? append_line(results, text, length, err) : WS_FAIL_MEMORY(err);
    free(text);
    return status;
}
