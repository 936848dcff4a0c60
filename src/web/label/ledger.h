/* The confirmed plants of a folder: annotations.json and weights.csv, as one. Each call first reads them
 * again if another program has changed them. One thread at a time. */
#ifndef WS_WEB_LABEL_LEDGER_H
#define WS_WEB_LABEL_LEDGER_H

#include "data/annotations.h"
#include "data/weights.h"
#include "web/label/folder.h"

typedef struct ws_ledger ws_ledger;

/* `folder` must outlive the ledger. The caller frees it, on failure too. */
ws_status ws_ledger_open(const ws_label_folder *folder, ws_ledger **ledger, ws_error *err);
void ws_ledger_free(ws_ledger *ledger);

/* Both give a list that the caller releases: a sheet's plants, and {"name", "role"} of each species. */
ws_status ws_ledger_plants(ws_ledger *ledger, int picture, json_t **plants, ws_error *err);
ws_status ws_ledger_species(ws_ledger *ledger, json_t **species, ws_error *err);

/* Makes the plants of a checked sheet, or none for NULL, the picture's. A picture without any is recorded
 * only if `bare`, which says that it shows none: a detector would take plants that nobody boxed for soil. */
ws_status ws_ledger_put(ws_ledger *ledger, int picture, const json_t *sheet, bool bare, ws_error *err);

/* *grams is what a plant with this tag weighs so far, or 0. Gives true if it has set that. */
typedef bool ws_weigh_fn(void *context, const char *tag, double *grams);
/* Asks for the weight of every plant that has a tag. */
ws_status ws_ledger_weigh(ws_ledger *ledger, ws_weigh_fn *weigh, void *context, ws_error *err);

#endif
