#include "data/sampling/leaks.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/num.h"
#include "base/path.h"
#include "base/stamp.h"
#include "data/overlap/twins.h"
#include "data/sets/split.h"

/* A stem, or VIDEO_FRAME taken apart, so that leading zeros do not matter. */
typedef struct picture_name {
    const char *text;
    size_t length;
    int64_t frame; /* negative if there is none */
} picture_name;

typedef struct ws_known_image {
    picture_name name;
    const char *path;
    uint64_t checksum;
    bool scored;
} known_image;

static picture_name name_of_stem(const char *stem)
{
    const size_t length = ws_video_name_length(stem);
    return length ? (picture_name){stem, length - 1, strtoll(stem + length, NULL, 10)}
                  : (picture_name){stem, strlen(stem), -1};
}

ws_status ws_overlap_open(const ws_slices *slices, ws_overlap *overlap, ws_error *err)
{
    *overlap = (ws_overlap){0};
    size_t count = 0;
    for (int i = 0; i < slices->count * WS_SLICES; i++)
        count += (size_t)slices->sets[i / WS_SLICES][i % WS_SLICES].count;
    overlap->images = WS_TRY_ALLOC(ws_region_alloc(&overlap->memory, count, sizeof *overlap->images), err);
    for (int i = 0; i < slices->count * WS_SLICES; i++) {
        const ws_part *part = &slices->sets[i / WS_SLICES][i % WS_SLICES];
        for (int j = 0; j < part->count; j++) {
            known_image *image = &overlap->images[overlap->count++];
            *image = (known_image){name_of_stem(part->examples[j].stem), part->examples[j].image,
                                   .scored = i % WS_SLICES != WS_SLICE_TRAINED};
            WS_TRY(ws_file_checksum(part->examples[j].image, &image->checksum, err));
        }
    }
    return WS_OK;
}

static bool copies_scored(const ws_overlap *overlap, const ws_twins *twins)
{
    for (int i = 0; i < twins->count; i++)
        if (!overlap->images[twins->items[i].image].scored)
            return false;
    return twins->count > 0;
}

/* The inputs come in batches after the known images, so that memory does not grow with their number. */
static ws_status mark_copies(const ws_overlap *overlap, const ws_inputs *inputs, const ws_job *job,
                             ws_region *memory, ws_error *err)
{
    enum { SMALLEST_BATCH = 4096 };
    const int known = overlap->count, batch = ws_min(inputs->count, ws_max(known, SMALLEST_BATCH));
    const size_t most = (size_t)known + (size_t)batch;
    const char **paths = ws_region_alloc(memory, most, sizeof *paths);
    int *sides = ws_region_alloc(memory, most, sizeof *sides);
    ws_landmarks *landmarks = ws_region_alloc(memory, most, sizeof *landmarks);
    ws_twins *twins = ws_region_alloc(memory, most, sizeof *twins);
    if (!paths || !sides || !landmarks || !twins)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < known; i++)
        paths[i] = overlap->images[i].path;
    for (int next = 0, read = 0; next < inputs->count;) {
        int count = known;
        const int first = next;
        for (; next < inputs->count && count < known + batch; next++) {
            paths[count] = inputs->items[next].path;
            sides[count] = 1;
            count += !inputs->items[next].video;
        }
        if (count == known)
            break;
        WS_TRY(ws_landmarks_read_all(paths + read, count - read, job, landmarks + read, err));
        WS_TRY(ws_twins_find(landmarks, sides, count, WS_COPY_SHARE, job->pool, twins, err));
        read = known;
        for (int i = first, place = known; i < next; i++)
            overlap->copies[i] = !inputs->items[i].video && copies_scored(overlap, &twins[place++]);
    }
    return WS_OK;
}

ws_status ws_overlap_find_copies(ws_overlap *overlap, const ws_inputs *inputs, const ws_job *job,
                                 ws_error *err)
{
    overlap->copies =
        WS_TRY_ALLOC(ws_region_alloc(&overlap->memory, (size_t)inputs->count, sizeof *overlap->copies), err);
    ws_region memory = {0};
    const ws_status status = mark_copies(overlap, inputs, job, &memory, err);
    ws_region_free(&memory);
    return status;
}

static bool is_scored(const ws_overlap *overlap, picture_name wanted)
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
    const ws_path stem = ws_path_stem(path);
    return !trained && is_scored(overlap, name_of_stem(stem.text));
}

bool ws_overlap_frame(const ws_overlap *overlap, const char *path, int64_t frame)
{
    const ws_path stem = ws_path_stem(path);
    return is_scored(overlap, (picture_name){stem.text, strlen(stem.text), frame});
}
