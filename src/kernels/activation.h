/* The activation functions other than Relu, as both the graph and the kernels name them. */
#ifndef WS_KERNELS_ACTIVATION_H
#define WS_KERNELS_ACTIVATION_H

typedef enum ws_activation {
    WS_SIGMOID,
    WS_SILU,       /* x * sigmoid(x) */
    WS_MISH,       /* x * tanh(log(1 + exp(x))) */
    WS_LEAKY_RELU, /* x, or alpha * x below 0 */
    WS_SOFTPLUS,   /* log(1 + exp(x)) */
    WS_TANH
} ws_activation;

typedef struct ws_activate {
    ws_activation function;
    float alpha;
} ws_activate;

#endif
