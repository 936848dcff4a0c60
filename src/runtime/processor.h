/* The choice between the CPU's back ends and the GPU's. */
#ifndef WS_RUNTIME_PROCESSOR_H
#define WS_RUNTIME_PROCESSOR_H

#include "runtime/program.h"

/* Fails if the GPU was asked for and cannot take the program. */
ws_status ws_goes_to_gpu(const ws_program *program, const ws_session_options *options, bool *goes,
                         ws_error *err);

#endif
