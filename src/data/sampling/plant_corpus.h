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
    const struct ws_planted *in;
} ws_plant_label;

typedef struct ws_planted {
    const ws_picture *picture;
    ws_plant_label *plants;
    int count;
} ws_planted;

typedef struct ws_plant_list {
    const ws_plant_label **plants;
    int count;
} ws_plant_list;

/* Of the pictures that are trained on. */
typedef struct ws_plant_set {
    ws_planted *pictures;
    int count;
    ws_plant_list by_species[WS_MAX_SPECIES];
    ws_plant_list donors[WS_MAX_SPECIES]; /* those that can be cut out whole and alone */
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

#endif
