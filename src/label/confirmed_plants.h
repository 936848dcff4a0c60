/* The confirmed plants of a folder: annotations.json and weights.csv, as one. Each call first reads them
 * again if another program has changed them. One thread at a time. */
#ifndef WS_LABEL_CONFIRMED_PLANTS_H
#define WS_LABEL_CONFIRMED_PLANTS_H

#include "data/formats/annotations.h"
#include "data/formats/weights.h"
#include "label/folder.h"

typedef struct ws_confirmed_plants ws_confirmed_plants;

/* `folder` must outlive `confirmed`. The caller frees that, on failure too. */
ws_status ws_confirmed_plants_open(const ws_label_folder *folder, ws_confirmed_plants **confirmed,
                                   ws_error *err);
void ws_confirmed_plants_free(ws_confirmed_plants *confirmed);

/* Both give a list that the caller releases: a sheet's plants, and {"name", "role"} of each species. */
ws_status ws_confirmed_plants_plants(ws_confirmed_plants *confirmed, int picture, json_t **plants,
                                     ws_error *err);
ws_status ws_confirmed_plants_species(ws_confirmed_plants *confirmed, json_t **species, ws_error *err);

/* Makes the plants of a checked sheet, or none for NULL, the picture's. A picture without any is recorded
 * only if `bare`, which says that it shows none: a detector would take plants that nobody boxed for soil. */
ws_status ws_confirmed_plants_put(ws_confirmed_plants *confirmed, int picture, const json_t *sheet, bool bare,
                                  ws_error *err);

/* *grams is what a plant with this tag weighs so far, or 0. Gives true if it has set that. */
typedef bool ws_weigh_fn(void *context, const char *tag, double *grams);
/* Asks for the weight of every plant that has a tag. */
ws_status ws_confirmed_plants_weigh(ws_confirmed_plants *confirmed, ws_weigh_fn *weigh, void *context,
                                    ws_error *err);

#endif
