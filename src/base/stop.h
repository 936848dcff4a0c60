/* What is behind the public ws_stop. */
#ifndef WS_BASE_STOP_H
#define WS_BASE_STOP_H

#include <stdatomic.h>

#include <weedsight/stop.h>

/* For a ws_progress. NULL if `stop` is. */
const atomic_bool *ws_stop_flag(const ws_stop *stop);

#endif
