/* Telling whether a file has changed, or is a copy of another. */
#ifndef WS_DATA_FORMATS_CHECKSUM_H
#define WS_DATA_FORMATS_CHECKSUM_H

#include <stdint.h>

#include "base/error.h"

/* The low 32 bits of a regular file's length, above the CRC-32 of its bytes. */
ws_status ws_file_checksum(const char *path, uint64_t *checksum, ws_error *err);

#endif
