/* write_resnet_unet SAFETENSORS ONNX: the network as training starts from it, for test_resnet.py. */
#include <stdio.h>

#include "graph/onnx.h"
#include "nets/nets.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    ws_net_options options = ws_net_defaults();
    options.arch = "resnet-unet";
    options.encoder = argv[1];
    ws_graph graph;
    ws_error err;
    const bool written =
        ws_net_build(&options, &graph, &err) == WS_OK && ws_onnx_write(&graph, argv[2], &err) == WS_OK;
    if (!written)
        fprintf(stderr, "%s\n", err.message);
    ws_graph_free(&graph);
    return !written;
}
