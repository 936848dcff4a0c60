/* Quick compression in zlib's format, for PNG and TIFF. */
#ifndef WS_IMAGE_ZLIB_PACK_H
#define WS_IMAGE_ZLIB_PACK_H

#include <isa-l/igzip_lib.h>
#include <stddef.h>
#include <stdint.h>

/* Enough to store `size` bytes as they are, so packing cannot fail. */
static inline size_t ws_zlib_room(size_t size)
{
    return size + size / 1024 + 1024;
}

/* Returns the number of bytes at `packed`, which has that room. */
static inline size_t ws_zlib_pack(uint8_t *bytes, size_t size, uint8_t *packed)
{
    struct isal_zstream stream;
    isal_deflate_stateless_init(&stream);
    stream.level = 1;
    stream.gzip_flag = IGZIP_ZLIB;
    stream.next_in = bytes;
    stream.avail_in = (uint32_t)size;
    stream.next_out = packed;
    stream.avail_out = (uint32_t)ws_zlib_room(size);
    isal_deflate_stateless(&stream);
    return stream.total_out;
}

#endif
