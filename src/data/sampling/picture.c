#include "data/sampling/picture.h"

#include <libdeflate.h>
#include <math.h>

#include "base/num.h"
#include "image/codec.h"
#include "image/resample.h"

#define TYPICAL_ASPECT 1.5

double ws_picture_bytes(int short_side)
{
    return 4 * TYPICAL_ASPECT * short_side * short_side;
}

static uint8_t label_code(int label)
{
    return label < WS_MASK_CLASSES ? (uint8_t)(1 << (WS_LABEL_BITS * label)) : 0;
}

void ws_picture_labels(const ws_picture *picture, uint8_t *classes)
{
    const uint8_t *pixels = picture->image.pixels;
    const size_t count = ws_picture_area(picture);
    for (size_t i = 0; i < count; i++) {
        const uint8_t code = pixels[4 * i + 3];
        classes[i] = code ? (code >= label_code(WS_MASK_CROP)) + (code >= label_code(WS_MASK_WEED))
                          : WS_MASK_UNLABELLED;
    }
}

/* Each pixel takes the label under its centre, which keeps every class's area on average. */
static void attach_labels(ws_picture *picture, const ws_image *mask)
{
    const ws_frame *frame = &picture->image.frame;
    const uint64_t step_x = ((uint64_t)mask->frame.width << 32) / (uint64_t)frame->width;
    for (int y = 0; y < frame->height; y++) {
        const uint8_t *labels = ws_image_row(mask, (int)((y + 0.5) * mask->frame.height / frame->height));
        uint8_t *row = ws_image_row(&picture->image, y);
        for (int x = 0; x < frame->width; x++) {
            const int label = labels[(step_x * (uint64_t)x + step_x / 2) >> 32];
            row[4 * x + 3] = label_code(label);
            if (label < WS_MASK_CLASSES)
                picture->pixels[label]++;
        }
    }
}

static void find_spots(const ws_picture *picture, int label, ws_spots *spots)
{
    const uint64_t total = picture->pixels[label];
    const uint64_t gap = (total + WS_MAX_SPOTS - 1) / WS_MAX_SPOTS;
    uint64_t seen = 0, next = 0;
    for (size_t i = 0; next < total; i++)
        if (picture->image.pixels[4 * i + 3] == label_code(label) && seen++ == next) {
            spots->at[spots->count++] = (int)i;
            next += gap;
        }
}

/* Rough outlines hold some soil, which lowers the plants' mean, so the limit lies nearer to the soil's. */
static int leaf_greenness(const ws_picture *picture)
{
    enum { PIXEL_STEP = 7 };
    int64_t sums[2] = {0}, counts[2] = {1, 1};
    for (size_t i = 0; i < ws_picture_area(picture); i += PIXEL_STEP) {
        const uint8_t *pixel = picture->image.pixels + 4 * i;
        const bool plant = pixel[3] > label_code(WS_MASK_SOIL);
        sums[plant] += pixel[3] ? 2 * pixel[1] - pixel[0] - pixel[2] : 0;
        counts[plant] += pixel[3] != 0;
    }
    return (int)((3 * sums[0] / counts[0] + 2 * sums[1] / counts[1]) / 5);
}

ws_status ws_picture_fit(ws_picture *picture, const ws_image *image, const char *name, int working_size,
                         int short_side, ws_error *err)
{
    const int full_side = ws_min(image->full_width, image->full_height);
    const int side = ws_clamp(full_side, working_size, short_side);
    const double scale = (double)side / full_side;
    const ws_status status = ws_image_resize(&image->frame, (int)lround(image->full_width * scale),
                                             (int)lround(image->full_height * scale), &picture->image, err);
    if (status != WS_OK) {
        ws_error_prefix(err, "%s, at the working size", name);
        return status;
    }
    picture->image.full_width = image->full_width;
    picture->image.full_height = image->full_height;
    picture->detail = (float)side / (float)working_size;
    return WS_OK;
}

void ws_picture_label(ws_picture *picture, const ws_image *mask)
{
    *picture = (ws_picture){.image = picture->image, .source = picture->source, .detail = picture->detail};
    attach_labels(picture, mask);
    find_spots(picture, WS_MASK_CROP, &picture->crop_spots);
    find_spots(picture, WS_MASK_WEED, &picture->weed_spots);
    picture->leaf_greenness = leaf_greenness(picture);
}

ws_status ws_plants_check_size(const ws_annotated_image *labels, const ws_image *image, const char *name,
                               ws_error *err)
{
    if (labels->width != image->full_width || labels->height != image->full_height)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "%s: its labels are for %dx%d pixels but the image, upright, is %dx%d; export them again "
            "for this image",
            name, labels->width, labels->height, image->full_width, image->full_height);
    return WS_OK;
}

static ws_status paint_mask(const ws_picture_source *source, const ws_image *image, ws_image *mask,
                            ws_error *err)
{
    if (source->plants->labelled) {
        WS_TRY(ws_plants_check_size(source->plants, image, source->example->image, err));
        return ws_annotations_mask(source->annotations, source->plants, mask, err);
    }
    WS_TRY(ws_image_reserve(mask, WS_PIXEL_GREY, 1, 1, err));
    mask->pixels[0] = WS_MASK_UNLABELLED;
    return WS_OK;
}

ws_status ws_picture_read(ws_picture *picture, ws_picture_reader *reader, ws_error *err)
{
    const ws_picture_source *source = &picture->source;
    const ws_example *example = source->example;
    ws_image *image = &reader->decoded, *mask = &reader->mask;
    WS_TRY(ws_image_read(example->image, source->short_side, image, err));
    WS_TRY(source->plants ? paint_mask(source, image, mask, err)
                          : ws_example_read_mask(example, image->full_width, image->full_height, mask, err));
    WS_TRY(ws_picture_fit(picture, image, example->image, source->working_size, source->short_side, err));
    ws_picture_label(picture, mask);
    picture->checksum = libdeflate_crc32(0, picture->image.pixels, 4 * ws_picture_area(picture));
    return WS_OK;
}

ws_status ws_picture_read_again(ws_picture *picture, ws_picture_reader *reader, ws_error *err)
{
    const uint32_t before = picture->checksum;
    WS_TRY(ws_picture_read(picture, reader, err));
    if (picture->checksum != before)
        return WS_FAIL(err, WS_ERR_IO,
                       "%s: this image or its labels changed during the run; put them back and run the same "
                       "command again, or train on a copy of the data",
                       picture->source.example->image);
    return WS_OK;
}

void ws_picture_unload(ws_picture *picture)
{
    ws_image image = picture->image;
    picture->image = (ws_image){.frame = {.width = image.frame.width, .height = image.frame.height},
                                .full_width = image.full_width,
                                .full_height = image.full_height};
    ws_image_free(&image);
}

ws_status ws_picture_fetch(const ws_picture *picture, ws_picture_reader *reader, const ws_picture **loaded,
                           ws_error *err)
{
    *loaded = picture->image.pixels ? picture : &reader->picture;
    if (picture->image.pixels)
        return WS_OK;
    reader->picture.source = picture->source;
    reader->picture.checksum = picture->checksum;
    return ws_picture_read_again(&reader->picture, reader, err);
}

void ws_picture_reader_free(ws_picture_reader *reader)
{
    ws_image_free(&reader->decoded);
    ws_image_free(&reader->mask);
    ws_image_free(&reader->picture.image);
}

ws_status ws_picture_list_thin(const ws_picture_list *all, int most, ws_region *memory, ws_picture_list *some,
                               ws_error *err)
{
    *some = (ws_picture_list){ws_region_alloc(memory, (size_t)most, sizeof(ws_picture *)),
                              ws_min(all->count, most)};
    if (!some->pictures)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < some->count; i++)
        some->pictures[i] = all->pictures[(int64_t)i * all->count / some->count];
    return WS_OK;
}
