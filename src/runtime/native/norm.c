/* Batch norm: with stored statistics, in training, and backward. A channel is done whole, for the entire
 * batch, so its second pass finds it in cache. */
#include "runtime/native/kinds.h"

static ws_affine affine_of(const ws_step *step, float scale, float bias, float mean, float inverse_deviation)
{
    const float factor = scale * inverse_deviation;
    return (ws_affine){factor, bias - mean * factor, ws_step_epilogue(step).floor};
}

static float parameter(const ws_step *step, int input, int channel)
{
    return ws_view_floats(step->in[input])[channel];
}

static void run_stored(const ws_step *step, const ws_step_part *part)
{
    for (int c = part->first_plane; c < part->end_plane; c++) {
        const float inverse = 1 / sqrtf(parameter(step, 4, c) + step->node->attrs.norm.epsilon);
        const ws_affine map =
            affine_of(step, parameter(step, 1, c), parameter(step, 2, c), parameter(step, 3, c), inverse);
        step->context->kernels->affine(&map, ws_part_row(step->in[0], part, c),
                                       ws_part_row(step->out[0], part, c), ws_part_cells(step->in[0], part));
    }
}

static void blend(float *running, double value, float momentum)
{
    *running = *running * momentum + (float)value * (1 - momentum);
}

/* The statistics are each channel's mean, and then 1 / its deviation. */
static void run_training(const ws_step *step, const ws_step_part *part)
{
    const ws_kernels *k = step->context->kernels;
    const ws_tensor_view *x = step->in[0];
    const int cells = x->height * x->width;
    const double count = (double)cells * x->images;
    for (int c = part->first_plane; c < part->end_plane; c++) {
        /* Sums about a typical value keep the variance exact in floats. */
        const float centre = ((const float *)ws_view_row(x, 0, c, x->height / 2))[x->width / 2];
        double sums[2] = {0};
        for (int image = 0; image < x->images; image++)
            k->moments(ws_view_row(x, image, c, 0), cells, centre, sums);
        const double offset = sums[0] / count;
        const double variance = fmax(sums[1] / count - offset * offset, 0);
        const float mean = (float)(centre + offset);
        const float inverse = (float)(1 / sqrt(variance + step->node->attrs.norm.epsilon));
        ws_view_floats(step->out[1])[c] = mean;
        ws_view_floats(step->out[1])[x->planes + c] = inverse;
        blend(ws_view_floats(step->in[3]) + c, mean, step->node->attrs.norm.momentum);
        blend(ws_view_floats(step->in[4]) + c, variance * count / fmax(count - 1, 1),
              step->node->attrs.norm.momentum);
        const ws_affine map = affine_of(step, parameter(step, 1, c), parameter(step, 2, c), mean, inverse);
        for (int image = 0; image < x->images; image++)
            k->affine(&map, ws_view_row(x, image, c, 0), ws_view_row(step->out[0], image, c, 0), cells);
    }
}

static void run_grad(const ws_step *step, const ws_step_part *part)
{
    const ws_kernels *k = step->context->kernels;
    const ws_tensor_view *dy = step->in[0];
    const ws_tensor_view *x = step->in[1];
    const int cells = x->height * x->width;
    const double count = (double)cells * x->images;
    for (int c = part->first_plane; c < part->end_plane; c++) {
        const float mean = parameter(step, 2, c);
        const float inverse = parameter(step, 2, x->planes + c);
        const ws_affine map = affine_of(step, parameter(step, 3, c), parameter(step, 4, c), mean, inverse);
        double sums[2] = {0};
        for (int image = 0; image < x->images; image++)
            k->norm_grad_sums(&map, ws_view_row(dy, image, c, 0), ws_view_row(x, image, c, 0), cells, mean,
                              sums);
        ws_view_floats(step->out[1])[c] = (float)(sums[1] * inverse);
        ws_view_floats(step->out[2])[c] = (float)sums[0];
        const double slope = -map.scale * sums[1] * inverse * inverse / count;
        const double shift = -map.scale * sums[0] / count - slope * mean;
        for (int image = 0; image < x->images; image++)
            k->norm_grad(&map, ws_view_row(dy, image, c, 0), ws_view_row(x, image, c, 0),
                         ws_view_row(step->out[0], image, c, 0), cells, (float)slope, (float)shift);
    }
}

static void run_bias_grad(const ws_step *step, const ws_step_part *part)
{
    const ws_tensor_view *dy = step->in[0];
    for (int c = part->first_plane; c < part->end_plane; c++) {
        double sums[2] = {0};
        for (int image = 0; image < dy->images; image++)
            step->context->kernels->moments(ws_view_row(dy, image, c, 0), dy->height * dy->width, 0, sums);
        ws_view_floats(step->out[0])[c] = (float)sums[0];
    }
}

const ws_step_methods ws_step_batch_norm = {.traits = WS_BY_ROWS | WS_BY_PLANES | WS_POINTWISE,
                                            .run = run_stored};
const ws_step_methods ws_step_batch_norm_train = {.traits = WS_BY_PLANES | WS_WHOLE_BATCH,
                                                  .run = run_training};
const ws_step_methods ws_step_batch_norm_grad = {.traits = WS_BY_PLANES | WS_WHOLE_BATCH, .run = run_grad};
const ws_step_methods ws_step_bias_grad = {.traits = WS_BY_PLANES | WS_WHOLE_BATCH, .run = run_bias_grad};
