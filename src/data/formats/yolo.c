/* YOLO's label files. A line is a class number and then, as shares of the image's size, a box's centre and
 * size (with a stem after them, or a score), or the corners of a polygon. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/num.h"
#include "base/text.h"
#include "data/formats/formats.h"
#include "data/formats/outline.h"

/* Further outside the image than this, numbers are pixels or per cent, and no stray click. */
#define MOST_STRAY 0.5
#define ROUNDING 1e-4

enum { MAX_FILE_BYTES = 64 << 20 };

static ws_status add_name(ws_annotations *annotations, const char *name, ws_error *err)
{
    char stand_in[24];
    snprintf(stand_in, sizeof stand_in, "class %d", annotations->category_count);
    ws_category *category = NULL;
    return ws_annotations_append_category(annotations, name ? name : stand_in, WS_NO_ROLE, &category, err);
}

static ws_status read_names(const char *path, ws_annotations *annotations, ws_error *err)
{
    WS_SCOPED_MEMORY char *text = NULL;
    WS_TRY(ws_file_read_text(path, MAX_FILE_BYTES, &text, err));
    int line = 0;
    for (char *rest = text, *name; (name = ws_next_line(&rest, &line));)
        WS_TRY(add_name(annotations, name, err));
    return WS_OK;
}

static ws_status begin(const ws_part *part, const char *label_folder, ws_label_reader *reader, ws_error *err)
{
    WS_SCOPED(ws_yolo_file_free) ws_yolo_file yaml = {0};
    WS_TRY(ws_yolo_file_read(part->yaml ? part->yaml : part->root, &yaml, err));
    for (int i = 0; i < yaml.names.count; i++)
        WS_TRY(add_name(reader->annotations, yaml.names.items[i], err));
    reader->keypoint_values = yaml.keypoint_values;
    const char *const folders[] = {label_folder, part->folder, part->root};
    for (int i = 0; i < 2 * WS_COUNT(folders) && !reader->annotations->category_count; i++) {
        const ws_path path = ws_path_join(folders[i / 2], i % 2 ? "obj.names" : "classes.txt");
        if (ws_is_file(path.text))
            WS_TRY(read_names(path.text, reader->annotations, err));
    }
    reader->names_known = reader->annotations->category_count > 0;
    return WS_OK;
}

static ws_status read_numbers(char *line, double *numbers, int *count, ws_error *err)
{
    char *rest = NULL;
    for (char *word = strtok_r(line, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest)) {
        /* Programs that follow the locale write decimal commas. */
        char *comma = strchr(word, ','), *end = NULL;
        if (comma && comma[1])
            *comma = '.';
        numbers[*count] = strtod(word, &end);
        if (*end || !isfinite(numbers[(*count)++]))
            return WS_FAIL(err, WS_ERR_FORMAT, "'%s' is not a number; a line is numbers with spaces between",
                           word);
    }
    return WS_OK;
}

static double clamp_share(double share, bool *clamped)
{
    *clamped |= share < -ROUNDING || share > 1 + ROUNDING;
    return fmax(0, fmin(share, 1));
}

/* To a thousandth of a pixel, which undoes the rounding of a file that has enough digits. */
static double to_pixels(double share, int size)
{
    return round(share * size * 1000) / 1000;
}

static void read_span(double centre, double extent, int size, double *start, double *length, bool *clamped)
{
    centre = clamp_share(centre, clamped);
    *start = to_pixels(clamp_share(centre - extent / 2, clamped), size);
    *length = to_pixels(clamp_share(centre + extent / 2, clamped), size) - *start;
}

static ws_status read_shape(const ws_label_reader *reader, const double *values, int count,
                            const ws_annotated_image *image, ws_annotation *plant, bool *clamped,
                            ws_error *err)
{
    const int keypoints = count == 4 + reader->keypoint_values ? reader->keypoint_values : 0;
    const bool box = count == 4 + keypoints || count == 5;
    if (box ? values[2] < 0 || values[3] < 0 : count < 6 || count % 2 != 0)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "after the class come a box's centre x, centre y, width and height, or x y pairs");
    for (int i = 0; i < (box ? 4 : count); i++)
        if (values[i] < -MOST_STRAY || values[i] > 1 + MOST_STRAY)
            return WS_FAIL(err, WS_ERR_FORMAT, "%g is not a share of the image's size, from 0 to 1",
                           values[i]);
    if (!box) {
        double *xy = NULL;
        WS_TRY(ws_annotation_add_polygon(plant, count / 2, &reader->annotations->memory, &xy, err));
        for (int i = 0; i < count; i++)
            xy[i] = to_pixels(clamp_share(values[i], clamped), i % 2 ? image->height : image->width);
        ws_outline_measure(&plant->outline, image->height, plant);
        return WS_OK;
    }
    read_span(values[0], values[2], image->width, &plant->x, &plant->width, clamped);
    read_span(values[1], values[3], image->height, &plant->y, &plant->height, clamped);
    plant->has_score = count == 5;
    plant->score = plant->has_score ? values[4] : 0;
    plant->has_stem = keypoints == 2 || (keypoints == 3 && values[6] > 0);
    if (plant->has_stem) {
        plant->stem_x = to_pixels(clamp_share(values[4], clamped), image->width);
        plant->stem_y = to_pixels(clamp_share(values[5], clamped), image->height);
    }
    return WS_OK;
}

static ws_status read_line(const ws_label_reader *reader, char *line, double *numbers,
                           ws_annotated_image *image, ws_error *err)
{
    ws_annotations *annotations = reader->annotations;
    int count = 0;
    WS_TRY(read_numbers(line, numbers, &count, err));
    const int classes = reader->names_known ? annotations->category_count : WS_MAX_CLASSES;
    if (numbers[0] < 0 || numbers[0] >= classes || numbers[0] != floor(numbers[0]))
        return WS_FAIL(err, WS_ERR_FORMAT, "class %g is not one of those that the data set names, 0 to %d",
                       numbers[0], classes - 1);
    while (annotations->category_count <= numbers[0])
        WS_TRY(add_name(annotations, NULL, err));
    ws_annotation *plant = NULL;
    WS_TRY(ws_annotations_add_plant(annotations, image, &plant, err));
    plant->category = (int)numbers[0];
    bool clamped = false;
    WS_TRY(read_shape(reader, numbers + 1, count - 1, image, plant, &clamped, err));
    annotations->clamped += clamped;
    return WS_OK;
}

static ws_status read_file(const ws_label_reader *reader, const char *path, ws_annotated_image *image,
                           ws_error *err)
{
    WS_SCOPED_MEMORY char *text = NULL;
    WS_TRY(ws_file_read_text(path, MAX_FILE_BYTES, &text, err));
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    double *numbers = WS_TRY_ALLOC(ws_region_alloc(&memory, strlen(text) / 2 + 8, sizeof *numbers), err);
    int number = 0;
    for (char *rest = text, *line; (line = ws_next_line(&rest, &number));)
        if (*line != '#')
            WS_TRY(WS_WITHIN(read_line(reader, line, numbers, image, err), err, "%s: line %d", path, number));
    return WS_OK;
}

const ws_sidecar_format ws_yolo_format = {.name = "YOLO",
                                          .extension = "txt",
                                          .folders = {"labels"},
                                          .absent_is_empty = true,
                                          .begin = begin,
                                          .read = read_file};
