/* A corpus with each plant's box, species and stem, to train a detector on. */
#ifndef WS_DATA_SAMPLING_PLANT_CORPUS_H
#define WS_DATA_SAMPLING_PLANT_CORPUS_H

#include <weedsight/detect.h>

#include "data/sampling/corpus.h"

enum { WS_HULL_POINTS = 16 };

/* In the pixels of its picture in memory. */
typedef struct ws_plant_label {
    ws_box box;
    float hull[WS_HULL_POINTS][2]; /* its outermost points, in order, which give its box after any turn */
    float stem[2];
    int species;
    bool has_stem, crowd;
    bool donor; /* it can be cut out whole and alone; known once its picture has been in memory */
    const struct ws_planted *in;
} ws_plant_label;

typedef struct ws_planted {
    const ws_picture *picture;
    ws_plant_label *plants;
    int count;
    bool donors_known;
} ws_planted;

typedef struct ws_plant_list {
    const ws_plant_label **plants;
    int count;
} ws_plant_list;

typedef struct ws_plant_set {
    const ws_corpus_set *source;
    ws_planted *pictures;       /* one for each of the source's; empty unless that is trained on */
    int totals[WS_MAX_SPECIES]; /* of single plants, in all of those */
    ws_plant_list by_species[WS_MAX_SPECIES], donors[WS_MAX_SPECIES]; /* of the pictures in memory */
    int64_t listed_at; /* the position of the source's window that the lists are of */
} ws_plant_set;

typedef struct ws_plant_corpus {
    const ws_corpus *corpus;
    const ws_model_info *info; /* names the species */
    ws_plant_set *sets;        /* one for each of the corpus' */
    int most_plants;           /* in one picture */
    bool stems;                /* some plant has one */
    uint32_t checksum;
    ws_region memory;
} ws_plant_corpus;

/* Lists in `info` the species that have plants in a corpus that was loaded with `plants`. It then borrows
 * their names. */
ws_status ws_corpus_species(const ws_corpus *corpus, ws_model_info *info, ws_error *err);

/* Borrows both. Plants of a species that `info` lacks are left out. The caller frees plants->memory, on
 * failure too. */
ws_status ws_plant_corpus_make(const ws_corpus *corpus, const ws_model_info *info, ws_plant_corpus *plants,
                               ws_error *err);

static inline ws_role ws_category_role(const ws_category *category)
{
    return category->role == WS_MASK_CROP ? WS_ROLE_CROP : WS_ROLE_WEED;
}

/* Brings the lists up to date after ws_corpus_seek. */
void ws_plant_corpus_follow(ws_plant_corpus *plants);

static inline ws_planted *ws_planted_of(const ws_plant_set *set, const ws_picture *picture)
{
    return &set->pictures[picture - set->source->pictures];
}

#endif
