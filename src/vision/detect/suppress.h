/* Non-maximum suppression: from the many boxes that a network offers to one for each plant. The boxes that
 * are kept go into a grid, so the time grows with their number and not with its square. */
#ifndef WS_VISION_DETECT_SUPPRESS_H
#define WS_VISION_DETECT_SUPPRESS_H

#include <weedsight/detect.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/num.h"

static inline float ws_box_area(ws_box box)
{
    return (box.right - box.left) * (box.bottom - box.top);
}

/* The area that both cover. */
static inline float ws_box_overlap(ws_box a, ws_box b)
{
    return ws_maxf(ws_minf(a.right, b.right) - ws_maxf(a.left, b.left), 0) *
           ws_maxf(ws_minf(a.bottom, b.bottom) - ws_maxf(a.top, b.top), 0);
}

/* A box has a say in a better one's place if it has this share of its score. */
#define WS_VOTING_SHARE 0.5F

typedef struct ws_candidate {
    ws_detection plant; /* its role is not needed */
    int second_species; /* the next best, if that has a score above 0 */
    float second_score;
} ws_candidate;

typedef struct ws_suppressor {
    ws_candidate *candidates; /* append to these, with finite values and scores from 0 to 1 */
    int count;
    ws_detection *plants; /* the result */

    struct ws_cluster *clusters;
    uint64_t *heap;
    int *grid; /* by cell: the last cluster whose centre is there */
    int columns, rows;
} ws_suppressor;

/* For up to `capacity` candidates, which lie mostly within `width` x `height`. It lives in `memory`. */
ws_status ws_suppressor_create(int capacity, int width, int height, ws_region *memory,
                               ws_suppressor *suppressor, ws_error *err);

typedef struct ws_suppression {
    float iou; /* boxes that overlap by more show one plant; above 0 */
    float min_score;
    /* Each species apart, and the best box as it is. Otherwise a plant has one box whatever its species,
     * which is the mean of those that vote, and it may be listed again as a runner-up. */
    bool plain;
} ws_suppression;

/* Uses the candidates up, and returns the number of plants, the best first. Allocates nothing. */
int ws_suppress(ws_suppressor *suppressor, const ws_suppression *how);

#endif
