/* Telling files apart by their first bytes. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/num.h"
#include "image/formats.h"

enum { SIGNATURE_BYTES = 12 };

/* In a signature '?' matches any byte, and '_' a zero. The first match wins. */
static const struct {
    const char *bytes;
    ws_file_type type;
} signatures[] = {
    {"\xFF\xD8\xFF", WS_TYPE_JPEG},
    {"\x89PNG", WS_TYPE_PNG},
    {"II*_", WS_TYPE_TIFF},
    {"MM_*", WS_TYPE_TIFF},
    {"II+_", WS_TYPE_TIFF},
    {"MM_+", WS_TYPE_TIFF},
    {"????ftyphei", WS_TYPE_HEIF},
    {"????ftypmif1", WS_TYPE_HEIF},
    {"????ftypavif", WS_TYPE_HEIF},
    {"????ftypmif2", WS_TYPE_HEIF},
    {"\x93NUMPY", WS_TYPE_NPY},
    {"v/1\x01", WS_TYPE_OTHER_IMAGE}, /* OpenEXR */
    {"BM????____", WS_TYPE_OTHER_IMAGE},
    {"GIF8", WS_TYPE_GIF},
    {"RIFF????WEBP", WS_TYPE_OTHER_IMAGE},
    {"P5\n", WS_TYPE_OTHER_IMAGE},
    {"P6\n", WS_TYPE_OTHER_IMAGE},
    {"YUV4MPEG2", WS_TYPE_Y4M},
    {"????ftyp", WS_TYPE_OTHER_VIDEO},
    {"RIFF????AVI ", WS_TYPE_OTHER_VIDEO},
    {"\x1A\x45\xDF\xA3", WS_TYPE_OTHER_VIDEO},
};

static bool matches(const char *signature, const uint8_t *data, size_t size)
{
    for (size_t i = 0; signature[i]; i++) {
        const uint8_t wanted = signature[i] == '_' ? 0 : (uint8_t)signature[i];
        if (i == size || (wanted != '?' && data[i] != wanted))
            return false;
    }
    return true;
}

ws_file_type ws_type_of_bytes(const uint8_t *data, size_t size)
{
    for (int i = 0; i < WS_COUNT(signatures); i++)
        if (matches(signatures[i].bytes, data, size))
            return signatures[i].type;
    return WS_TYPE_UNKNOWN;
}

ws_file_type ws_type_of_file(const char *path)
{
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return WS_TYPE_UNKNOWN;
    uint8_t start[SIGNATURE_BYTES];
    const size_t size = fread(start, 1, sizeof start, stream);
    fclose(stream);
    return ws_type_of_bytes(start, size);
}

bool ws_is_stream(const char *path)
{
    struct stat info;
    return strcmp(path, "-") == 0 ||
           (stat(path, &info) == 0 && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode));
}
