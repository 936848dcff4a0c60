/* Detection in miniature: a hand-made detector, and data sets of discs that a network learns in a few steps.
 */
#ifndef WS_TESTS_PLANT_SET_H
#define WS_TESTS_PLANT_SET_H

#include "graph/graph.h"
#include "support/scratch.h"

/* Calls each green cell of 8x8 pixels "leek", a crop, and each red one "dock", a weed. The box is the cell,
 * and the stem is 2 pixels right of its centre. The working size is 64, at 1 mm per pixel. */
void cell_detector_build(ws_graph *graph);
void cell_detector_write(const char *path);

/* Writes PART/images/N.png and PART/annotations.json. A picture of 96x64 has a green disc, `crop`, on the
 * left and a red one, "dock", on the right. Each has an outline, and a blue dot on its stem. */
void plant_part_write(const char *part, const char *crop, int count, int seed);

#endif
