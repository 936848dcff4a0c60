#include "data/sampling/slices.h"

#include <libdeflate.h>

#include "base/stamp.h"
#include "data/sets/split.h"

/* The slice set aside borrows the texts of the one that is trained on. */
static ws_status take_aside(ws_part *trained, const ws_corpus_options *options, ws_pool *pool, ws_part *aside,
                            ws_error *err)
{
    const int count = trained->count;
    *aside = (ws_part){.folder = trained->folder,
                       .name = trained->name,
                       .role = "set aside",
                       .synthetic = trained->synthetic};
    aside->examples =
        WS_TRY_ALLOC(ws_region_alloc(&aside->memory, (size_t)count, sizeof *aside->examples), err);
    bool *marks = WS_TRY_ALLOC(ws_region_alloc(&aside->memory, (size_t)count, sizeof *marks), err);
    WS_TRY(ws_split_part(trained, options->aside_share,
                         &(ws_job){.pool = pool, .progress.stop = options->stop}, marks, err));
    trained->count = 0;
    for (int i = 0; i < count; i++) {
        ws_part *to = marks[i] ? aside : trained;
        if (!ws_stem_listed(options->left_out, trained->examples[i].stem))
            to->examples[to->count++] = trained->examples[i];
    }
    return WS_OK;
}

ws_status ws_slices_open(const ws_corpus_options *options, ws_pool *pool, ws_slices *slices, ws_error *err)
{
    *slices = (ws_slices){0};
    slices->sets =
        WS_TRY_ALLOC(ws_region_alloc(&slices->memory, (size_t)options->count, sizeof *slices->sets), err);
    slices->count = options->count;
    for (int i = 0; i < slices->count; i++) {
        ws_part *set = slices->sets[i];
        WS_TRY(ws_part_open(options->data[i], WS_PART_TRAIN, &set[WS_SLICE_TRAINED], err));
        WS_TRY(take_aside(&set[WS_SLICE_TRAINED], options, pool, &set[WS_SLICE_ASIDE], err));
        if (ws_data_has_val(options->data[i]))
            WS_TRY(ws_part_open(options->data[i], WS_PART_VAL, &set[WS_SLICE_VAL], err));
    }
    return WS_OK;
}

void ws_slices_free(ws_slices *slices)
{
    for (int i = 0; i < slices->count; i++)
        for (int slice = 0; slice < WS_SLICES; slice++)
            ws_part_free(&slices->sets[i][slice]);
    ws_region_free(&slices->memory);
    *slices = (ws_slices){0};
}

static ws_status add_part(const ws_part *part, uint32_t *checksum, ws_error *err)
{
    uint64_t files[2];
    for (int i = 0; i < part->count; i++) {
        WS_TRY(ws_file_checksum(part->examples[i].image, &files[0], err));
        /* All may share one file of outlines. */
        if (i == 0 || part->examples[i].mask != part->examples[i - 1].mask)
            WS_TRY(ws_file_checksum(part->examples[i].mask, &files[1], err));
        *checksum = libdeflate_crc32(*checksum, files, sizeof files);
    }
    return WS_OK;
}

ws_status ws_slices_checksum(const ws_slices *slices, uint32_t *checksum, ws_error *err)
{
    *checksum = 0;
    for (int i = 0; i < slices->count; i++) {
        WS_TRY(add_part(&slices->sets[i][WS_SLICE_TRAINED], checksum, err));
        WS_TRY(add_part(&slices->sets[i][WS_SLICE_ASIDE], checksum, err));
    }
    return WS_OK;
}
