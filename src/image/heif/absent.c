/* The field build's answer to HEIC and AVIF. */
#include "image/heif.h"

ws_status ws_heif_decode(const uint8_t *data, size_t size, ws_image *image, ws_error *err)
{
    (void)data, (void)size, (void)image;
    return WS_FAIL(
        err, WS_ERR_UNSUPPORTED,
        "the field build does not read HEIC and AVIF; export the photo as JPEG, or use the full build");
}
