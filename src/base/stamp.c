#include "base/stamp.h"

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
