/* weights.csv, and a balance's own file, as spreadsheets save them. */
#ifndef WS_DATA_FORMATS_WEIGHTS_H
#define WS_DATA_FORMATS_WEIGHTS_H

#include <stdbool.h>
#include <stdint.h>

#include "data/formats/annotations.h"
#include "data/formats/csv_columns.h"
#include "data/formats/part.h"

enum { WS_HEAVIEST_GRAMS = 100000 };

/* One plant. Texts are trimmed UTF-8, and "" where the file has none. */
typedef struct ws_weight_row {
    const char *image; /* a file's name or stem, without folders */
    const char *species;
    const char *tag;    /* on the plant, to join a balance's file by */
    int64_t annotation; /* the plant's `id` in annotations.json; -1 if none is named, as where an image is one
                           plant */
    double grams;       /* above 0, or 0 for a plant that was not weighed */
    int line;           /* in the file, for messages */
    const ws_sheet_note *notes; /* the user's own columns */
    int note_count;
} ws_weight_row;

/* Start with {0}. */
typedef struct ws_weights {
    ws_weight_row *rows; /* in the file's order */
    int count;
    ws_region memory;
} ws_weights;

/* The column that a file must have beside the grams. WS_WEIGHTS_WHOLE is by image, for a file that is to be
 * written again: only it gives the notes, and the plants whose weight is left blank. */
typedef enum ws_weights_key { WS_WEIGHTS_BY_IMAGE, WS_WEIGHTS_BY_TAG, WS_WEIGHTS_WHOLE } ws_weights_key;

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

/* Sets *examples to a list in `memory`: for each row, the index in `part` of its image, or -1. */
ws_status ws_weights_find_images(const ws_weights *weights, const ws_part *part, ws_region *memory,
                                 int **examples, ws_error *err);
/* The plant that a row names by its annotation or else by its tag, or NULL. */
ws_annotation *ws_weights_find_plant(const ws_weight_row *row, const ws_annotated_image *image);

/* Writes image,species,grams, then annotation and tag if a row has one, and then the notes. Leaves a complete
 * file or none. */
ws_status ws_weights_write(const char *path, const ws_weight_row *rows, int count, ws_error *err);

#endif
