#include "base/stop.h"

#include <stdbool.h>
#include <stdlib.h>

#include "base/error.h"

struct ws_stop {
    atomic_bool requested;
};

ws_status ws_stop_create(ws_stop **stop, ws_error *err)
{
    *stop = calloc(1, sizeof **stop);
    return *stop ? WS_OK : WS_FAIL_MEMORY(err);
}

void ws_stop_free(ws_stop *stop)
{
    free(stop);
}

void ws_stop_request(ws_stop *stop)
{
    atomic_store(&stop->requested, true);
}

const atomic_bool *ws_stop_flag(const ws_stop *stop)
{
    return stop ? &stop->requested : NULL;
}
