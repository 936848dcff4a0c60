/* The native back end's steps. Each function picks the kind for one family of operators. */
#ifndef WS_RUNTIME_NATIVE_KINDS_H
#define WS_RUNTIME_NATIVE_KINDS_H

#include "base/num.h"
#include "runtime/step.h"

/* False unless the node is a convolution, or its weight gradient, that the 3x3 depthwise kernels can do. */
bool ws_choose_depthwise(ws_step *step);
/* False unless the convolution is one for which that is faster. */
bool ws_choose_winograd(ws_step *step);
void ws_choose_conv(ws_step *step);
void ws_choose_conv_weight_grad(ws_step *step);
void ws_choose_arithmetic(ws_step *step);
void ws_choose_convert(ws_step *step);
void ws_choose_copy(ws_step *step);
void ws_choose_fake_quantize(ws_step *step);
void ws_choose_linear(ws_step *step);
void ws_choose_resize(ws_step *step);
void ws_choose_softmax(ws_step *step);

extern const ws_step_methods ws_step_activate, ws_step_activate_grad, ws_step_average_pool,
    ws_step_average_pool_grad, ws_step_batch_norm, ws_step_batch_norm_train, ws_step_batch_norm_grad,
    ws_step_bias_grad, ws_step_matmul, ws_step_move, ws_step_max_pool, ws_step_max_pool_grad, ws_step_relu,
    ws_step_relu_grad;
extern const ws_step_methods ws_step_attention, ws_step_layer_norm, ws_step_patches, ws_step_tokens;

/* Rows of the pixel source into planes like those of `view`: one of bytes or three of floats, `pitch` apart.
 * `spare` needs ws_pixel_spare_bytes. */
void ws_fetch_pixels(const ws_context *context, const ws_tensor_view *view, int first_row, int end_row,
                     char *out, ptrdiff_t pitch, char *spare, int worker);

static inline size_t ws_pixel_spare_bytes(const ws_tensor_view *view)
{
    return ws_plane_pitch((size_t)view->width) + 64;
}

/* The cell that stands for a real 0. */
static inline uint32_t ws_zero_cell(const ws_step *step, const ws_tensor_view *view)
{
    return view->bytes ? (uint8_t)(view->quant.zero - step->context->kernels->byte_shift) * 0x01010101U : 0;
}

static inline void *ws_part_row(const ws_tensor_view *view, const ws_step_part *part, int plane)
{
    return ws_part_row_at(view, part, plane, part->first_row);
}

/* An axis of length 1 repeats. */
static inline const float *ws_broadcast_row(const ws_tensor_view *view, int image, int plane, int y)
{
    return ws_view_row(view, image % view->images, plane % view->planes, y % view->height);
}

static inline int ws_part_cells(const ws_tensor_view *view, const ws_step_part *part)
{
    return (part->end_row - part->first_row) * view->width;
}

/* What one output channel of a convolution on bytes does with its sum of weight * (input - zero point). */
typedef struct ws_rescale {
    int32_t bias;
    float scale;
} ws_rescale;

static inline ws_rescale ws_rescale_of(const ws_step *step, int channel)
{
    const float unit = step->in[0]->quant.scale * ws_view_floats(step->in[3])[channel];
    return (ws_rescale){(int32_t)lrint((double)ws_view_floats(step->in[2])[channel] / unit),
                        step->out[0]->bytes ? unit / step->out[0]->quant.scale : unit};
}

#endif
