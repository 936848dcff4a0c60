/* Joining a balance's weights to the plants that have its tags. */
#include "label/store.h"

#include <math.h>
#include <stdlib.h>

typedef struct join {
    const ws_weights *balance; /* sorted by tag */
    bool replace;
    bool *used; /* for each of its rows */
    int plants;
    json_t *kept, *unweighed;
} join;

static int compare_rows(const void *a, const void *b)
{
    return ws_tags_compare(((const ws_weight_row *)a)->tag, ((const ws_weight_row *)b)->tag);
}

static bool weigh(void *context, const char *tag, double *grams)
{
    join *joining = context;
    const ws_weights *balance = joining->balance;
    const ws_weight_row *row = bsearch(&(ws_weight_row){.tag = tag}, balance->rows, (size_t)balance->count,
                                       sizeof *row, compare_rows);
    if (!row) {
        if (*grams == 0)
            json_array_append_new(joining->unweighed, json_string(tag));
        return false;
    }
    joining->used[row - balance->rows] = true;
    /* weights.csv keeps seven digits. */
    if (*grams > 0 && fabs(*grams - row->grams) > 1e-6 * *grams && !joining->replace) {
        json_array_append_new(joining->kept, json_string(tag));
        return false;
    }
    joining->plants++;
    *grams = row->grams;
    return true;
}

/* Of a tag that was weighed twice alike, the first row stands for both. */
static void sort_by_tag(ws_weights *balance)
{
    qsort(balance->rows, (size_t)balance->count, sizeof *balance->rows, compare_rows);
    int distinct = 1;
    for (int i = 1; i < balance->count; i++)
        if (compare_rows(&balance->rows[distinct - 1], &balance->rows[i]) != 0)
            balance->rows[distinct++] = balance->rows[i];
    balance->count = distinct;
}

ws_status ws_balance_join(ws_store *store, ws_weights *balance, bool replace, json_t **outcome, ws_error *err)
{
    if (balance->count == 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "the balance's file holds no weights");
    sort_by_tag(balance);
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    json_auto_t *kept = json_array(), *unweighed = json_array(), *unused = json_array();
    bool *used = ws_region_alloc(&memory, (size_t)balance->count, sizeof *used);
    join joining = {balance, replace, used, 0, kept, unweighed};
    WS_TRY(used ? ws_store_weigh(store, weigh, &joining, err) : WS_FAIL_MEMORY(err));
    for (int i = 0; i < balance->count; i++)
        if (!used[i])
            json_array_append_new(unused, json_string(balance->rows[i].tag));
    *outcome = json_pack("{si sO sO sO}", "plants", joining.plants, "kept", kept, "unweighed", unweighed,
                         "unused", unused);
    return WS_OK;
}
