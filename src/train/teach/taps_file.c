#include "train/teach/taps_file.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/c_locale.h"
#include "base/file.h"
#include "base/num.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/table.h"
#include "data/formats/csv_columns.h"

enum { IMAGE, X, Y, LABEL, LAST_LOOK, MOST_BYTES = 4 << 20 };

static const char *const labels[] = {[WS_ANSWER_CROP] = "crop",
                                     [WS_ANSWER_WEED] = "weed",
                                     [WS_ANSWER_NOT_A_PLANT] = "soil",
                                     [WS_ANSWER_SKIP] = "skip"};

const char *ws_tap_label(ws_answer answer)
{
    return labels[answer];
}

ws_status ws_tap_list_add(ws_tap_list *list, const char *image, double x, double y, ws_answer answer,
                          ws_error *err)
{
    const char *copy = WS_TRY_ALLOC(ws_region_strdup(&list->memory, image), err);
    return WS_APPEND(&list->memory, list->taps, list->count,
                     (ws_plant_tap){copy, x, y, answer, 0, -1, -1, -1, -1, false})
               ? WS_OK
               : WS_FAIL_MEMORY(err);
}

/* A mark before exactly three digits might also part thousands. That is no real doubt for a point, with which
 * programs write decimals, but it is for a comma. */
static ws_status read_place(const ws_sheet_row *row, int column, double *value, ws_error *err)
{
    const char *cell = row->cells[column];
    char text[40], *end = NULL;
    snprintf(text, sizeof text, "%s", cell);
    char *comma = strchr(text, ',');
    if (comma && strlen(comma) != 4)
        *comma = '.';
    *value = strtod(text, &end);
    if (end == text || *end || cell[strspn(cell, "+-.,0123456789eE")] || !(*value > -1e9 && *value < 1e9))
        return WS_FAIL(err, WS_ERR_FORMAT, "%s is \"%.40s\"; give a number of pixels, such as 312 or 312.5",
                       column == X ? "x" : "y", cell);
    return WS_OK;
}

static ws_status take_tap(void *context, const ws_sheet_row *row, ws_error *err)
{
    ws_tap_list *list = context;
    double x = 0, y = 0;
    if (!*row->cells[IMAGE])
        return WS_FAIL(err, WS_ERR_FORMAT, "the image is missing; give the picture's file name");
    WS_TRY(read_place(row, X, &x, err));
    WS_TRY(read_place(row, Y, &y, err));
    int answer = WS_ANSWER_CROP;
    while (answer < WS_COUNT(labels) && strcasecmp(row->cells[LABEL], labels[answer]) != 0)
        answer++;
    if (answer == WS_COUNT(labels))
        return WS_FAIL(err, WS_ERR_FORMAT, "the label is \"%.40s\"; write crop, weed, soil or skip",
                       row->cells[LABEL]);
    WS_TRY(ws_tap_list_add(list, row->cells[IMAGE], x, y, (ws_answer)answer, err));
    list->taps[list->count - 1].line = row->line;
    list->taps[list->count - 1].last_look = *row->cells[LAST_LOOK] != 0;
    return WS_OK;
}

ws_status ws_tap_list_parse(const char *text, const char *name, ws_tap_list *list, ws_error *err)
{
    WS_IN_C_LOCALE;
    static const ws_sheet_column columns[] = {[IMAGE] = {"image picture file filename photo", true},
                                              [X] = {"x xpx", true},
                                              [Y] = {"y ypx", true},
                                              [LABEL] = {"label class answer", true},
                                              [LAST_LOOK] = {"lastlook", false}};
    if (!text[strspn(text, " \t\r\n")])
        return WS_OK;
    return ws_sheet_parse(&(ws_sheet){columns, WS_COUNT(columns), take_tap, list, NULL}, text, name, err);
}

/* The caller frees the bytes. */
static ws_status render(const ws_tap_list *list, ws_buffer *out, ws_error *err)
{
    WS_IN_C_LOCALE;
    WS_TRY(ws_buffer_open(out, err));
    bool looked = false;
    for (int i = 0; i < list->count; i++)
        looked |= list->taps[i].last_look;
    fputs(looked ? "image,x,y,label,last_look\n" : "image,x,y,label\n", out->stream);
    for (int i = 0; i < list->count; i++) {
        const ws_plant_tap *tap = &list->taps[i];
        if (tap->replaced_by >= 0)
            continue;
        ws_table_put_text(out->stream, tap->image);
        fprintf(out->stream, ",%.8g,%.8g,%s%s%s\n", tap->x, tap->y, labels[tap->answer], looked ? "," : "",
                tap->last_look ? "yes" : "");
    }
    return ws_buffer_close(out, WS_OK, err);
}

ws_status ws_tap_list_read(const char *path, ws_tap_list *list, ws_error *err)
{
    if (access(path, F_OK) != 0)
        return WS_OK;
    WS_SCOPED_MEMORY char *text = NULL;
    WS_TRY(ws_file_read_text(path, MOST_BYTES, &text, err));
    WS_TRY(ws_tap_list_parse(text, path, list, err));
    ws_buffer own = {0};
    const ws_status status = render(list, &own, err);
    list->foreign =
        status == WS_OK && *text && (strlen(text) != own.size || memcmp(text, own.bytes, own.size) != 0);
    free(own.bytes);
    return status;
}

ws_status ws_tap_list_write(ws_tap_list *list, const char *path, ws_error *err)
{
    if (list->foreign) {
        int number = 1;
        while (access(ws_path_of("%s.%d", path, number).text, F_OK) == 0)
            number++;
        WS_TRY(ws_file_copy(path, ws_path_of("%s.%d", path, number).text, MOST_BYTES, err));
        list->foreign = false;
    }
    WS_TRY(ws_make_folder(ws_path_folder(path).text, err));
    ws_buffer out = {0};
    ws_status status = render(list, &out, err);
    if (status == WS_OK)
        status = ws_file_write(path, out.bytes, out.size, WS_FILE_DURABLE, err);
    free(out.bytes);
    return status;
}
