/* One list of convolutions drives the float, int8 and gradient tests. */
#ifndef WS_TESTS_CONV_CASES_H
#define WS_TESTS_CONV_CASES_H

#include "graph/graph.h"

typedef struct conv_case {
    ws_op op;
    int images, in, out, height, width;
    ws_window window;
} conv_case;

/* The kinds with kernels of their own at every width up to two AVX-512 vectors and more, then random ones. */
enum { CONV_CASES = 560 };
conv_case conv_case_at(int index);

#endif
