/* Arithmetic, the activations, Softmax and fake quantisation. */
#include "runtime/native/kinds.h"

enum { ANY_SPLIT = WS_BY_ROWS | WS_BY_PLANES | WS_POINTWISE };

static void run_add(const ws_step *step, const ws_step_part *part)
{
    const float floor = ws_step_epilogue(step).floor;
    for (int p = part->first_plane; p < part->end_plane; p++)
        step->context->kernels->add(ws_part_row(step->in[0], part, p), ws_part_row(step->in[1], part, p),
                                    ws_part_row(step->out[0], part, p), ws_part_cells(step->out[0], part),
                                    floor);
}

static void run_arithmetic(const ws_step *step, const ws_step_part *part)
{
    const ws_tensor_view *a = step->in[0], *b = step->in[1], *out = step->out[0];
    const ws_op op = step->node->op;
    const ws_arithmetic how = {op == WS_OP_ADD   ? '+'
                               : op == WS_OP_SUB ? '-'
                               : op == WS_OP_MUL ? '*'
                                                 : '/',
                               {a->width == 1, b->width == 1},
                               ws_step_epilogue(step).floor};
    for (int p = 0; p < out->planes; p++)
        for (int y = part->first_row; y < part->end_row; y++)
            step->context->kernels->arithmetic(&how, ws_broadcast_row(a, part->image, p, y),
                                               ws_broadcast_row(b, part->image, p, y),
                                               ws_part_row_at(out, part, p, y), out->width);
}

static bool same_extent(const ws_tensor_view *a, const ws_tensor_view *b)
{
    return a->images == b->images && a->channels == b->channels && a->height == b->height &&
           a->width == b->width;
}

void ws_choose_arithmetic(ws_step *step)
{
    static const ws_step_methods plain = {.traits = ANY_SPLIT, .run = run_add};
    static const ws_step_methods general = {.traits = WS_BY_ROWS, .run = run_arithmetic};
    if (step->out[0]->bytes)
        ws_choose_convert(step);
    else
        step->kind = step->node->op == WS_OP_ADD && same_extent(step->in[0], step->in[1]) ? &plain : &general;
}

static void run_relu(const ws_step *step, const ws_step_part *part)
{
    const ws_affine map = {.scale = 1};
    for (int p = part->first_plane; p < part->end_plane; p++)
        step->context->kernels->affine(&map, ws_part_row(step->in[0], part, p),
                                       ws_part_row(step->out[0], part, p), ws_part_cells(step->out[0], part));
}

static void run_relu_grad(const ws_step *step, const ws_step_part *part)
{
    for (int p = part->first_plane; p < part->end_plane; p++)
        step->context->kernels->relu_grad(
            ws_part_row(step->in[0], part, p), ws_part_row(step->in[1], part, p),
            ws_part_row(step->out[0], part, p), ws_part_cells(step->out[0], part));
}

static void run_activate(const ws_step *step, const ws_step_part *part)
{
    for (int p = part->first_plane; p < part->end_plane; p++)
        step->context->kernels->activate(&step->node->attrs.activate, ws_part_row(step->in[0], part, p),
                                         ws_part_row(step->out[0], part, p),
                                         ws_part_cells(step->out[0], part));
}

static void run_activate_grad(const ws_step *step, const ws_step_part *part)
{
    for (int p = part->first_plane; p < part->end_plane; p++)
        step->context->kernels->activate_grad(
            &step->node->attrs.activate, ws_part_row(step->in[0], part, p), ws_part_row(step->in[1], part, p),
            ws_part_row(step->out[0], part, p), ws_part_cells(step->out[0], part));
}

const ws_step_methods ws_step_activate = {.traits = ANY_SPLIT, .run = run_activate};
const ws_step_methods ws_step_activate_grad = {.traits = ANY_SPLIT, .run = run_activate_grad};
const ws_step_methods ws_step_relu = {.traits = ANY_SPLIT, .run = run_relu};
const ws_step_methods ws_step_relu_grad = {.traits = ANY_SPLIT, .run = run_relu_grad};

static void run_channel_softmax(const ws_step *step, const ws_step_part *part)
{
    const ws_tensor_view *in = step->in[0];
    const ws_tensor_view *out = step->out[0];
    step->context->kernels->softmax(ws_part_row(in, part, 0), in->pitch, ws_part_row(out, part, 0),
                                    out->pitch, in->planes, ws_part_cells(in, part));
}

static int softmax_axis(const ws_step *step)
{
    return step->node->attrs.axis + 4 - step->in[0]->rank;
}

static void run_other_softmax(const ws_step *step, const ws_step_part *part)
{
    (void)part;
    const ws_tensor_view *in = step->in[0];
    const ws_tensor_view *out = step->out[0];
    const int axis = softmax_axis(step);
    const int length = axis == 0 ? in->images : in->height;
    const int beside = axis == 0 ? in->height * in->width : in->width;
    const ptrdiff_t pitch = (ptrdiff_t)beside * WS_CELL;
    for (int plane = 0; plane < (axis == 0 ? 1 : in->images) * in->planes; plane++) {
        const int image = plane / in->planes;
        step->context->kernels->softmax(ws_view_row(in, image, plane % in->planes, 0),
                                        axis == 0 ? in->image_stride : pitch,
                                        ws_view_row(out, image, plane % in->planes, 0),
                                        axis == 0 ? out->image_stride : pitch, length, beside);
    }
}

static void run_row_softmax(const ws_step *step, const ws_step_part *part)
{
    for (int p = part->first_plane; p < part->end_plane; p++)
        for (int y = part->first_row; y < part->end_row; y++)
            step->context->kernels->softmax_run(ws_part_row_at(step->in[0], part, p, y),
                                                ws_part_row_at(step->out[0], part, p, y), step->in[0]->width);
}

void ws_choose_softmax(ws_step *step)
{
    static const ws_step_methods channels = {.traits = WS_BY_ROWS | WS_POINTWISE, .run = run_channel_softmax};
    static const ws_step_methods rows = {.traits = ANY_SPLIT, .run = run_row_softmax};
    static const ws_step_methods other = {.run = run_other_softmax};
    step->kind = softmax_axis(step) == 1 ? &channels : softmax_axis(step) == 3 ? &rows : &other;
}

static void run_fake_activations(const ws_step *step, const ws_step_part *part)
{
    const ws_attrs *attrs = &step->node->attrs;
    for (int p = part->first_plane; p < part->end_plane; p++)
        step->context->kernels->fake_quantize(ws_part_row(step->in[0], part, p),
                                              ws_part_row(step->out[0], part, p),
                                              ws_part_cells(step->out[0], part), *ws_view_floats(step->in[1]),
                                              attrs->fake.low, attrs->fake.high);
}

static void run_fake_weights(const ws_step *step, const ws_step_part *part)
{
    (void)part;
    const ws_tensor_view *in = step->in[0];
    const ws_attrs *attrs = &step->node->attrs;
    const int scales = step->in[1]->width;
    const int count = in->images * in->planes * in->height * in->width / scales;
    for (ptrdiff_t i = 0; i < scales; i++)
        step->context->kernels->fake_quantize(
            ws_view_floats(in) + i * count, ws_view_floats(step->out[0]) + i * count, count,
            ws_view_floats(step->in[1])[i], attrs->fake.low, attrs->fake.high);
}

void ws_choose_fake_quantize(ws_step *step)
{
    static const ws_step_methods activations = {.traits = ANY_SPLIT, .run = run_fake_activations};
    static const ws_step_methods weights = {.run = run_fake_weights};
    step->kind = step->in[0]->constant ? &weights : &activations;
}
