#include "support/check.h"

#include <math.h>
#include <stdlib.h>

#include "train/loop/orthogonal.h"

/* Row r of the Hadamard matrix, at unit length. */
static float basis(int r, int i, int size)
{
    return (__builtin_popcount((unsigned)(r & i)) % 2 ? -1.0F : 1.0F) / sqrtf((float)size);
}

/* The matrix has singular values from 1 down to 1/16, along known directions. */
static void check_shape(int rows, int columns)
{
    enum { SIDE = 8 };
    float *matrix = calloc((size_t)rows * columns, sizeof(float));
    void *scratch = malloc(ws_orthogonal_scratch_bytes(rows, columns));
    for (int i = 0; i < rows * columns; i++) {
        for (int k = 0; k < SIDE; k++)
            matrix[i] += basis(k, i / columns, rows) * basis(SIDE - 1 - k, i % columns, columns) *
                         powf(0.67F, (float)k);
    }
    ws_orthogonalise(ws_kernels_for(WS_ISA_C), matrix, rows, columns, scratch);
    for (int pair = 0; pair < SIDE * SIDE; pair++) {
        float along = 0;
        for (int i = 0; i < rows * columns; i++)
            along += matrix[i] * basis(pair / SIDE, i / columns, rows) *
                     basis(SIDE - 1 - pair % SIDE, i % columns, columns);
        assert_true(pair / SIDE == pair % SIDE ? along > 0.65F && along < 1.25F : fabsf(along) < 1e-3F);
    }
    free(matrix);
    free(scratch);
}

static void directions_stay_and_their_sizes_even_out(void **state)
{
    (void)state;
    check_shape(8, 8);
    check_shape(8, 32);
    check_shape(32, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(directions_stay_and_their_sizes_even_out)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
