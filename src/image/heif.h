/* HEIC and AVIF photos, through libheif. The field build has heif/absent.c instead. */
#ifndef WS_IMAGE_HEIF_H
#define WS_IMAGE_HEIF_H

#include "image/image.h"

/* The file's main picture, upright and as RGBX. Messages leave out the file's name. */
ws_status ws_heif_decode(const uint8_t *data, size_t size, ws_image *image, ws_error *err);

#endif
