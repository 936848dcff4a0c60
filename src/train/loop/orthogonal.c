#include "train/loop/orthogonal.h"

#include <math.h>
#include <string.h>

#include "base/num.h"
#include "train/loop/update.h"

typedef struct workspace {
    const ws_kernels *kernels;
    int32_t *offsets; /* for the rows of two matrices */
} workspace;

/* product [m, n] = a [m, k] times the transpose of b [n, k] */
static void multiply(const workspace *w, const float *a, const float *b, int m, int n, int k, float *product)
{
    for (int i = 0; i < ws_max(m, n); i++)
        w->offsets[i] = i * k * WS_CELL;
    memset(product, 0, (size_t)m * n * sizeof *product);
    w->kernels->correlate(
        &(ws_correlation){
            .in_offsets = w->offsets, .out_offsets = w->offsets, .input_count = n, .output_count = m},
        (const char *)b, (const char *)a, k, product);
}

static void transpose(const float *in, int rows, int columns, float *out)
{
    for (ptrdiff_t c = 0; c < columns; c++) {
        for (ptrdiff_t r = 0; r < rows; r++)
            out[c * rows + r] = in[r * columns + c];
    }
}

size_t ws_orthogonal_scratch_bytes(int rows, int columns)
{
    const size_t side = (size_t)ws_min(rows, columns);
    return ((size_t)rows * columns + 2 * side * side + (size_t)ws_max(rows, columns)) * sizeof(float);
}

void ws_orthogonalise(const ws_kernels *kernels, float *matrix, int rows, int columns, void *scratch)
{
    const int side = ws_min(rows, columns);
    const int length = ws_max(rows, columns);
    const int count = rows * columns;
    float *other = scratch;
    float *gram = other + count;
    float *factor = gram + (ptrdiff_t)side * side;
    const workspace w = {kernels, (int32_t *)(factor + (ptrdiff_t)side * side)};
    float *wide = rows <= columns ? matrix : other;
    float *tall = rows <= columns ? other : matrix;
    double squares[2] = {0};
    kernels->moments(matrix, count, 0, squares);
    kernels->affine(&(ws_affine){ws_evening_scale(squares[1]), 0, -INFINITY}, matrix, matrix, count);
    for (int round = 0; round < WS_EVENING_ROUNDS; round++) {
        transpose(matrix, rows, columns, other);
        multiply(&w, wide, wide, side, side, length, gram);
        multiply(&w, gram, gram, side, side, side, factor);
        for (int row = 0; row < side; row++)
            for (int i = row * side; i < (row + 1) * side; i++)
                factor[i] = ws_evening_factor((float)(i == row * side + row), gram[i], factor[i]);
        /* Either way the result replaces `matrix`, so it is read from a copy. */
        if (rows <= columns) {
            multiply(&w, factor, tall, side, length, side, matrix);
        } else {
            memcpy(other, matrix, (size_t)count * sizeof *other);
            multiply(&w, other, factor, length, side, side, matrix);
        }
    }
}
