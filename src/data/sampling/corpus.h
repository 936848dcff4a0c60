/* The training parts of one or more data sets, in memory at reduced size. */
#ifndef WS_DATA_SAMPLING_CORPUS_H
#define WS_DATA_SAMPLING_CORPUS_H

#include <stdatomic.h>

#include "base/pool.h"
#include "data/formats/part.h"
#include "image/mask.h"

enum { WS_WEED_SPOTS = 32, WS_LABEL_BITS = 3 };

/* A picture with its labels. A pixel's bytes are R, G, B and 1 << (WS_LABEL_BITS * class), or 0 where it has
 * no label, so one load fetches both and adding four pixels counts their classes. */
typedef struct ws_picture {
    ws_image image; /* RGBX */
    float detail;   /* its pixels to one at the working size, along a side: 1 to 2 */
    int spot_count;
    int weed_spots[WS_WEED_SPOTS]; /* indices of weed pixels, spread evenly over all of them */
    uint64_t pixels[WS_MASK_CLASSES];
    uint32_t checksum;
} ws_picture;

typedef struct ws_picture_list {
    const ws_picture **pictures;
    int count;
} ws_picture_list;

typedef struct ws_corpus_set {
    ws_part part;
    ws_annotations annotations; /* only with `plants` */
    ws_picture *pictures;       /* one per example */
    ws_picture_list train, aside;
    ws_picture_list weedy; /* those of `train` that show a weed */
    double share;          /* of the samples; the shares add up to 1 */
} ws_corpus_set;

typedef struct ws_corpus {
    ws_corpus_set *sets;
    int count;
    uint32_t checksum; /* of the pixels, labels, slices and shares */
    ws_region memory;
} ws_corpus;

typedef struct ws_corpus_options {
    const char *const *data; /* folders */
    const double *weights;   /* how often each is sampled; NULL for evenly, whatever their sizes */
    int count;
    int working_size;
    double aside_share;
    /* Stems with commas between, or NULL. These are in no list, and the others' slices stay as they are. */
    const char *left_out;
    bool plants;             /* the labels are the parts' plants, and masks are painted from those */
    const atomic_bool *stop; /* may be NULL; loading gives up once it is set */
} ws_corpus_options;

/* The caller frees `corpus`, on failure too. */
ws_status ws_corpus_load(const ws_corpus_options *options, ws_pool *pool, ws_corpus *corpus, ws_error *err);
void ws_corpus_free(ws_corpus *corpus);

/* Opens a part with its plants, and fails if it has none. The caller frees both, on failure too. */
ws_status ws_part_open_plants(const char *data, ws_part_kind kind, ws_part *part, ws_annotations *annotations,
                              ws_error *err);
/* Fails unless the labels were made for an image of this size. */
ws_status ws_plants_check_size(const ws_annotated_image *labels, const ws_image *image, const char *name,
                               ws_error *err);

/* At most `most` of `all`, evenly spread. The list lives in `memory`. */
ws_status ws_picture_list_thin(const ws_picture_list *all, int most, ws_region *memory, ws_picture_list *some,
                               ws_error *err);

/* About what a picture with this shorter side takes. */
double ws_picture_bytes(int short_side);

/* The two steps of making a picture. Its shorter side gets from `working_size` to `short_side` pixels, and
 * the mask may have any size. `name` is for messages. */
ws_status ws_picture_fit(ws_picture *picture, const ws_image *image, const char *name, int working_size,
                         int short_side, ws_error *err);
void ws_picture_label(ws_picture *picture, const ws_image *mask);

/* Writes the picture's mask, one byte per pixel. */
void ws_picture_labels(const ws_picture *picture, uint8_t *classes);

#endif
