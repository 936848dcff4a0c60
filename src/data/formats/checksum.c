#include "data/formats/checksum.h"

#include <errno.h>
#include <libdeflate.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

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
