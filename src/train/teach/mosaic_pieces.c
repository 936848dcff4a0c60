#include "train/teach/mosaic_pieces.h"

#include <string.h>

#include "base/num.h"
#include "base/path.h"
#include "geo/ground/mosaic.h"
#include "image/formats.h"
#include "image/resample.h"
#include "vision/model/input_layout.h"

/* A smaller one is taught from whole. */
enum { FEWEST_PIECES = 4 };
enum { TRIES_A_PIECE = 25, MOST_PIECES = 1000 };
static const double least_data_share = 0.95;

typedef struct mosaic_cutter {
    ws_lesson *lesson;
    ws_piece_fn *add;
    ws_mosaic mosaic;
    int width, height;             /* of a piece, in the mosaic's pixels */
    int shown_width, shown_height; /* and in the lesson's */
    int columns, rows;             /* with those that the edges cut short */
    double mm_per_pixel;
    ws_image read, shown;
    int64_t added[MOST_PIECES];
    int added_count;
} mosaic_cutter;

static void free_cutter(mosaic_cutter *c)
{
    ws_mosaic_close(&c->mosaic);
    ws_image_free(&c->read);
    ws_image_free(&c->shown);
}

static void plan_pieces(mosaic_cutter *c)
{
    const ws_model_info *info = &c->lesson->start_info;
    const double mm = ws_mosaic_mm_per_pixel(&c->mosaic);
    c->mm_per_pixel = mm / ws_layout_ground_scale(info, mm);
    c->shown_height = info->working_size;
    c->shown_width = 4 * info->working_size / 3;
    c->width =
        (int)ws_limit(round(c->shown_width * c->mm_per_pixel / c->mosaic.where.mm_across), 1, WS_MAX_SIDE);
    c->height =
        (int)ws_limit(round(c->shown_height * c->mm_per_pixel / c->mosaic.where.mm_down), 1, WS_MAX_SIDE);
    c->columns = ws_div_up(c->mosaic.width, c->width);
    c->rows = ws_div_up(c->mosaic.height, c->height);
}

static ws_path piece_name(const mosaic_cutter *c, const char *path, int64_t piece)
{
    return ws_path_of("%s@%d_%d", path, (int)(piece % c->columns), (int)(piece / c->columns));
}

static double data_share(const ws_frame *frame)
{
    const size_t pixels = (size_t)frame->width * (size_t)frame->height;
    size_t with_data = 0;
    for (size_t i = 0; i < pixels; i++)
        with_data += frame->planes[0][4 * i + 3] != 0;
    return (double)with_data / (double)pixels;
}

static ws_status add_piece(mosaic_cutter *c, int64_t piece, double least_share, ws_error *err)
{
    for (int i = 0; i < c->added_count; i++)
        if (c->added[i] == piece)
            return WS_OK;
    if (c->added_count == MOST_PIECES)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "%s: more than the limit of %d pieces to teach from; give fewer taps", c->mosaic.path,
                       MOST_PIECES);
    WS_TRY(ws_image_reserve(&c->read, WS_PIXEL_RGBX, c->width, c->height, err));
    const ws_pixel_box box = {(int)(piece % c->columns) * c->width, (int)(piece / c->columns) * c->height,
                              c->width, c->height};
    WS_TRY(ws_mosaic_read(&c->mosaic, box, NULL, c->read.pixels, c->read.frame.strides[0], err));
    if (data_share(&c->read.frame) < least_share)
        return WS_OK;
    c->added[c->added_count++] = piece;
    WS_TRY(ws_image_resize(&c->read.frame, c->shown_width, c->shown_height, &c->shown, err));
    return c->add(c->lesson, piece_name(c, c->mosaic.path, piece).text, &c->shown.frame,
                  &(ws_picture_facts){.mm_per_pixel = c->mm_per_pixel}, err);
}

static ws_status move_tap(mosaic_cutter *c, ws_plant_tap *tap, ws_error *err)
{
    ws_tap_list *taps = &c->lesson->taps;
    if (!(tap->x >= 0 && tap->x < c->mosaic.width && tap->y >= 0 && tap->y < c->mosaic.height))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "%s: line %d: %g, %g lies outside %s; give places in its %dx%d pixels",
                       c->lesson->options.taps, tap->line, tap->x, tap->y, tap->image, c->mosaic.width,
                       c->mosaic.height);
    const int64_t piece = (int64_t)(tap->y / c->height) * c->columns + (int)(tap->x / c->width);
    tap->image = WS_TRY_ALLOC(
        ws_region_strdup(&taps->memory, piece_name(c, ws_path_name(c->mosaic.path), piece).text), err);
    tap->x = fmod(tap->x, c->width) * c->shown_width / c->width;
    tap->y = fmod(tap->y, c->height) * c->shown_height / c->height;
    taps->foreign = true;
    return WS_OK;
}

static ws_status add_tapped(mosaic_cutter *c, ws_error *err)
{
    const char *own = ws_path_name(c->mosaic.path);
    const size_t length = strlen(own);
    for (int i = 0; i < c->lesson->taps.count; i++) {
        ws_plant_tap *tap = &c->lesson->taps.taps[i];
        const char *name = ws_path_name(tap->image);
        if (strcmp(name, own) == 0 || strcmp(name, ws_path_stem(own).text) == 0)
            WS_TRY(move_tap(c, tap, err));
        name = ws_path_name(tap->image);
        if (strncmp(name, own, length) != 0 || name[length] != '@')
            continue;
        char *end = NULL;
        const long column = strtol(name + length + 1, &end, 10),
                   row = *end == '_' ? strtol(end + 1, NULL, 10) : -1;
        if (column >= 0 && column < c->columns && row >= 0 && row < c->rows)
            WS_TRY(add_piece(c, (int64_t)row * c->columns + column, 0, err));
    }
    return WS_OK;
}

/* Steps of the plastic number's powers cover a rectangle evenly, however early they stop. */
static ws_status add_spread(mosaic_cutter *c, int wanted, ws_error *err)
{
    const int end = c->added_count + wanted;
    for (int i = 0; i < TRIES_A_PIECE * wanted && c->added_count < end; i++) {
        const int column = (int)(fmod(0.5 + i * 0.7548776662, 1) * c->columns);
        const int row = (int)(fmod(0.5 + i * 0.5698402910, 1) * c->rows);
        WS_TRY(ws_lesson_tick(c->lesson, -1, "cutting the mosaic into pieces", err));
        if ((column + 1) * c->width <= c->mosaic.width && (row + 1) * c->height <= c->mosaic.height)
            WS_TRY(add_piece(c, (int64_t)row * c->columns + column, least_data_share, err));
    }
    if (c->added_count == 0)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "%s: no piece of %dx%d pixels was found that has data throughout; cut the mosaic to the field",
            c->mosaic.path, c->width, c->height);
    return WS_OK;
}

ws_status ws_mosaic_pieces_add(ws_lesson *lesson, const char *path, int wanted, ws_piece_fn *add,
                               bool *is_mosaic, ws_error *err)
{
    *is_mosaic = false;
    if (ws_type_of_file(path) != WS_TYPE_TIFF)
        return WS_OK;
    WS_IN_LESSON(lesson);
    WS_SCOPED(free_cutter) mosaic_cutter c = {lesson, .add = add};
    const ws_status opened = ws_mosaic_open(path, (const int[3]){0}, &c.mosaic, err);
    if (c.mosaic.where.mm_across == 0)
        return WS_OK;
    WS_TRY(opened);
    plan_pieces(&c);
    *is_mosaic = (int64_t)(c.mosaic.width / c.width) * (c.mosaic.height / c.height) >= FEWEST_PIECES;
    if (!*is_mosaic)
        return WS_OK;
    WS_TRY(add_tapped(&c, err));
    return add_spread(&c, wanted, err);
}
