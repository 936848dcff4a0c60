/* The detectors' architectures. vision/heads.h says what their outputs mean. */
#ifndef WS_NETS_DETECTORS_H
#define WS_NETS_DETECTORS_H

#include "nets/nets.h"
#include "vision/detect/heads.h"

typedef struct ws_detector_arch {
    const char *name;
    ws_head_kind head;
    ws_net_sizes sizes;
    /* How it is trained unless the user says otherwise. */
    double rate, mosaic_percent;
    bool int8;
} ws_detector_arch;

ws_status ws_detector_arch_named(const char *name, const ws_detector_arch **arch, ws_error *err);
const ws_detector_arch *ws_detector_arch_with(ws_head_kind head);

/* An untrained network from "image" [N, 3, H, W], for `options->classes` species, with its weights marked
 * trainable. One with WS_HEAD_CELLS has WS_OUT_COVER too. The caller frees the graph; on failure it is {0}.
 */
ws_status ws_detector_build(const ws_net_options *options, ws_graph *graph, ws_error *err);

/* Gives `graph` the weights of each layer that `source` has too, which is a float detector of the same
 * architecture and widths or, for the field network, one that segments. Species are matched by name. */
ws_status ws_detector_inherit(ws_graph *graph, const ws_model_info *info, ws_head_kind head,
                              const ws_graph *source, const ws_model_info *source_info, ws_error *err);

#endif
