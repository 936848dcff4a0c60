/* One function per architecture, from the image to the features that the head reads. */
#ifndef WS_NETS_ARCHITECTURES_H
#define WS_NETS_ARCHITECTURES_H

#include "nets/layers.h"
#include "nets/nets.h"

ws_features ws_net_field(ws_builder *net, const ws_net_options *options, ws_features image);
ws_features ws_net_mobile(ws_builder *net, const ws_net_options *options, ws_features image);
ws_features ws_net_resnet_unet(ws_builder *net, const ws_net_options *options, ws_features image);
ws_features ws_net_unet(ws_builder *net, const ws_net_options *options, ws_features image);

/* One level of a U-Net's decoder: enlarges x to the size of `skip`, and mixes the two. */
ws_features ws_unet_up(ws_builder *net, ws_features x, ws_features skip, int channels);

#endif
