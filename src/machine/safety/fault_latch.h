/* The file that makes a fault outlast the program. It says "armed" before any tool may act, so a crash or a
 * power cut needs no write to be remembered. It is one sector, rewritten in place, which a full disk allows
 * and a power cut does not tear. */
#ifndef WS_MACHINE_SAFETY_FAULT_LATCH_H
#define WS_MACHINE_SAFETY_FAULT_LATCH_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum { WS_LATCH_BYTES = 512 };

typedef struct ws_latch {
    const char *path;
    int fd;
    char written[WS_LATCH_BYTES];
} ws_latch;

/* Sets `fault` to what the last run left, or to "". Fails only if another program holds the file, and the
 * caller closes `latch` then too. */
ws_status ws_latch_open(ws_latch *latch, const char *path, char *fault, size_t size, ws_error *err);
void ws_latch_close(ws_latch *latch);

/* `fault` may be "". Waits for the disk, unless the file says this already. */
ws_status ws_latch_write(ws_latch *latch, bool armed, const char *fault, ws_error *err);

#endif
