#ifndef WS_BASE_ORDER_H
#define WS_BASE_ORDER_H

/* Sorts `values`, of which there is at least one, and gives the one nearest to `share` of the way up. */
double ws_quantile(double *values, int count, double share);

#endif
