/* The training parts of one or more data sets. Pictures stay in memory if they fit in a fixed amount of it.
 * Otherwise those of each set go round through a window, and samples are drawn from the window. */
#ifndef WS_DATA_SAMPLING_CORPUS_H
#define WS_DATA_SAMPLING_CORPUS_H

#include <stdatomic.h>

#include "base/pool.h"
#include "data/sampling/picture.h"
#include "data/sampling/rotation.h"

/* It does not depend on the computer, so that the model does not. */
#define WS_USUAL_PICTURE_MEMORY_MB 600

#define WS_SCALE_TOLERANCE 2.0F

/* How far samples depart from the pictures, beyond what all training does. Zeros leave a change out. */
typedef struct ws_variety {
    bool mix_sets;  /* plants go on other data sets' soil, and beside their weeds */
    bool any_light; /* strong casts, false colour and soft focus */
    /* The ground scale at the network's input. Some samples of each data set then lie within
     * WS_SCALE_TOLERANCE of it, either way. */
    double mm_per_pixel;
} ws_variety;

typedef struct ws_corpus_set {
    ws_part part;
    ws_annotations annotations;   /* only with `plants` */
    ws_picture *pictures;         /* one per example */
    ws_picture_list train, aside; /* reach their pixels through ws_picture_fetch */
    ws_picture_list loaded;       /* the window: those of `train` that are in memory */
    ws_picture_list weedy;        /* those of `loaded` that show a weed */
    ws_rotation rotation;
    double share;        /* of the samples; the shares add up to 1 */
    double mm_per_pixel; /* of the images as they are stored; 0 if unknown */
    bool classes_apart; /* it has crop and weeds, but never in one picture, so the soil may tell them apart */
} ws_corpus_set;

typedef struct ws_corpus {
    ws_corpus_set *sets;
    int count;
    ws_variety variety;
    bool thresholds_on_all;
    uint32_t checksum;          /* of the pixels, labels, slices and shares */
    ws_picture_reader *readers; /* one for each of the pool's threads */
    int reader_count;
    ws_region memory;
} ws_corpus;

typedef struct ws_corpus_options {
    const char *const *data;    /* folders */
    const double *weights;      /* how often each is sampled; NULL for evenly, whatever their sizes */
    const double *mm_per_pixel; /* of each one's images as they are stored; NULL if unknown */
    int count;
    ws_variety variety;
    int working_size;
    double memory_mb; /* for the pictures' pixels; 0 for the usual */
    double aside_share;
    bool thresholds_on_all; /* the pictures trained on choose the thresholds too, with those set aside */
    /* Stems with commas between, or NULL. These are in no list, and the others' slices stay as they are. */
    const char *left_out;
    bool plants;             /* the labels are the parts' plants, and masks are painted from those */
    const atomic_bool *stop; /* may be NULL; loading gives up once it is set */
} ws_corpus_options;

/* The caller frees `corpus`, on failure too. */
ws_status ws_corpus_load(const ws_corpus_options *options, ws_pool *pool, ws_corpus *corpus, ws_error *err);
void ws_corpus_free(ws_corpus *corpus);

/* Whether some pictures to train on are not in memory. */
bool ws_corpus_streams(const ws_corpus *corpus);
/* Moves the windows to where they are after `samples` samples, and reads the pictures that are new. Loading
 * leaves them at 0. `pool` is the one that loaded the corpus. After a failure, draw no samples. */
ws_status ws_corpus_seek(ws_corpus *corpus, int64_t samples, ws_pool *pool, ws_error *err);

/* Fills `weedy` from `loaded`. */
void ws_corpus_set_list_weedy(ws_corpus_set *set);

/* Opens a part with its plants, and fails if it has none. The caller frees both, on failure too. */
ws_status ws_part_open_plants(const char *data, ws_part_kind kind, ws_part *part, ws_annotations *annotations,
                              ws_error *err);
#endif
