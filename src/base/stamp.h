/* Hashes that tell whether something is as it was before. Each stamp adds to an earlier one, or to 0. */
#ifndef WS_BASE_STAMP_H
#define WS_BASE_STAMP_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

uint64_t ws_stamp_number(uint64_t stamp, uint64_t number);
uint64_t ws_stamp_bytes(uint64_t stamp, const void *bytes, size_t size);
uint64_t ws_stamp_text(uint64_t stamp, const char *text);
/* By the size and the time of the last change, so the file is not read. It need not exist. */
uint64_t ws_stamp_file(uint64_t stamp, const char *path);

/* The low 32 bits of a regular file's length, above the CRC-32 of its bytes. */
ws_status ws_file_checksum(const char *path, uint64_t *checksum, ws_error *err);

#endif
