/* All spots are sorted by some of their bits, several times over. Spots that land side by side and look alike
 * vote for their pair of images, and only the pairs with most votes are compared. */
#include "data/overlap/twins.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/num.h"
#include "base/random.h"
#include "image/codec.h"

enum { ROUNDS = 16, NEIGHBOURS = 6, MOST_BITS_APART = 11, BALLOTS = 256, LEAST_VOTES = 2 };
enum { DIGIT_BITS = 12, DIGITS = 2 };

typedef struct twin_entry {
    uint64_t looks;
    int image;
    uint32_t key;
} twin_entry;

/* Votes for one other image. A vote for a rival that falls on the same ballot cancels one. */
typedef struct ballot {
    int image, votes;
} ballot;

typedef struct twin_search {
    const ws_landmarks *images;
    const int *sides;
    double least_share;
    twin_entry *entries, *spare;
    size_t entry_count;
    ballot (*ballots)[BALLOTS];
    ws_twins *twins;
} twin_search;

static void vote(const twin_search *s, int image, int other, int votes)
{
    ballot *b = &s->ballots[image][other % BALLOTS];
    if (b->image != other && b->votes < votes)
        *b = (ballot){other, votes - b->votes};
    else
        b->votes += b->image == other ? votes : -votes;
}

/* Each bit of the key is another bit of the looks. */
static void choose_keys(const twin_search *s, ws_random *random)
{
    uint32_t tables[8][256] = {0};
    uint64_t taken = 0;
    for (int key_bit = 0; key_bit < DIGITS * DIGIT_BITS;) {
        const int bit = ws_random_below(random, 64);
        if (taken >> bit & 1)
            continue;
        taken |= (uint64_t)1 << bit;
        for (int byte = 0; byte < 256; byte++)
            tables[bit / 8][byte] |= (uint32_t)(byte >> bit % 8 & 1) << key_bit;
        key_bit++;
    }
    for (twin_entry *e = s->entries; e < s->entries + s->entry_count; e++) {
        e->key = 0;
        for (int i = 0; i < 8; i++)
            e->key |= tables[i][e->looks >> 8 * i & 255];
    }
}

static void sort_by_key(twin_search *s)
{
    for (int shift = 0; shift < DIGITS * DIGIT_BITS; shift += DIGIT_BITS) {
        enum { MASK = (1 << DIGIT_BITS) - 1 };
        size_t starts[MASK + 2] = {0};
        for (size_t i = 0; i < s->entry_count; i++)
            starts[(s->entries[i].key >> shift & MASK) + 1]++;
        for (int digit = 0; digit < MASK; digit++)
            starts[digit + 1] += starts[digit];
        twin_entry *sorted = s->spare;
        for (size_t i = 0; i < s->entry_count; i++)
            sorted[starts[s->entries[i].key >> shift & MASK]++] = s->entries[i];
        s->spare = s->entries;
        s->entries = sorted;
    }
}

static bool wanted(const twin_search *s, int a, int b)
{
    return s->sides ? s->sides[a] != s->sides[b] : a != b;
}

static void vote_for_neighbours(const twin_search *s)
{
    const twin_entry *end = s->entries + s->entry_count;
    for (const twin_entry *a = s->entries; a < end; a++) {
        for (const twin_entry *b = a + 1; b < end && b <= a + NEIGHBOURS; b++) {
            if (ws_looks_distance(a->looks, b->looks) <= MOST_BITS_APART && wanted(s, a->image, b->image)) {
                vote(s, a->image, b->image, 1);
                vote(s, b->image, a->image, 1);
            }
        }
    }
}

static int by_looks(const void *first, const void *second)
{
    const twin_entry *a = first, *b = second;
    return a->looks != b->looks ? (a->looks > b->looks) - (a->looks < b->looks) : a->image - b->image;
}

/* Among equal pictures, which may have no spots, each gets the first, or else the last, as its twin. */
static void vote_for_equals(const twin_search *s, int count)
{
    enum { SURE = 1 << 20 };
    for (int i = 0; i < count; i++)
        s->spare[i] = (twin_entry){.looks = s->images[i].checksum, .image = i};
    qsort(s->spare, (size_t)count, sizeof *s->spare, by_looks);
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && s->spare[end].looks == s->spare[first].looks)
            end++;
        for (int i = first; i < end; i++) {
            const int image = s->spare[i].image;
            const int other = s->spare[wanted(s, image, s->spare[first].image) ? first : end - 1].image;
            if (wanted(s, image, other))
                vote(s, image, other, SURE);
        }
    }
}

static int most_votes_first(const void *first, const void *second)
{
    const ballot *a = first, *b = second;
    return a->votes != b->votes ? b->votes - a->votes : a->image - b->image;
}

static void compare_candidates(void *context, int image, int worker)
{
    (void)worker;
    const twin_search *s = context;
    ballot *ballots = s->ballots[image];
    ws_twins *twins = &s->twins[image];
    qsort(ballots, BALLOTS, sizeof *ballots, most_votes_first);
    twins->count = 0;
    for (int i = 0; i < WS_TWINS && ballots[i].votes >= LEAST_VOTES; i++) {
        const int other = ballots[i].image;
        const double share =
            ws_landmarks_overlap(&s->images[ws_min(image, other)], &s->images[ws_max(image, other)]);
        if (share >= s->least_share)
            twins->items[twins->count++] = (struct ws_twin){other, (float)share};
    }
}

ws_status ws_twins_find(const ws_landmarks *images, const int *sides, int count, double least_share,
                        ws_pool *pool, ws_twins *twins, ws_error *err)
{
    twin_search s = {.images = images, .sides = sides, .least_share = least_share, .twins = twins};
    for (int i = 0; i < count; i++)
        s.entry_count += (size_t)images[i].count;
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    s.entries = WS_TRY_ALLOC(ws_region_alloc(&memory, s.entry_count + (size_t)count, sizeof *s.entries), err);
    s.spare = WS_TRY_ALLOC(ws_region_alloc(&memory, s.entry_count + (size_t)count, sizeof *s.spare), err);
    s.ballots = WS_TRY_ALLOC(ws_region_alloc(&memory, (size_t)count, sizeof *s.ballots), err);
    twin_entry *next = s.entries;
    for (int i = 0; i < count; i++)
        for (int j = 0; j < s.images[i].count; j++)
            *next++ = (twin_entry){.looks = s.images[i].spots[j].looks, .image = i};
    ws_random random = ws_random_stream(1, 0);
    for (int round = 0; round < ROUNDS; round++) {
        choose_keys(&s, &random);
        sort_by_key(&s);
        vote_for_neighbours(&s);
    }
    vote_for_equals(&s, count);
    ws_pool_run(pool, count, compare_candidates, &s);
    return WS_OK;
}

typedef struct picture_reader {
    const char *const *paths;
    ws_landmarks *landmarks;
} picture_reader;

static ws_status read_one(void *context, int index, int worker, ws_error *err)
{
    (void)worker;
    const picture_reader *r = context;
    WS_SCOPED(ws_image_free) ws_image image = {0};
    r->landmarks[index] = (ws_landmarks){.count = 0};
    const bool readable = ws_image_read(r->paths[index], WS_LANDMARK_SIDE, &image, NULL) == WS_OK;
    return readable ? ws_landmarks_find(&image.frame, &r->landmarks[index], err) : WS_OK;
}

ws_status ws_landmarks_read_all(const char *const *paths, int count, const ws_job *job,
                                ws_landmarks *landmarks, ws_error *err)
{
    return ws_job_run(job, "images read", count, read_one, &(picture_reader){paths, landmarks}, err);
}
