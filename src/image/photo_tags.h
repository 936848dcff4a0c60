/* When and where a photo was taken, as its camera wrote that in EXIF. */
#ifndef WS_IMAGE_PHOTO_TAGS_H
#define WS_IMAGE_PHOTO_TAGS_H

typedef struct ws_photo_tags {
    char date[sizeof "2024-05-31"], time[sizeof "23:59:59"]; /* by the camera's clock; empty if unknown */
    double latitude_deg, longitude_deg;                      /* WGS 84; NaN if unknown */
} ws_photo_tags;

/* Of a JPEG file. Nothing is known of any other, or if `path` is NULL. */
ws_photo_tags ws_photo_tags_read(const char *path);

#endif
