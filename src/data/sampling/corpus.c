#include "data/sampling/corpus.h"

#include <libdeflate.h>
#include <math.h>

#include "base/num.h"
#include "base/tasks.h"
#include "data/sets/split.h"

/* A picture that comes into a window gives this many samples on average. Few keep a large set from going
 * unseen, and many make reading cheap. */
enum { FEWEST_SAMPLES = 4, MOST_SAMPLES = 24, LEAST_WINDOW = 8 };

typedef struct corpus_loader {
    const ws_corpus_options *options;
    ws_corpus *corpus;
    double budget_bytes;
    double least_bytes; /* about what all pictures take at the working size */
    atomic_llong read_bytes;
    ws_corpus_set *set;
} corpus_loader;

typedef struct window_move {
    ws_corpus_set *set;
    ws_picture_reader *readers;
    int64_t first_turn;
} window_move;

ws_status ws_part_open_plants(const char *data, ws_part_kind kind, ws_part *part, ws_annotations *annotations,
                              ws_error *err)
{
    *annotations = (ws_annotations){0};
    WS_TRY(ws_part_open_images(data, kind, part, err));
    WS_TRY(ws_part_annotations(part, annotations, err));
    int crowds = 0;
    for (int i = 0; i < part->count; i++)
        for (int j = 0; j < annotations->images[i].count; j++, crowds++)
            if (!annotations->images[i].plants[j].crowd)
                return WS_OK;
    if (crowds > 0)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "%s: all %d labels are crowds, which are neither learnt nor scored; if each is one plant, "
            "set \"iscrowd\" to 0",
            part->folder, crowds);
    return WS_FAIL(
        err, WS_ERR_FORMAT,
        "%s: no image has a labelled plant; detection needs boxes, as in the annotations.json that "
        "'weedsight label' writes",
        part->folder);
}

/* As far as can be told from the pictures read so far. */
static bool keeps_all(const corpus_loader *load)
{
    return load->least_bytes <= 1.5 * load->budget_bytes && (double)load->read_bytes <= load->budget_bytes;
}

static ws_status load_picture(void *context, int index, int worker, ws_error *err)
{
    corpus_loader *load = context;
    if (load->options->stop && *load->options->stop)
        return WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped while reading the images");
    ws_picture *picture = &load->set->pictures[index];
    WS_TRY(ws_picture_read(picture, &load->corpus->readers[worker], err));
    load->read_bytes += 4 * (long long)ws_picture_area(picture);
    if (!keeps_all(load))
        ws_picture_unload(picture);
    return WS_OK;
}

/* Pictures keep up to twice the working size if they then still fit in memory, with room for wide ones. */
static int choose_short_side(const corpus_loader *load)
{
    return (int)(load->options->working_size *
                 fmax(1, fmin(2, sqrt(0.75 * load->budget_bytes / load->least_bytes))));
}

static void append(ws_picture_list *list, const ws_picture *picture)
{
    list->pictures[list->count++] = picture;
}

static bool keeps_classes_apart(const ws_picture_list *list)
{
    int with_crop = 0, with_weed = 0, with_both = 0;
    for (int i = 0; i < list->count; i++) {
        const uint64_t *pixels = list->pictures[i]->pixels;
        with_crop += pixels[WS_MASK_CROP] > 0;
        with_weed += pixels[WS_MASK_WEED] > 0;
        with_both += pixels[WS_MASK_CROP] > 0 && pixels[WS_MASK_WEED] > 0;
    }
    return with_crop > 0 && with_weed > 0 && with_both == 0;
}

static ws_status sort_pictures(ws_corpus *corpus, ws_corpus_set *set, const ws_corpus_options *options,
                               const bool *aside, ws_error *err)
{
    const size_t count = (size_t)set->part.count;
    const ws_picture **lists = ws_region_alloc(&corpus->memory, 4 * count, sizeof(ws_picture *));
    if (!lists)
        return WS_FAIL_MEMORY(err);
    set->train.pictures = lists;
    set->aside.pictures = lists + count;
    set->weedy.pictures = lists + 2 * count;
    set->loaded.pictures = lists + 3 * count;
    for (size_t i = 0; i < count; i++) {
        const ws_picture *picture = &set->pictures[i];
        if (ws_stem_listed(options->left_out, set->part.examples[i].stem))
            continue;
        const uint64_t *pixels = picture->pixels;
        if (options->plants ? set->annotations.images[i].labelled
                            : pixels[WS_MASK_SOIL] + pixels[WS_MASK_CROP] + pixels[WS_MASK_WEED] > 0)
            append(aside[i] ? &set->aside : &set->train, picture);
        corpus->checksum = libdeflate_crc32(corpus->checksum, &picture->checksum, sizeof picture->checksum);
    }
    corpus->checksum = libdeflate_crc32(corpus->checksum, aside, count * sizeof *aside);
    const double settings[] = {set->share, set->mm_per_pixel, options->variety.mix_sets,
                               options->variety.any_light, options->variety.mm_per_pixel};
    corpus->checksum = libdeflate_crc32(corpus->checksum, settings, sizeof settings);
    set->classes_apart = keeps_classes_apart(&set->train);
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

static ws_status read_set(corpus_loader *load, ws_corpus_set *set, int short_side, ws_pool *pool,
                          ws_error *err)
{
    set->pictures = ws_region_alloc(&load->corpus->memory, (size_t)set->part.count, sizeof *set->pictures);
    if (!set->pictures)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < set->part.count; i++)
        set->pictures[i].source =
            (ws_picture_source){&set->part.examples[i], &set->annotations,
                                load->options->plants ? &set->annotations.images[i] : NULL,
                                load->options->working_size, short_side};
    load->set = set;
    return ws_tasks_run(pool, set->part.count, load_picture, load, err);
}

/* All slices are chosen first, because the search for copies needs much memory of its own. */
static ws_status load_sets(corpus_loader *load, ws_pool *pool, ws_error *err)
{
    ws_corpus *corpus = load->corpus;
    bool **aside = ws_region_alloc(&corpus->memory, (size_t)corpus->count, sizeof *aside);
    for (int i = 0; i < corpus->count; i++) {
        const ws_part *part = &corpus->sets[i].part;
        load->least_bytes += part->count * ws_picture_bytes(load->options->working_size);
        if (!aside || !(aside[i] = ws_region_alloc(&corpus->memory, (size_t)part->count, sizeof(bool))))
            return WS_FAIL_MEMORY(err);
        WS_TRY(ws_split_part(part, load->options->aside_share,
                             &(ws_job){.pool = pool, .progress.stop = load->options->stop}, aside[i], err));
    }
    for (int i = 0; i < corpus->count; i++) {
        WS_TRY(read_set(load, &corpus->sets[i], choose_short_side(load), pool, err));
        WS_TRY(sort_pictures(corpus, &corpus->sets[i], load->options, aside[i], err));
    }
    return WS_OK;
}

static double train_bytes(const ws_corpus_set *set)
{
    double bytes = 0;
    for (int i = 0; i < set->train.count; i++)
        bytes += 4 * (double)ws_picture_area(set->train.pictures[i]);
    return bytes;
}

/* Sets get memory by their shares, and what a small one leaves goes to the others. Returns the bytes for a
 * share of 1, which are infinite if all fit. */
static double bytes_per_share(const ws_corpus *corpus, double budget_bytes)
{
    double level = budget_bytes;
    for (int round = 0; round < corpus->count; round++) {
        double left = budget_bytes, shares = 0;
        for (const ws_corpus_set *set = corpus->sets; set < corpus->sets + corpus->count; set++) {
            const double bytes = train_bytes(set);
            left -= bytes <= level * set->share ? bytes : 0;
            shares += bytes <= level * set->share ? 0 : set->share;
        }
        level = shares > 0 ? left / shares : INFINITY;
    }
    return level;
}

static void plan_windows(const corpus_loader *load)
{
    ws_corpus *corpus = load->corpus;
    const double level = bytes_per_share(corpus, load->budget_bytes);
    for (ws_corpus_set *set = corpus->sets; set < corpus->sets + corpus->count; set++) {
        const double held = fmin(1, level * set->share / train_bytes(set));
        set->rotation =
            ws_rotation_start(set->train.count, ws_max(LEAST_WINDOW, (int)(held * set->train.count)), 0);
        set->loaded.count = set->rotation.slots;
        for (int i = 0; !keeps_all(load) && i < set->part.count; i++)
            ws_picture_unload(&set->pictures[i]);
        corpus->checksum = libdeflate_crc32(corpus->checksum, &set->loaded.count, sizeof set->loaded.count);
    }
}

ws_status ws_corpus_load(const ws_corpus_options *options, ws_pool *pool, ws_corpus *corpus, ws_error *err)
{
    *corpus = (ws_corpus){0};
    corpus->readers =
        ws_region_alloc(&corpus->memory, (size_t)ws_pool_threads(pool), sizeof *corpus->readers);
    corpus->sets = ws_region_alloc(&corpus->memory, (size_t)options->count, sizeof *corpus->sets);
    if (!corpus->readers || !corpus->sets)
        return WS_FAIL_MEMORY(err);
    corpus->reader_count = ws_pool_threads(pool);
    corpus->count = options->count;
    corpus->variety = options->variety;
    corpus->thresholds_on_all = options->thresholds_on_all;
    double total_weight = 0;
    for (int i = 0; i < corpus->count; i++) {
        ws_corpus_set *set = &corpus->sets[i];
        WS_TRY(options->plants
                   ? ws_part_open_plants(options->data[i], WS_PART_TRAIN, &set->part, &set->annotations, err)
                   : ws_part_open(options->data[i], WS_PART_TRAIN, &set->part, err));
        corpus->sets[i].share = options->weights ? options->weights[i] : 1;
        set->mm_per_pixel = options->mm_per_pixel ? options->mm_per_pixel[i] : 0;
        total_weight += corpus->sets[i].share;
    }
    for (int i = 0; i < corpus->count; i++)
        corpus->sets[i].share /= total_weight;

    corpus_loader load = {
        .options = options,
        .corpus = corpus,
        .budget_bytes = 0x1p20 * (options->memory_mb > 0 ? options->memory_mb : WS_USUAL_PICTURE_MEMORY_MB)};
    WS_TRY(load_sets(&load, pool, err));
    plan_windows(&load);
    return ws_corpus_seek(corpus, 0, pool, err);
}

bool ws_corpus_streams(const ws_corpus *corpus)
{
    for (int i = 0; i < corpus->count; i++)
        if (corpus->sets[i].loaded.count < corpus->sets[i].train.count)
            return true;
    return false;
}

void ws_corpus_set_list_weedy(ws_corpus_set *set)
{
    set->weedy.count = 0;
    for (int i = 0; i < set->loaded.count; i++)
        if (set->loaded.pictures[i]->weed_spots.count > 0)
            append(&set->weedy, set->loaded.pictures[i]);
}

static ws_picture *own_picture(const ws_corpus_set *set, const ws_picture *picture)
{
    return &set->pictures[picture - set->pictures];
}

static ws_status fill_slot(void *context, int task, int worker, ws_error *err)
{
    const window_move *move = context;
    const ws_picture_list *loaded = &move->set->loaded;
    const ws_picture *picture = loaded->pictures[(move->first_turn + task) % loaded->count];
    return ws_picture_read_again(own_picture(move->set, picture), &move->readers[worker], err);
}

/* The pixels are allocated here, because memory that one thread's heap has freed is of no use to another. */
static ws_status fill_slots(window_move *move, int count, ws_pool *pool, ws_error *err)
{
    const ws_picture_list *loaded = &move->set->loaded;
    for (int64_t turn = move->first_turn; turn < move->first_turn + count; turn++) {
        ws_image *image = &own_picture(move->set, loaded->pictures[turn % loaded->count])->image;
        WS_TRY(ws_image_reserve(image, WS_PIXEL_RGBX, image->frame.width, image->frame.height, err));
    }
    return ws_tasks_run(pool, count, fill_slot, move, err);
}

static ws_status move_window(ws_corpus_set *set, int64_t position, ws_picture_reader *readers, ws_pool *pool,
                             ws_error *err)
{
    window_move move = {set, readers, 0};
    const int missing = ws_rotation_move(&set->rotation, position, &move.first_turn);
    const ws_picture **slots = set->loaded.pictures;
    if (missing == 0)
        return WS_OK;
    /* All leave before any comes in, since one may come back in another slot. */
    for (int64_t turn = move.first_turn; turn < move.first_turn + missing; turn++)
        if (slots[turn % set->loaded.count])
            ws_picture_unload(own_picture(set, slots[turn % set->loaded.count]));
    /* A whole set stays in its own order. */
    for (int64_t turn = move.first_turn; turn < move.first_turn + missing; turn++)
        slots[turn % set->loaded.count] =
            set->train.pictures[set->loaded.count < set->train.count ? ws_rotation_item(&set->rotation, turn)
                                                                     : turn];
    ws_corpus_set_list_weedy(set);
    /* Loading keeps either all pictures or none. */
    const bool kept = slots[move.first_turn % set->loaded.count]->image.pixels != NULL;
    const ws_status status = kept ? WS_OK : fill_slots(&move, missing, pool, err);
    if (status != WS_OK)
        set->rotation.position = -1;
    return status;
}

ws_status ws_corpus_seek(ws_corpus *corpus, int64_t samples, ws_pool *pool, ws_error *err)
{
    for (ws_corpus_set *set = corpus->sets; set < corpus->sets + corpus->count; set++) {
        const double each = fmin(
            MOST_SAMPLES, fmax(FEWEST_SAMPLES, 4.0 * MOST_SAMPLES * set->loaded.count / set->train.count));
        WS_TRY(move_window(set, (int64_t)((double)samples * set->share / each), corpus->readers, pool, err));
    }
    return WS_OK;
}

void ws_corpus_free(ws_corpus *corpus)
{
    for (int i = 0; i < corpus->reader_count; i++)
        ws_picture_reader_free(&corpus->readers[i]);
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
