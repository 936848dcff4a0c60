/* Networks that weigh: a backbone reads colour, and a stream of densely connected network-in-network (NiN)
 * units reads depth and joins it after every stage. */
#ifndef WS_NETS_TWO_STREAM_H
#define WS_NETS_TWO_STREAM_H

#include "nets/layers.h"
#include "nets/nets.h"

typedef enum ws_backbone {
    WS_BACKBONE_LIGHT,
    WS_BACKBONE_DENSENET201,
    WS_BACKBONE_RESNET101,
    WS_BACKBONE_VGG19,
    WS_BACKBONE_ALEXNET,
    WS_BACKBONE_XCEPTION
} ws_backbone;

/* In the enum's order, ending with NULL. */
extern const char *const ws_backbone_names[];

typedef struct ws_two_stream_options {
    ws_backbone backbone;
    double alpha; /* scales every layer's width */
    bool depth;
    uint64_t seed;
    int heads; /* one for each species, or 1 for all */
} ws_two_stream_options;

/* An untrained network from "crop", with the planes of vision/weigh_crop.h, to "mass" [N, heads, rows,
 * columns]. Sides are multiples of ws_backbone_multiple. The caller frees the graph; on failure it is {0}. */
ws_status ws_two_stream_build(const ws_two_stream_options *options, ws_graph *graph, ws_error *err);
int ws_backbone_multiple(ws_backbone backbone);
/* The top learning rate that suits it. */
double ws_backbone_rate(ws_backbone backbone);

/* The names of the tensors in a dense NiN block start with this and the block's number. */
#define WS_NIN_SCOPE "nin"

/* What the backbones in backbones.c build with. */
typedef struct ws_streams {
    ws_builder *net;
    ws_net_options widths;
    bool has_depth;
    ws_features depth; /* the depth stream's latest features */
    int stride, stage; /* that they are at */
    int units, growth; /* of a block; the growth is at alpha 1 */
    char scope[24];
} ws_streams;

/* Ends a stage whose cells are `stride` pixels apart: brings the depth stream there, and joins it to `x`. */
ws_features ws_streams_fuse(ws_streams *streams, ws_features x, int stride);

ws_features ws_backbone_light(ws_streams *streams, ws_features colour);
ws_features ws_backbone_densenet201(ws_streams *streams, ws_features colour);
ws_features ws_backbone_resnet101(ws_streams *streams, ws_features colour);
ws_features ws_backbone_vgg19(ws_streams *streams, ws_features colour);
ws_features ws_backbone_alexnet(ws_streams *streams, ws_features colour);
ws_features ws_backbone_xception(ws_streams *streams, ws_features colour);

#endif
