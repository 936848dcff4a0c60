#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "base/random.h"
#include "data/formats/part.h"
#include "image/codec.h"
#include "image/resample.h"
#include "sim/terrain.h"

enum { MOST_PIXELS = 100 * 1000 * 1000 };

typedef struct layer {
    ws_terrain *terrain;
    ws_part part;
    ws_annotations annotations;
    ws_image photo, resized, mask;
    /* Of a piece's size. */
    uint8_t *classes;
    int32_t *owners;
    int *pixels;
    int *order;
    ws_region memory;
} layer;

/* The pixel of the labels that a piece's pixel takes its own from. */
static int source_of(const layer *l, int pixel)
{
    const int64_t width = l->terrain->picture_width, height = l->terrain->picture_height;
    const ws_frame *mask = &l->mask.frame;
    return (int)((2 * (pixel / width) + 1) * mask->height / (2 * height) * mask->width +
                 (2 * (pixel % width) + 1) * mask->width / (2 * width));
}

/* Paints each outline over the mask in turn, and gives it the pixels that are of its class. */
static ws_status own_by_outlines(layer *l, const ws_annotated_image *image, int count, ws_error *err)
{
    enum { INSIDE = 128, BATCH = 100 };
    uint8_t *mask = l->mask.pixels;
    for (int first = 0; first < image->count; first += BATCH) {
        memset(mask, 0, (size_t)image->width * (size_t)image->height);
        for (int i = first; i < ws_min(first + BATCH, image->count); i++)
            WS_TRY(ws_outline_paint(&image->plants[i].outline, image->width, image->height,
                                    (uint8_t)(INSIDE + i - first), mask, err));
        for (int i = 0; i < count; i++) {
            const int painted = l->classes[i] == WS_MASK_SOIL ? 0 : mask[source_of(l, i)],
                      owner = first + painted - INSIDE;
            if (painted && l->annotations.categories[image->plants[owner].category].role == l->classes[i])
                l->owners[i] = owner;
        }
    }
    return WS_OK;
}

static int own_by_regions(const layer *l, int count)
{
    uint8_t *left = l->resized.pixels; /* the colours have been copied out of it */
    memcpy(left, l->classes, (size_t)count);
    int owner = 0;
    for (int i = 0; i < count; i++)
        if (left[i] == WS_MASK_CROP || left[i] == WS_MASK_WEED) {
            const size_t area =
                ws_mask_take_plant(left, l->terrain->picture_width, l->terrain->picture_height, i, l->pixels);
            for (size_t j = 0; j < area; j++)
                l->owners[l->pixels[j]] = owner;
            owner++;
        }
    return owner;
}

static ws_status lay_photo(layer *l, int index, int left, int top_row, ws_error *err)
{
    ws_terrain *t = l->terrain;
    const ws_example *example = &l->part.examples[index];
    const int width = t->picture_width, height = t->picture_height, count = width * height;
    WS_TRY(ws_image_read(example->image, 0, &l->photo, err));
    WS_TRY(ws_example_read_mask(example, l->photo.frame.width, l->photo.frame.height, &l->mask, err));
    WS_TRY(ws_image_resize(&l->photo.frame, width, height, &l->resized, err));
    const bool same_size = l->mask.frame.width == width && l->mask.frame.height == height;
    for (int i = 0; i < count; i++) {
        l->classes[i] = l->mask.pixels[same_size ? i : source_of(l, i)];
        l->owners[i] = -1;
    }
    for (int y = 0; y < height; y++) {
        memcpy(t->colours + (top_row - y) * t->width + left, ws_image_row(&l->resized, y), 4 * (size_t)width);
        memcpy(t->classes + (top_row - y) * t->width + left, l->classes + y * width, (size_t)width);
    }
    const ws_annotated_image *outlined = &l->annotations.images[index];
    ws_terrain_piece piece = {width, height, left, top_row, l->classes, l->owners, outlined->count};
    if (outlined->labelled && ws_annotations_have_outlines(&l->annotations) &&
        outlined->width == l->mask.frame.width && outlined->height == l->mask.frame.height)
        WS_TRY(own_by_outlines(l, outlined, count, err));
    else
        piece.owner_count = own_by_regions(l, count);
    return ws_terrain_add_plants(t, &piece, err);
}

static ws_status prepare(layer *l, const ws_terrain_request *request, ws_error *err)
{
    ws_terrain *t = l->terrain;
    WS_TRY(ws_image_read(l->part.examples[0].image, 0, &l->photo, err));
    const int width = l->photo.frame.width, height = l->photo.frame.height;
    const double length_mm = height * request->mm_per_pixel;
    const int across = request->pictures_across > 0
                           ? request->pictures_across
                           : ws_max((int)ceil(request->width_mm / (width * request->mm_per_pixel)), 1);
    const double available =
        fmin(ws_div_up(l->part.count, across), floor((double)MOST_PIXELS / width / height / across));
    const int along = (int)fmax(fmin(ceil(request->length_mm / length_mm), available),
                                ceil(WS_TERRAIN_SHORTEST_MM / length_mm));
    *t = (ws_terrain){.width = across * width,
                      .rows = along * height,
                      .mm_per_pixel = request->mm_per_pixel,
                      .picture_width = width,
                      .picture_height = height,
                      .synthetic = l->part.synthetic};
    const size_t count = (size_t)width * (size_t)height;
    l->classes = ws_region_alloc(&l->memory, count, 1);
    l->owners = ws_region_alloc(&l->memory, count, sizeof *l->owners);
    l->pixels = ws_region_alloc(&l->memory, count, sizeof *l->pixels);
    l->order = ws_region_alloc(&l->memory, (size_t)l->part.count, sizeof *l->order);
    if (!l->classes || !l->owners || !l->pixels || !l->order)
        return WS_FAIL_MEMORY(err);
    ws_random random = ws_random_stream(request->seed, 0);
    for (int i = 0; i < l->part.count; i++) {
        const int other = ws_random_below(&random, i + 1);
        l->order[i] = l->order[other];
        l->order[other] = i;
    }
    return ws_terrain_reserve(t, false, err);
}

static ws_status lay(layer *l, const char *data, const ws_terrain_request *request, ws_error *err)
{
    WS_TRY(ws_part_open(data, WS_PART_VAL, &l->part, err));
    WS_TRY(ws_part_annotations(&l->part, &l->annotations, err));
    WS_TRY(prepare(l, request, err));
    const ws_terrain *t = l->terrain;
    int laid = 0;
    for (int row = t->picture_height - 1; row < t->rows; row += t->picture_height)
        for (int left = 0; left < t->width; left += t->picture_width)
            WS_TRY(lay_photo(l, l->order[laid++ % l->part.count], left, row, err));
    ws_terrain_sort_plants(l->terrain);
    return WS_OK;
}

ws_status ws_terrain_lay(const char *data, const ws_terrain_request *request, ws_terrain *terrain,
                         ws_error *err)
{
    *terrain = (ws_terrain){0};
    layer l = {.terrain = terrain};
    const ws_status status = lay(&l, data, request, err);
    ws_part_free(&l.part);
    ws_annotations_free(&l.annotations);
    ws_image_free(&l.photo);
    ws_image_free(&l.resized);
    ws_image_free(&l.mask);
    ws_region_free(&l.memory);
    return status;
}
