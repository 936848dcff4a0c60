#include "data/sets/split.h"

#include <string.h>

#include "base/num.h"
#include "data/overlap/twins.h"

enum { MAX_RUNS = 5, MIN_RUN = 10 };

/* Among fewer videos each is likely a day or a field of its own, which training must not go without. */
enum { MIN_VIDEOS = 10 };

size_t ws_video_name_length(const char *stem)
{
    const char *bar = strrchr(stem, '_');
    const bool numbered = bar && bar[1] && bar[1 + strspn(bar + 1, "0123456789")] == 0;
    return numbered ? (size_t)(bar - stem) + 1 : 0;
}

static bool same_video(const ws_example *a, const ws_example *b)
{
    const size_t length = ws_video_name_length(a->stem);
    return length == ws_video_name_length(b->stem) && strncmp(a->stem, b->stem, length) == 0;
}

/* Tries videos at evenly scattered places, and takes each that brings the total nearer to `wanted`. */
static int take_videos(const ws_example *examples, int count, int wanted, bool *aside)
{
    int videos = 0;
    for (int i = 0; i < count; i++) {
        if (ws_video_name_length(examples[i].stem) == 0)
            return 0;
        videos += i == 0 || !same_video(&examples[i - 1], &examples[i]);
    }
    if (videos < MIN_VIDEOS)
        return 0;
    int taken = 0;
    uint32_t place = 1U << 31;
    for (int attempt = 0; attempt < 4 * wanted && taken < wanted; attempt++, place += 0x9E3779B9U) {
        const int at = (int)(((uint64_t)place * (uint64_t)count) >> 32);
        int first = at;
        int end = at + 1;
        while (first > 0 && same_video(&examples[first - 1], &examples[at]))
            first--;
        while (end < count && same_video(&examples[end], &examples[at]))
            end++;
        if (!aside[at] && end - first < 2 * (wanted - taken)) {
            memset(aside + first, true, (size_t)(end - first));
            taken += end - first;
        }
    }
    return taken;
}

static void take_runs(int count, int wanted, bool *aside)
{
    const int runs = ws_clamp(wanted / MIN_RUN, 1, MAX_RUNS);
    for (int run = 0; run < runs; run++) {
        const int length = (wanted + run) / runs;
        const int first = count * (2 * run + 1) / (2 * runs) - length / 2;
        memset(aside + first, true, (size_t)length);
    }
}

void ws_split_aside(const ws_example *examples, int count, double share, bool *aside)
{
    memset(aside, 0, (size_t)count * sizeof *aside);
    const int wanted = ws_min((int)(count * share + 0.5), count / 2);
    /* A stray picture beside one long video counts as a video too, and must not be the whole slice. */
    const int taken = take_videos(examples, count, wanted, aside);
    if (2 * taken < wanted)
        take_runs(count, wanted - taken, aside);
}

ws_status ws_split_part(const ws_part *part, double share, const ws_job *job, bool *aside, ws_error *err)
{
    ws_split_aside(part->examples, part->count, share, aside);
    if (!memchr(aside, true, (size_t)part->count))
        return WS_OK;
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    const size_t count = (size_t)part->count;
    const char **paths = WS_TRY_ALLOC(ws_region_alloc(&memory, count, sizeof *paths), err);
    int *sides = WS_TRY_ALLOC(ws_region_alloc(&memory, count, sizeof *sides), err);
    ws_landmarks *landmarks = WS_TRY_ALLOC(ws_region_alloc(&memory, count, sizeof *landmarks), err);
    ws_twins *twins = WS_TRY_ALLOC(ws_region_alloc(&memory, count, sizeof *twins), err);
    for (size_t i = 0; i < count; i++) {
        paths[i] = part->examples[i].image;
        sides[i] = aside[i];
    }
    WS_TRY(ws_landmarks_read_all(paths, part->count, job, landmarks, err));
    WS_TRY(ws_twins_find(landmarks, sides, part->count, WS_COPY_SHARE, job->pool, twins, err));
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += aside[i] || twins[i].count > 0;
    for (size_t i = 0; 2 * total <= count && i < count; i++)
        aside[i] |= twins[i].count > 0;
    return WS_OK;
}

bool ws_stem_listed(const char *stems, const char *stem)
{
    const size_t length = strlen(stem);
    for (const char *at = stems; at && *at; at += *at == ',') {
        if (strncmp(at, stem, length) == 0 && (at[length] == ',' || !at[length]))
            return true;
        at += strcspn(at, ",");
    }
    return false;
}
