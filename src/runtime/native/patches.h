/* Makes every tap of a sliding window a plain run of cells, so that one kernel serves all sizes, strides,
 * dilations and paddings.
 *
 * A band of input rows is copied to scratch once for each kernel column, shifted, strided and padded. Kernel
 * rows are then just offsets. A 1x1 window needs no copy. A transposed window at stride s is s * s ordinary
 * ones, called phases, whose outputs interleave. */
#ifndef WS_RUNTIME_NATIVE_PATCHES_H
#define WS_RUNTIME_NATIVE_PATCHES_H

#include "runtime/native/kinds.h"

/* Output position q of its phase reads input q * stride + shift. */
typedef struct ws_tap {
    int shift, phase;
    int band, row; /* of a kernel row: the copy that it reads, and where in it */
} ws_tap;

/* Input rows that are a stride apart. */
typedef struct ws_row_band {
    int shift, extra_rows;
} ws_row_band;

/* In bfloat16, a cell of the copies holds a pixel of two neighbouring channels, or of two neighbouring
 * images. */
typedef enum ws_pairing { WS_UNPAIRED, WS_PAIR_CHANNELS, WS_PAIR_IMAGES } ws_pairing;

typedef struct ws_patches {
    const ws_step *step;
    const ws_tensor_view *in;
    ws_pairing pairing;
    int planes;             /* of cells */
    bool pointwise, direct; /* the second: nothing is copied */
    int kernel[2], stride[2], phases[2];
    ws_tap *taps[2];
    ws_row_band *bands;
    int band_count;
    int width; /* of the output, per phase */
    uint32_t pad;
    ptrdiff_t pitch, pixel_pitch;
    size_t pixel_offset, bytes; /* in scratch */
} ws_patches;

bool ws_window_is_pointwise(const ws_window *window, const ws_tensor_view *in, const ws_tensor_view *out);

/* Whether a step of training, with these weights, multiplies in bfloat16. */
bool ws_window_uses_bf16(const ws_step *step, const ws_tensor_view *weights);

/* For input 0 and the window of `step`, and at most `rows` rows of `out` (per phase) at a time. */
ws_status ws_patches_plan(ws_patches *patches, ws_step *step, const ws_tensor_view *out, int rows,
                          uint32_t pad, ws_pairing pairing, ws_error *err);

/* From what ws_patches_load returns. */
int32_t ws_patches_offset(const ws_patches *patches, int plane, int ky, int kx);

/* Uses the first `bytes` of the part's scratch. */
const char *ws_patches_load(const ws_patches *patches, const ws_step_part *part);

#endif
