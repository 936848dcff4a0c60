/* Ending a long call from another thread. */
#ifndef WEEDSIGHT_STOP_H
#define WEEDSIGHT_STOP_H

#include <weedsight/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It must outlive the calls that were given it. */
typedef struct ws_stop ws_stop;

ws_status ws_stop_create(ws_stop **stop, ws_error *err);
void ws_stop_free(ws_stop *stop);

/* Those calls then soon end with WS_ERR_INTERRUPTED. Safe on any thread, and in a signal handler. */
void ws_stop_request(ws_stop *stop);

#ifdef __cplusplus
}
#endif

#endif
