/* The operators: what each takes, and its attributes. They mean what ONNX opset 17 says, except as noted. */
#ifndef WS_GRAPH_OPS_H
#define WS_GRAPH_OPS_H

#include <stdbool.h>

#include "base/error.h"
#include "kernels/activation.h"

enum { WS_MAX_RANK = 4 };

typedef enum ws_dtype { WS_F32, WS_U8, WS_I8, WS_I32, WS_I64 } ws_dtype;

typedef enum ws_op {
    WS_OP_ACTIVATE,       /* x -> `activate.function` of each value */
    WS_OP_ADD,            /* a, b, with broadcasting */
    WS_OP_AVERAGE_POOL,   /* x (rank 4); never dilated */
    WS_OP_BATCH_NORM,     /* x (rank 4), scale, bias, mean, variance; the last four constant */
    WS_OP_CONCAT,         /* any number */
    WS_OP_CONV,           /* x (rank 4), weights [out, in / groups, h, w], optional bias */
    WS_OP_CONV_TRANSPOSE, /* x (rank 4), weights [in, out / groups, h, w], optional bias */
    WS_OP_DEQUANTIZE,     /* x, scale, optional zero point (both constant; per axis only if x is too) */
    WS_OP_DIV,            /* as ADD */
    WS_OP_IDENTITY,       /* x */
    WS_OP_MATMUL,         /* a, b (rank 2 or more), with broadcasting */
    WS_OP_MAX_POOL,       /* x (rank 4) */
    WS_OP_MUL,            /* as ADD */
    WS_OP_QUANTIZE,       /* x, scale, optional zero point (constant scalars) */
    WS_OP_RELU,           /* x */
    WS_OP_RESIZE,         /* x (rank 4); height and width only */
    WS_OP_SLICE,          /* x -> `slice.count` entries of axis 1 from `slice.first` */
    WS_OP_SOFTMAX,        /* x */
    WS_OP_SUB,            /* as ADD */

    /* A vision transformer, on tokens [N, C, T, 1]. Weights are constant, and there are no gradients. Files
     * hold these in our own domain, with the definitions of onnx_functions.txtpb. */
    WS_OP_TOKENS, /* patches, positions [1, C, h, w], class token [C] -> patches plus positions, then that */
    WS_OP_LAYER_NORM, /* x, scale, bias; over the channels */
    WS_OP_LINEAR,     /* x, weights [out, in, 1, 1], bias; both sizes are multiples of 8 */
    WS_OP_ATTENTION,  /* queries, keys and values as thirds of the channels, in heads of 64 */
    WS_OP_PATCHES,    /* x, patches (for their shape) -> x without its class token */

    /* Read but never written. These move x about; the other inputs are integers that inference knows. */
    WS_OP_EXPAND,        /* x, shape */
    WS_OP_GATHER,        /* x, one index */
    WS_OP_RESHAPE,       /* x, shape */
    WS_OP_SPLIT,         /* x, optional sizes -> one of the parts; along axis 1 it becomes a SLICE */
    WS_OP_SQUEEZE,       /* x, optional axes */
    WS_OP_STRIDED_SLICE, /* ONNX's Slice: x, starts, ends, optional axes and steps; may become a SLICE */
    WS_OP_TRANSPOSE,     /* x, optional order of the axes */
    WS_OP_UNSQUEEZE,     /* x, axes */
    /* And inference turns these into constants. */
    WS_OP_CAST,  /* x */
    WS_OP_FILL,  /* ONNX's ConstantOfShape: shape, optional value */
    WS_OP_RANGE, /* start, limit, step */
    WS_OP_SHAPE, /* x -> its dimensions from `axis` to before `end_axis` */

    /* Made by passes and never stored. */
    WS_OP_ACTIVATE_GRAD,     /* dy, x -> dx */
    WS_OP_AVERAGE_POOL_GRAD, /* dy, x (for its shape) -> dx */
    WS_OP_BATCH_NORM_TRAIN, /* as BATCH_NORM -> y, the batch's statistics [2, C]; updates mean and variance */
    WS_OP_BATCH_NORM_GRAD,  /* dy, x, statistics, scale, bias -> dx, dscale, dbias */
    WS_OP_BIAS_GRAD,        /* dy -> its sum per channel [C] */
    WS_OP_CONV_WEIGHT_GRAD, /* x, dy, weights (for their shape) -> dweights of that CONV */
    WS_OP_CONVERT,       /* x -> the same real values in the type and `quant` that the output already has */
    WS_OP_FAKE_QUANTIZE, /* x, scale [1 or dim 0] -> x rounded as `fake` says; the gradient passes through */
    WS_OP_MAX_POOL_GRAD, /* dy, x -> dx */
    WS_OP_RELU_GRAD,     /* dy, y -> dx */
    WS_OP_RESIZE_GRAD,   /* dy, x (for its shape) -> dx */
    WS_OP_COUNT
} ws_op;

static inline bool ws_op_convolves(ws_op op)
{
    return op == WS_OP_CONV || op == WS_OP_CONV_TRANSPOSE;
}

static inline bool ws_op_takes_tokens(ws_op op)
{
    return op >= WS_OP_TOKENS && op <= WS_OP_PATCHES;
}

/* The largest stride, padding or dilated kernel that inference accepts. */
enum { WS_MAX_WINDOW = 1024 };

typedef enum ws_auto_pad { WS_PAD_EXPLICIT, WS_PAD_SAME_UPPER, WS_PAD_SAME_LOWER } ws_auto_pad;

/* Convolutions and pooling. Pairs are {y, x}. Inference fills a convolution's `kernel` from its weights and,
 * unless `auto_pad` is explicit, the pads. */
typedef struct ws_window {
    int kernel[2], stride[2], dilation[2], pad_begin[2], pad_end[2];
    int output_pad[2]; /* CONV_TRANSPOSE */
    int groups;
    ws_auto_pad auto_pad;
    bool ceil_mode;     /* pooling */
    bool count_padding; /* AVERAGE_POOL: the padding counts as zeros; otherwise it does not count */
    bool global;        /* AVERAGE_POOL: one window over the whole image. Inference fills in all the rest. */
} ws_window;

/* The span of the dilated kernel along one axis. */
static inline int ws_window_span(const ws_window *window, int axis)
{
    return (window->kernel[axis] - 1) * window->dilation[axis] + 1;
}

typedef enum ws_coordinates {
    WS_HALF_PIXEL,
    WS_PYTORCH_HALF_PIXEL,
    WS_ALIGN_CORNERS,
    WS_ASYMMETRIC
} ws_coordinates;
typedef enum ws_rounding { WS_ROUND_HALF_DOWN, WS_ROUND_HALF_UP, WS_ROUND_DOWN, WS_ROUND_UP } ws_rounding;

typedef struct ws_resize {
    float scale[2]; /* used where size is 0 */
    int size[2];
    int leading[2]; /* the batch and channels that a file gave with `size`, or 0; the input must have them */
    bool linear;    /* otherwise nearest */
    ws_coordinates coordinates;
    ws_rounding rounding;
} ws_resize;

/* See walk.h. */
typedef struct ws_walk {
    int start, stride[WS_MAX_RANK];
} ws_walk;

typedef struct ws_attrs {
    union {
        ws_window window;
        ws_resize resize;
        ws_activate activate;
        ws_dtype type; /* CAST */
        bool gelu;     /* LINEAR: a GELU follows */
        struct {
            int axis;        /* inference makes a negative one positive */
            int end_axis;    /* SHAPE */
            int part, parts; /* SPLIT */
            bool spans_rest; /* SOFTMAX before opset 13 runs over every axis from `axis` on */
        };
        struct {
            float epsilon, momentum; /* the share of the running statistics that a step keeps */
        } norm;
        struct {
            int first, count;
        } slice;
        struct {
            int low, high; /* scale * clamp(round(x / scale), low, high) */
        } fake;
    };
    ws_walk walk; /* set by inference on the operators that move values about */
    bool relu;    /* set by passes on CONV, CONV_TRANSPOSE, ADD and the batch norms: a Relu follows */
} ws_attrs;

struct ws_graph;
struct ws_node;

typedef struct ws_op_info {
    const char *name; /* ONNX's, where it has the operator */
    int min_inputs, max_inputs, outputs;
    /* Checks inputs and attributes, and sets the outputs' types and shapes. */
    ws_status (*infer)(struct ws_graph *graph, struct ws_node *node, ws_error *err);
    /* Optional: fills in the output's values from the inputs'. */
    ws_status (*evaluate)(struct ws_graph *graph, const struct ws_node *node, ws_error *err);
} ws_op_info;

const ws_op_info *ws_op_describe(ws_op op);

#endif
