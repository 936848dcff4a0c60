/* Makes the cells of small and thin plants count for more. A seedling is one plant in the scores and under
 * the tools, as a large plant is, but has a hundredth of its cells. */
#ifndef WS_TRAIN_LOSSES_SMALL_PLANTS_H
#define WS_TRAIN_LOSSES_SMALL_PLANTS_H

/* Multiplies each cell of `areas` [WS_CLASS_COUNT, side, side] by 1 to `most`: the less of its own class of
 * plant lies within four cells of it, the more. The loss takes a cell's total as its weight. `scratch` has
 * room for (side + 1) * (side + 1) * 2 values. */
void ws_stress_small_plants(float *areas, int side, float most, float *scratch);

#endif
