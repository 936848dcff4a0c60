/* Joining a balance's weights to the plants that have its tags. */
#ifndef WS_LABEL_BALANCE_H
#define WS_LABEL_BALANCE_H

#include "label/store.h"

/* Gives each tagged plant, in labels and in drafts, the weight of its tag. Tags are used again from one day
 * to the next, so a plant keeps a weight that it has unless `replace`. Reorders the balance's rows. The
 * caller releases *outcome: {"plants": how many got one, "kept": the tags of those that keep another,
 * "unweighed": of those that have none, "unused": the balance's other tags}. */
ws_status ws_balance_join(ws_store *store, ws_weights *balance, bool replace, json_t **outcome,
                          ws_error *err);

#endif
