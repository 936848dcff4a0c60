/* Where sheets are kept. Every edit goes to the picture's draft, one file that `train` never reads. Only a
 * person's confirmation writes masks/, annotations.json and weights.csv. Safe to call from several threads.
 */
#ifndef WS_LABEL_STORE_H
#define WS_LABEL_STORE_H

#include "label/confirmed_plants.h"

typedef struct ws_store ws_store;

/* A picture's state is these, or-ed. */
enum { WS_HAS_DRAFT = 1, WS_HAS_LABEL = 2 };

typedef enum ws_save_kind {
    WS_SAVE_DRAFT,
    WS_SAVE_CONFIRM,  /* the sheet becomes the label, and no draft is left */
    WS_SAVE_WITHDRAW, /* the sheet becomes the draft, and no label is left */
    WS_SAVE_DISCARD   /* the draft goes */
} ws_save_kind;

/* `folder` must outlive the store. The caller frees it, on failure too. */
ws_status ws_store_open(const ws_label_folder *folder, ws_store **store, ws_error *err);
void ws_store_free(ws_store *store);

int ws_store_state(const ws_store *store, int picture);
/* Rises whenever a state changes. */
unsigned ws_store_changes(const ws_store *store);

/* Gives the draft, or else the label, or else a sheet without rows. The caller releases it. */
ws_status ws_store_read(ws_store *store, int picture, json_t **sheet, ws_error *err);

typedef struct ws_save {
    int picture;
    ws_save_kind kind;
    const json_t *sheet; /* unchecked */
    json_int_t revision; /* in: of the sheet that this one was edited from; out: of what is stored */
    bool conflict;       /* out: it failed because something else has been stored since */
} ws_save;

/* Doing the same save again is harmless, so one whose answer was lost can be repeated. */
ws_status ws_store_save(ws_store *store, ws_save *save, ws_error *err);

/* As ws_confirmed_plants_species. */
ws_status ws_store_species(ws_store *store, json_t **species, ws_error *err);

/* As ws_confirmed_plants_weigh, for the plants of drafts too. */
ws_status ws_store_weigh(ws_store *store, ws_weigh_fn *weigh, void *context, ws_error *err);

/* Gives each tagged plant, in labels and in drafts, the weight of its tag. Tags are used again from one day
 * to the next, so a plant keeps a weight that it has unless `replace`. Reorders the balance's rows. The
 * caller releases *outcome: {"plants": how many got one, "kept": the tags of those that keep another,
 * "unweighed": of those that have none, "unused": the balance's other tags}. */
ws_status ws_balance_join(ws_store *store, ws_weights *balance, bool replace, json_t **outcome,
                          ws_error *err);

#endif
