/* weights.csv while a folder is labelled. The plants hold the weights, and this holds the rest of each row,
 * so that it is written again. */
#ifndef WS_LABEL_WEIGHT_ROWS_H
#define WS_LABEL_WEIGHT_ROWS_H

#include "data/formats/weights.h"

/* Start with {0}. */
typedef struct ws_weight_rows {
    ws_weights file;
    struct ws_weight_rows_link *links; /* the rows that name a plant, by its id */
    int link_count;
} ws_weight_rows;

/* Gives each plant that a row names the row's weight and tag. `image_of` has, for each of the part's
 * examples, 1 + its index in `set`, or 0. The caller frees `rows`, on failure too. */
ws_status ws_weight_rows_read(const char *path, const ws_part *part, const int *image_of, ws_annotations *set,
                              ws_weight_rows *rows, ws_error *err);
/* Once the ids are unique, and before any plant is changed. */
void ws_weight_rows_note_ids(ws_weight_rows *rows);
/* The rows that named no plant, and then one for each labelled plant that has a weight or had a row. */
ws_status ws_weight_rows_write(const char *path, const ws_weight_rows *rows, const ws_annotations *set,
                               ws_error *err);
void ws_weight_rows_free(ws_weight_rows *rows);

#endif
