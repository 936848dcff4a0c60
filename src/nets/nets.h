/* The architectures, by name. */
#ifndef WS_NETS_NETS_H
#define WS_NETS_NETS_H

#include "base/progress.h"
#include "graph/graph.h"

typedef enum ws_block_kind {
    WS_BLOCK_CUSTOM, /* each channel's depthwise convolution once, and the stride first */
    WS_BLOCK_TRIVIAL /* a DenseNet block with separable convolutions put in */
} ws_block_kind;

typedef enum ws_width_rule {
    WS_WIDTHS_MOD8, /* the multiple of 8 nearest to alpha * channels, at least 8 */
    WS_WIDTHS_PLAIN /* alpha * channels, rounded down, at least 1 */
} ws_width_rule;

/* In the enums' order, ending with NULL. */
extern const char *const ws_block_names[];
extern const char *const ws_width_names[];

/* What an architecture asks of its input. */
typedef struct ws_net_sizes {
    int multiple; /* of the height and width */
    int working;  /* the shorter side that it was designed for */
} ws_net_sizes;

/* How an architecture is trained unless the user says otherwise. */
typedef struct ws_net_recipe {
    double alpha, rate;
    bool skips_borders;  /* cells that a border between classes runs through are left out of the loss */
    const char *credits; /* for the pretrained weights that a model will hold, or NULL */
} ws_net_recipe;

typedef struct ws_net_options {
    const char *arch;
    double alpha;        /* scales every layer's width */
    const char *encoder; /* a safetensors file, for an architecture that starts from trained weights */
    ws_block_kind block;
    ws_width_rule widths;
    int residuals; /* residual layers before the head */
    int classes;
    uint64_t seed;
    const ws_progress *progress; /* of a download; may be NULL */
} ws_net_options;

ws_net_options ws_net_defaults(void);
ws_status ws_net_sizes_of(const char *arch, ws_net_sizes *sizes, ws_error *err);
ws_status ws_net_recipe_of(const char *arch, ws_net_recipe *recipe, ws_error *err);

/* What the options make of a layer that has `channels` at alpha 1. */
int ws_net_width(const ws_net_options *options, int channels);

/* An untrained network from "image" [N, 3, H, W] to "probabilities" [N, classes, H / 4, W / 4], with its
 * weights marked trainable. ws_net_sizes_of says what H and W may be. The caller frees the graph; on failure
 * it is {0}. */
ws_status ws_net_build(const ws_net_options *options, ws_graph *graph, ws_error *err);

#endif
