/* Numbers by name. The hash has a random seed, so no choice of names makes a file slow to read. */
#ifndef WS_BASE_NAMES_H
#define WS_BASE_NAMES_H

#include "base/error.h"
#include "base/path.h"

/* Start with {0}. Names are copied, and need not be UTF-8. */
typedef struct ws_names {
    struct json_t *numbers;
} ws_names;

bool ws_names_has(const ws_names *names, const char *name);
/* -1 if it is absent. */
int ws_names_get(const ws_names *names, const char *name);
ws_status ws_names_set(ws_names *names, const char *name, int number, ws_error *err);
/* Adds the first of WISH, WISH-2, WISH-3 and so on that is absent. */
ws_status ws_names_claim(ws_names *names, const char *wish, ws_path *name, ws_error *err);
/* Leaves it empty. */
void ws_names_free(ws_names *names);

#endif
