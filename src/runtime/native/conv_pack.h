/* Turns a convolution's weights into the GEMM's lists of terms. */
#ifndef WS_RUNTIME_NATIVE_CONV_PACK_H
#define WS_RUNTIME_NATIVE_CONV_PACK_H

#include "runtime/native/patches.h"

typedef struct ws_packed_conv {
    ws_gemm gemm;
    ws_tile *tiles; /* phase by phase */
    int tiles_per_phase;
    ws_term *terms;
    size_t term_count;
    /* Only where the weights can change: for each term, their places in the tensor, or WS_NONE for 0. */
    int32_t (*sources)[4];
} ws_packed_conv;

/* The output's planes go `out_pitch` apart, phase after phase. */
ws_status ws_conv_pack(ws_packed_conv *packed, const ws_patches *patches, ptrdiff_t out_pitch, ws_error *err);

/* Reads float biases afresh, and weights that can change. */
void ws_conv_load_weights(const ws_packed_conv *packed, const ws_step *step);

#endif
