/* weights.csv, and a balance's own file, as spreadsheets save them. */
#ifndef WS_DATA_WEIGHTS_H
#define WS_DATA_WEIGHTS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/memory.h"

/* One plant. Texts are trimmed UTF-8, and "" where the file has none. */
typedef struct ws_weight_row {
    const char *image; /* a file's name or stem, without folders */
    const char *species;
    const char *tag;    /* on the plant, to join a balance's file by */
    int64_t annotation; /* the plant's `id` in annotations.json; -1 if none is named, as where an image is one
                           plant */
    double grams;       /* above 0 */
    int line;           /* in the file, for messages */
} ws_weight_row;

/* Start with {0}. */
typedef struct ws_weights {
    ws_weight_row *rows; /* in the file's order; plants whose weight is left blank are not among them */
    int count;
    ws_region memory;
} ws_weights;

/* The column that a file must have beside the grams. */
typedef enum ws_weights_key { WS_WEIGHTS_BY_IMAGE, WS_WEIGHTS_BY_TAG } ws_weights_key;

/* Refuses a weight that is no positive number and, by tag, a tag with two weights. The caller frees
 * `weights`, on failure too. */
ws_status ws_weights_read(const char *path, ws_weights_key key, ws_weights *weights, ws_error *err);
/* The same from memory. `name` is for messages. */
ws_status ws_weights_parse(const void *data, size_t size, const char *name, ws_weights_key key,
                           ws_weights *weights, ws_error *err);
void ws_weights_free(ws_weights *weights);

/* Orders as strcmp does, but ignores letter case, and the leading zeros that a spreadsheet drops from a
 * number. */
int ws_tags_compare(const char *a, const char *b);

static inline bool ws_tags_match(const char *a, const char *b)
{
    return ws_tags_compare(a, b) == 0;
}

/* Writes image,species,grams, and annotation and tag if a row has one. Leaves a complete file or none. */
ws_status ws_weights_write(const char *path, const ws_weight_row *rows, int count, ws_error *err);

#endif
