#include "runtime/native/kinds.h"

ws_status ws_native_choose(ws_step *step, ws_error *err)
{
    static const struct {
        const ws_step_methods *kind;
        void (*choose)(ws_step *step);
    } table[WS_OP_COUNT] = {
        [WS_OP_ACTIVATE] = {.kind = &ws_step_activate},
        [WS_OP_ACTIVATE_GRAD] = {.kind = &ws_step_activate_grad},
        [WS_OP_ADD] = {.choose = ws_choose_arithmetic},
        [WS_OP_ATTENTION] = {.kind = &ws_step_attention},
        [WS_OP_AVERAGE_POOL] = {.kind = &ws_step_average_pool},
        [WS_OP_AVERAGE_POOL_GRAD] = {.kind = &ws_step_average_pool_grad},
        [WS_OP_BATCH_NORM] = {.kind = &ws_step_batch_norm},
        [WS_OP_BATCH_NORM_GRAD] = {.kind = &ws_step_batch_norm_grad},
        [WS_OP_BATCH_NORM_TRAIN] = {.kind = &ws_step_batch_norm_train},
        [WS_OP_BIAS_GRAD] = {.kind = &ws_step_bias_grad},
        [WS_OP_CONCAT] = {.choose = ws_choose_copy},
        [WS_OP_CONV] = {.choose = ws_choose_conv},
        [WS_OP_CONVERT] = {.choose = ws_choose_convert},
        [WS_OP_CONV_TRANSPOSE] = {.choose = ws_choose_conv},
        [WS_OP_CONV_WEIGHT_GRAD] = {.choose = ws_choose_conv_weight_grad},
        [WS_OP_DIV] = {.choose = ws_choose_arithmetic},
        [WS_OP_EXPAND] = {.kind = &ws_step_move},
        [WS_OP_FAKE_QUANTIZE] = {.choose = ws_choose_fake_quantize},
        [WS_OP_GATHER] = {.kind = &ws_step_move},
        [WS_OP_IDENTITY] = {.choose = ws_choose_copy},
        [WS_OP_LAYER_NORM] = {.kind = &ws_step_layer_norm},
        [WS_OP_LINEAR] = {.choose = ws_choose_linear},
        [WS_OP_MATMUL] = {.kind = &ws_step_matmul},
        [WS_OP_MAX_POOL] = {.kind = &ws_step_max_pool},
        [WS_OP_MAX_POOL_GRAD] = {.kind = &ws_step_max_pool_grad},
        [WS_OP_MUL] = {.choose = ws_choose_arithmetic},
        [WS_OP_PATCHES] = {.kind = &ws_step_patches},
        [WS_OP_RELU] = {.kind = &ws_step_relu},
        [WS_OP_RELU_GRAD] = {.kind = &ws_step_relu_grad},
        [WS_OP_RESHAPE] = {.kind = &ws_step_move},
        [WS_OP_RESIZE] = {.choose = ws_choose_resize},
        [WS_OP_RESIZE_GRAD] = {.choose = ws_choose_resize},
        [WS_OP_SLICE] = {.choose = ws_choose_copy},
        [WS_OP_SOFTMAX] = {.choose = ws_choose_softmax},
        [WS_OP_SPLIT] = {.kind = &ws_step_move},
        [WS_OP_SQUEEZE] = {.kind = &ws_step_move},
        [WS_OP_STRIDED_SLICE] = {.kind = &ws_step_move},
        [WS_OP_SUB] = {.choose = ws_choose_arithmetic},
        [WS_OP_TOKENS] = {.kind = &ws_step_tokens},
        [WS_OP_TRANSPOSE] = {.kind = &ws_step_move},
        [WS_OP_UNSQUEEZE] = {.kind = &ws_step_move},
    };
    const ws_op op = step->node->op;
    const char *name = ws_op_describe(op)->name;
    if ((ws_op_convolves(op) || op == WS_OP_MAX_POOL) && step->in[0]->constant)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s of a constant image is not supported", name);
    if (op == WS_OP_BIAS_GRAD) {
        step->images = step->in[0]->images;
        step->planes = step->in[0]->planes;
    }
    if (ws_choose_depthwise(step))
        return WS_OK;
    step->kind = table[op].kind;
    if (table[op].choose)
        table[op].choose(step);
    return step->kind
               ? WS_OK
               : WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s cannot be trained: start from a float model", name);
}
