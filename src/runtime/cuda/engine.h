/* Dense convolutions through cuDNN's graph interface. */
#ifndef WS_RUNTIME_CUDA_ENGINE_H
#define WS_RUNTIME_CUDA_ENGINE_H

#include "runtime/cuda/net.h"

typedef enum ws_conv_way { WS_TO_NARROW, WS_TO_WIDE, WS_TO_WEIGHTS } ws_conv_way;
typedef enum ws_conv_precision { WS_CONV_FP32, WS_CONV_TF32, WS_CONV_BF16 } ws_conv_precision;
enum { WS_WIDE, WS_WEIGHTS, WS_NARROW, WS_OPERANDS };

/* Has no gaps, so that two can be compared as bytes. */
typedef struct ws_conv_problem {
    int way, precision;
    int contest;              /* how many of cuDNN's suggestions are timed; with 1, none is */
    int dims[WS_OPERANDS][4]; /* channels second, though they lie last */
    int stride[2], dilation[2], pad[2];
} ws_conv_problem;

typedef struct ws_engine ws_engine;

/* Overwrites the result among `operands`, and grows the lane's workspace. Engines are shared, and last as
 * long as the process. NULL after a failure, which is left in the net. */
const ws_engine *ws_engine_for(ws_cuda_net *net, const ws_conv_problem *problem, void *operands[WS_OPERANDS],
                               int lane);
void ws_engine_enqueue(ws_cuda_net *net, const ws_engine *engine, void *operands[WS_OPERANDS], int lane);

#endif
