/* What a piece of ground holds. Areas are counts of the network's cells, so sums do not depend on their
 * order. */
#ifndef WS_GEO_GROUND_TALLY_H
#define WS_GEO_GROUND_TALLY_H

#include <stdint.h>

#include <weedsight/plant.h>

typedef enum ws_ground_kind {
    /* Cover as ws_ground_cover estimates it, in the order of ws_verdict. */
    WS_GROUND_UNSURE,
    WS_GROUND_CROP,
    WS_GROUND_WEED,
    WS_GROUND_SEEN,       /* all that has data */
    WS_GROUND_TARGET,     /* marked for treatment */
    WS_GROUND_DOUBTED,    /* of plants with the verdict unsure */
    WS_GROUND_UNFAMILIAR, /* in tiles that the model did not recognise */
    WS_GROUND_KINDS
} ws_ground_kind;

typedef struct ws_ground_tally {
    int64_t cells[WS_GROUND_KINDS];
    int32_t plants[WS_VERDICT_COUNT];  /* by verdict */
    int32_t counted[WS_VERDICT_COUNT]; /* by ws_count_as */
} ws_ground_tally;

/* Adds one cell, with a bit for each of its kinds. */
static inline void ws_tally_cell(ws_ground_tally *tally, unsigned kinds)
{
    for (; kinds; kinds &= kinds - 1)
        tally->cells[__builtin_ctz(kinds)]++;
}

static inline void ws_tally_join(ws_ground_tally *tally, const ws_ground_tally *more)
{
    for (int kind = 0; kind < WS_GROUND_KINDS; kind++)
        tally->cells[kind] += more->cells[kind];
    for (int verdict = 0; verdict < WS_VERDICT_COUNT; verdict++) {
        tally->plants[verdict] += more->plants[verdict];
        tally->counted[verdict] += more->counted[verdict];
    }
}

/* Of the ground that was seen, and NaN without any. */
static inline double ws_tally_percent(const ws_ground_tally *tally, ws_ground_kind kind)
{
    return 100 * (double)tally->cells[kind] / (double)tally->cells[WS_GROUND_SEEN];
}

#endif
