#include "runtime/step.h"

ws_status ws_dnnl_choose(ws_step *step, ws_error *err)
{
    if (step->context->options.backend == WS_BACKEND_DNNL)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "this build has no oneDNN: use the native back end");
    return WS_OK;
}
