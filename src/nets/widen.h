/* Starting a network from a narrower one of the same architecture. */
#ifndef WS_NETS_WIDEN_H
#define WS_NETS_WIDEN_H

#include "graph/graph.h"

/* Gives the untrained `wide` the weights of `narrow` as its first channels, and so the same answers. The
 * other channels keep their random weights, and nothing reads them until training finds a use for them. Fails
 * unless the two have the same layers, none of them wider in `narrow` and none that joins channels. */
ws_status ws_net_widen(const ws_graph *narrow, ws_graph *wide, ws_error *err);

#endif
