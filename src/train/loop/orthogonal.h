/* Evens out the singular values of a matrix, so that an update moves a layer as far in its rare directions as
 * in its common ones. This is the step of the Muon optimiser. */
#ifndef WS_TRAIN_LOOP_ORTHOGONAL_H
#define WS_TRAIN_LOOP_ORTHOGONAL_H

#include "kernels/kernels.h"

size_t ws_orthogonal_scratch_bytes(int rows, int columns);

/* In place; the singular values end near 1, but for those below a hundredth of the matrix's norm. */
void ws_orthogonalise(const ws_kernels *kernels, float *matrix, int rows, int columns, void *scratch);

#endif
