/* weights.csv while a folder is labelled. The plants hold the weights, and this holds the rest of each row,
 * so that it is written again. */
#ifndef WS_WEB_LABEL_REGISTER_H
#define WS_WEB_LABEL_REGISTER_H

#include "data/weights.h"

/* Start with {0}. */
typedef struct ws_register {
    ws_weights file;
    struct ws_register_link *links; /* the rows that name a plant, by its id */
    int link_count;
} ws_register;

/* Gives each plant that a row names the row's weight and tag. `image_of` has, for each of the part's
 * examples, 1 + its index in `set`, or 0. The caller frees `rows`, on failure too. */
ws_status ws_register_read(const char *path, const ws_part *part, const int *image_of, ws_annotations *set,
                           ws_register *rows, ws_error *err);
/* Once the ids are unique, and before any plant is changed. */
void ws_register_note_ids(ws_register *rows);
/* The rows that named no plant, and then one for each labelled plant that has a weight or had a row. */
ws_status ws_register_write(const char *path, const ws_register *rows, const ws_annotations *set,
                            ws_error *err);
void ws_register_free(ws_register *rows);

#endif
