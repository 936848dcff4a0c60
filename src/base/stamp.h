/* Hashes that tell whether something is as it was before. Each adds to an earlier `stamp`, or to 0. */
#ifndef WS_BASE_STAMP_H
#define WS_BASE_STAMP_H

#include <stddef.h>
#include <stdint.h>

uint64_t ws_stamp_number(uint64_t stamp, uint64_t number);
uint64_t ws_stamp_bytes(uint64_t stamp, const void *bytes, size_t size);
uint64_t ws_stamp_text(uint64_t stamp, const char *text);
/* By the size and the time of the last change, so the file is not read. It need not exist. */
uint64_t ws_stamp_file(uint64_t stamp, const char *path);

#endif
