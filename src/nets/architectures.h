/* One function per architecture, from the image to the features that the head reads. */
#ifndef WS_NETS_ARCHITECTURES_H
#define WS_NETS_ARCHITECTURES_H

#include "nets/layers.h"
#include "nets/nets.h"

ws_features ws_net_dinov2(ws_builder *net, const ws_net_options *options, ws_features image);
ws_features ws_net_field(ws_builder *net, const ws_net_options *options, ws_features image);
ws_features ws_net_mobile(ws_builder *net, const ws_net_options *options, ws_features image);
ws_features ws_net_resnet_unet(ws_builder *net, const ws_net_options *options, ws_features image);
ws_features ws_net_unet(ws_builder *net, const ws_net_options *options, ws_features image);

/* The field network, with its decoder ending at cells of `stride` pixels: 4, 8 or 16. */
ws_features ws_net_field_trunk(ws_builder *net, const ws_net_options *options, ws_features image, int stride);
/* The alpha that would give a field network this graph's widest layer. */
double ws_net_field_alpha(const ws_graph *graph);
/* Adds its three outputs to the graph. */
void ws_net_yolov4(ws_builder *net, const ws_net_options *options, ws_features image);

/* Of red, green and blue: what pretrained encoders take off their input, and then divide it by. */
extern const float ws_imagenet_mean[3], ws_imagenet_deviation[3];

/* A detector starts by expecting a plant at one place in a hundred. */
#define WS_RARE_LOGIT (-4.6F)

/* Around building any network that takes an image. Ending frees the graph on failure. */
ws_status ws_net_begin(const ws_net_options *options, ws_graph *graph, ws_builder *net, ws_features *image,
                       ws_error *err);
ws_status ws_net_end(ws_builder *net);

/* One level of a U-Net's decoder: enlarges x to the size of `skip`, and mixes the two. */
ws_features ws_unet_up(ws_builder *net, ws_features x, ws_features skip, int channels);

#endif
