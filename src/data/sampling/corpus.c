#include "data/sampling/corpus.h"

#include <libdeflate.h>
#include <math.h>
#include <unistd.h>

#include "base/num.h"
#include "base/tasks.h"
#include "data/sets/split.h"
#include "image/codec.h"
#include "image/resample.h"

/* Pictures keep up to twice the working size while they fit in this. It does not depend on the computer, so
 * that the model does not. */
#define DETAIL_BUDGET_BYTES 2e9
#define TYPICAL_ASPECT 1.5

typedef struct corpus_loader {
    const ws_corpus_options *options;
    int short_side; /* the most that a picture keeps */
    ws_corpus_set *set;
    ws_image (*scratch)[2]; /* an image and a mask per worker */
} corpus_loader;

static size_t pixel_count(const ws_picture *picture)
{
    return (size_t)picture->image.frame.width * (size_t)picture->image.frame.height;
}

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
    const size_t count = pixel_count(picture);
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

static void find_weed_spots(ws_picture *picture)
{
    const uint64_t weed_pixels = picture->pixels[WS_MASK_WEED];
    const uint64_t gap = (weed_pixels + WS_WEED_SPOTS - 1) / WS_WEED_SPOTS;
    uint64_t seen = 0;
    for (size_t i = 0; seen < weed_pixels; i++)
        if (picture->image.pixels[4 * i + 3] == label_code(WS_MASK_WEED) && seen++ % gap == 0)
            picture->weed_spots[picture->spot_count++] = (int)i;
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
    *picture = (ws_picture){.image = picture->image, .detail = picture->detail};
    attach_labels(picture, mask);
    find_weed_spots(picture);
}

ws_status ws_part_open_plants(const char *data, ws_part_kind kind, ws_part *part, ws_annotations *annotations,
                              ws_error *err)
{
    *annotations = (ws_annotations){0};
    WS_TRY(ws_part_open_images(data, kind, part, err));
    WS_TRY(ws_part_annotations(part, annotations, err));
    for (int i = 0; i < part->count; i++)
        if (annotations->images[i].count > 0)
            return WS_OK;
    return WS_FAIL(
        err, WS_ERR_FORMAT,
        "%s: no image has a labelled plant; detection needs boxes, as in the annotations.json that "
        "'weedsight label' writes",
        part->folder);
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

static ws_status paint_mask(const ws_corpus_set *set, int index, const ws_image *image, ws_image *mask,
                            ws_error *err)
{
    const ws_annotated_image *labels = &set->annotations.images[index];
    if (labels->labelled) {
        WS_TRY(ws_plants_check_size(labels, image, set->part.examples[index].image, err));
        return ws_annotations_mask(&set->annotations, labels, mask, err);
    }
    WS_TRY(ws_image_reserve(mask, WS_PIXEL_GREY, 1, 1, err));
    mask->pixels[0] = WS_MASK_UNLABELLED;
    return WS_OK;
}

static ws_status load_picture(void *context, int index, int worker, ws_error *err)
{
    const corpus_loader *load = context;
    if (load->options->stop && *load->options->stop)
        return WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped while reading the images");
    const ws_example *example = &load->set->part.examples[index];
    ws_picture *picture = &load->set->pictures[index];
    ws_image *image = &load->scratch[worker][0];
    ws_image *mask = &load->scratch[worker][1];
    WS_TRY(ws_image_read(example->image, load->short_side, image, err));
    WS_TRY(load->options->plants
               ? paint_mask(load->set, index, image, mask, err)
               : ws_example_read_mask(example, image->full_width, image->full_height, mask, err));

    WS_TRY(
        ws_picture_fit(picture, image, example->image, load->options->working_size, load->short_side, err));
    ws_picture_label(picture, mask);
    picture->checksum = libdeflate_crc32(0, picture->image.pixels, 4 * pixel_count(picture));
    return WS_OK;
}

static ws_status choose_short_side(const ws_corpus *corpus, int working_size, int *side, ws_error *err)
{
    double images = 0;
    for (int i = 0; i < corpus->count; i++)
        images += corpus->sets[i].part.count;
    const double least_bytes = images * ws_picture_bytes(working_size);
    const double memory_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    if (least_bytes > 0.6 * memory_bytes)
        return WS_FAIL(
            err, WS_ERR_MEMORY,
            "%.0f images need about %.1f GB at working size %d, too much for this computer; use fewer "
            "images or a smaller size",
            images, least_bytes * 1e-9, working_size);
    *side = (int)(working_size * fmax(1, fmin(2, sqrt(DETAIL_BUDGET_BYTES / least_bytes))));
    return WS_OK;
}

static void append(ws_picture_list *list, const ws_picture *picture)
{
    list->pictures[list->count++] = picture;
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

static ws_status sort_pictures(ws_corpus *corpus, ws_corpus_set *set, const ws_corpus_options *options,
                               ws_pool *pool, ws_error *err)
{
    const size_t count = (size_t)set->part.count;
    bool *aside = ws_region_alloc(&corpus->memory, count, sizeof *aside);
    const ws_picture **lists = ws_region_alloc(&corpus->memory, 3 * count, sizeof(ws_picture *));
    if (!aside || !lists)
        return WS_FAIL_MEMORY(err);
    set->train.pictures = lists;
    set->aside.pictures = lists + count;
    set->weedy.pictures = lists + 2 * count;
    WS_TRY(ws_split_part(&set->part, options->aside_share,
                         &(ws_job){.pool = pool, .progress.stop = options->stop}, aside, err));
    for (size_t i = 0; i < count; i++) {
        const ws_picture *picture = &set->pictures[i];
        if (ws_stem_listed(options->left_out, set->part.examples[i].stem))
            continue;
        const uint64_t *pixels = picture->pixels;
        if (options->plants ? set->annotations.images[i].labelled
                            : pixels[WS_MASK_SOIL] + pixels[WS_MASK_CROP] + pixels[WS_MASK_WEED] > 0)
            append(aside[i] ? &set->aside : &set->train, picture);
        if (!aside[i] && picture->spot_count > 0)
            append(&set->weedy, picture);
        corpus->checksum = libdeflate_crc32(corpus->checksum, &picture->checksum, sizeof picture->checksum);
    }
    corpus->checksum = libdeflate_crc32(corpus->checksum, aside, count * sizeof *aside);
    corpus->checksum = libdeflate_crc32(corpus->checksum, &set->share, sizeof set->share);
    if (set->train.count == 0 && options->plants)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "%s: nothing to train on: every labelled image is set aside or left out; label more, or "
            "give --set-aside 0",
            set->part.folder);
    if (set->train.count == 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: nothing to train on: the masks hold only 255 (not labelled)",
                       set->part.folder);
    return WS_OK;
}

static ws_status load_sets(corpus_loader *load, ws_pool *pool, ws_corpus *corpus, ws_error *err)
{
    WS_TRY(choose_short_side(corpus, load->options->working_size, &load->short_side, err));
    for (int i = 0; i < corpus->count; i++) {
        ws_corpus_set *set = load->set = &corpus->sets[i];
        set->pictures = ws_region_alloc(&corpus->memory, (size_t)set->part.count, sizeof *set->pictures);
        if (!set->pictures)
            return WS_FAIL_MEMORY(err);
        WS_TRY(ws_tasks_run(pool, set->part.count, load_picture, load, err));
        WS_TRY(sort_pictures(corpus, set, load->options, pool, err));
    }
    return WS_OK;
}

ws_status ws_corpus_load(const ws_corpus_options *options, ws_pool *pool, ws_corpus *corpus, ws_error *err)
{
    *corpus = (ws_corpus){0};
    const int workers = ws_pool_threads(pool);
    corpus_loader load = {options,
                          .scratch = ws_region_alloc(&corpus->memory, (size_t)workers, sizeof *load.scratch)};
    corpus->sets = ws_region_alloc(&corpus->memory, (size_t)options->count, sizeof *corpus->sets);
    if (!load.scratch || !corpus->sets)
        return WS_FAIL_MEMORY(err);
    corpus->count = options->count;
    double total_weight = 0;
    for (int i = 0; i < corpus->count; i++) {
        ws_corpus_set *set = &corpus->sets[i];
        WS_TRY(options->plants
                   ? ws_part_open_plants(options->data[i], WS_PART_TRAIN, &set->part, &set->annotations, err)
                   : ws_part_open(options->data[i], WS_PART_TRAIN, &set->part, err));
        corpus->sets[i].share = options->weights ? options->weights[i] : 1;
        total_weight += corpus->sets[i].share;
    }
    for (int i = 0; i < corpus->count; i++)
        corpus->sets[i].share /= total_weight;

    const ws_status status = load_sets(&load, pool, corpus, err);
    for (int i = 0; i < workers; i++) {
        ws_image_free(&load.scratch[i][0]);
        ws_image_free(&load.scratch[i][1]);
    }
    return status;
}

void ws_corpus_free(ws_corpus *corpus)
{
    for (int i = 0; i < corpus->count; i++) {
        ws_corpus_set *set = &corpus->sets[i];
        for (int j = 0; set->pictures && j < set->part.count; j++)
            ws_image_free(&set->pictures[j].image);
        ws_annotations_free(&set->annotations);
        ws_part_free(&set->part);
    }
    ws_region_free(&corpus->memory);
    *corpus = (ws_corpus){0};
}
