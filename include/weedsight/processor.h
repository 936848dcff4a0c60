/* Whether float networks run on the CPU or on an NVIDIA card. int8 ones always run on the CPU. */
#ifndef WEEDSIGHT_PROCESSOR_H
#define WEEDSIGHT_PROCESSOR_H

#include <weedsight/status.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ws_processor {
    WS_PROCESSOR_AUTO, /* a card, if there is one, for training and for large networks; the default */
    WS_PROCESSOR_CPU,
    WS_PROCESSOR_CUDA
} ws_processor;

/* For the whole process, from now on. Asking for CUDA fails, with the reason, if no card can be used. */
ws_status ws_processor_choose(ws_processor processor, ws_error *err);

#ifdef __cplusplus
}
#endif

#endif
