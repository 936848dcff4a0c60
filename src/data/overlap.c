#include "data/overlap.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "data/checksum.h"
#include "data/split.h"

/* A stem, or VIDEO_FRAME taken apart, so that leading zeros do not matter. */
typedef struct name {
    const char *text;
    size_t length;
    int64_t frame; /* negative if there is none */
} name;

typedef struct ws_known_image {
    name name;
    uint64_t checksum;
    bool scored;
} known_image;

static name name_of_stem(const char *stem)
{
    const size_t length = ws_video_name_length(stem);
    return length ? (name){stem, length - 1, strtoll(stem + length, NULL, 10)}
                  : (name){stem, strlen(stem), -1};
}

static void copy_stem(const char *path, char stem[NAME_MAX + 1])
{
    const char *slash = strrchr(path, '/');
    snprintf(stem, NAME_MAX + 1, "%s", slash ? slash + 1 : path);
    char *dot = strrchr(stem, '.');
    if (dot)
        *dot = 0;
}

ws_status ws_overlap_open(const ws_slices *slices, ws_overlap *overlap, ws_error *err)
{
    *overlap = (ws_overlap){0};
    size_t count = 0;
    for (int i = 0; i < slices->count * WS_SLICES; i++)
        count += (size_t)slices->sets[i / WS_SLICES][i % WS_SLICES].count;
    overlap->images = ws_region_alloc(&overlap->memory, count, sizeof *overlap->images);
    if (!overlap->images)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < slices->count * WS_SLICES; i++) {
        const ws_part *part = &slices->sets[i / WS_SLICES][i % WS_SLICES];
        for (int j = 0; j < part->count; j++) {
            known_image *image = &overlap->images[overlap->count++];
            *image = (known_image){name_of_stem(part->examples[j].stem),
                                   .scored = i % WS_SLICES != WS_SLICE_TRAINED};
            WS_TRY(ws_file_checksum(part->examples[j].image, &image->checksum, err));
        }
    }
    return WS_OK;
}

static bool is_scored(const ws_overlap *overlap, name wanted)
{
    bool video_scored = false;
    bool video_trained = false;
    for (const known_image *image = overlap->images; image < overlap->images + overlap->count; image++) {
        if (image->name.length != wanted.length ||
            strncasecmp(image->name.text, wanted.text, wanted.length) != 0)
            continue;
        if (image->scored && image->name.frame == wanted.frame)
            return true;
        if (image->name.frame >= 0)
            *(image->scored ? &video_scored : &video_trained) = true;
    }
    return wanted.frame >= 0 && video_scored && !video_trained;
}

bool ws_overlap_image(const ws_overlap *overlap, const char *path, uint64_t checksum)
{
    bool trained = false;
    for (const known_image *image = overlap->images; image < overlap->images + overlap->count; image++) {
        if (image->checksum == checksum && image->scored)
            return true;
        trained |= image->checksum == checksum;
    }
    char stem[NAME_MAX + 1];
    copy_stem(path, stem);
    return !trained && is_scored(overlap, name_of_stem(stem));
}

bool ws_overlap_frame(const ws_overlap *overlap, const char *path, int64_t frame)
{
    char stem[NAME_MAX + 1];
    copy_stem(path, stem);
    return is_scored(overlap, (name){stem, strlen(stem), frame});
}
