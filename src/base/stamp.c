#include "base/stamp.h"

#include <errno.h>
#include <libdeflate.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/random.h"

uint64_t ws_stamp_number(uint64_t stamp, uint64_t number)
{
    return ws_random_stream(stamp, number).state;
}

uint64_t ws_stamp_bytes(uint64_t stamp, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        stamp = ws_stamp_number(stamp, ((const uint8_t *)bytes)[i]);
    return stamp;
}

uint64_t ws_stamp_text(uint64_t stamp, const char *text)
{
    return ws_stamp_bytes(stamp, text, strlen(text) + 1);
}

uint64_t ws_stamp_file(uint64_t stamp, const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return ws_stamp_number(stamp, 0);
    stamp = ws_stamp_number(stamp, (uint64_t)info.st_size);
    stamp = ws_stamp_number(stamp, (uint64_t)info.st_mtim.tv_sec);
    return ws_stamp_number(stamp, (uint64_t)info.st_mtim.tv_nsec);
}

ws_status ws_file_checksum(const char *path, uint64_t *checksum, ws_error *err)
{
    struct stat info;
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return WS_FAIL(err, WS_ERR_IO, "%s: not a regular file", path);
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot open: %s", path, strerror(errno));
    uint8_t block[1 << 15];
    uint32_t crc = 0;
    uint64_t length = 0;
    for (size_t size; (size = fread(block, 1, sizeof block, stream)) > 0; length += size)
        crc = libdeflate_crc32(crc, block, size);
    const int cause = ferror(stream) ? errno : 0;
    fclose(stream);
    *checksum = length << 32 | crc;
    return cause ? WS_FAIL(err, WS_ERR_IO, "%s: cannot read: %s", path, strerror(cause)) : WS_OK;
}
