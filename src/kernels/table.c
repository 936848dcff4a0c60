#include "kernels/vec.h"

#define ENTRY(name, parameters) .name = WS_KERNEL(name),

const ws_kernels WS_KERNEL(kernels) = {.byte_shift = BYTE_SHIFT,
                                       .has_dot = HAS_DOT,
                                       .lanes = LANES,

                                       WS_KERNELS(ENTRY)};
