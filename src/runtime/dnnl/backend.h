/* The oneDNN back end, for float convolutions and their gradients. */
#ifndef WS_RUNTIME_DNNL_BACKEND_H
#define WS_RUNTIME_DNNL_BACKEND_H

#include "runtime/step.h"

/* Takes a step from the native back end, where the session's options say that it should. */
ws_status ws_dnnl_choose(ws_step *step, ws_error *err);

#endif
