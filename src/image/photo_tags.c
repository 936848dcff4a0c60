#include "image/photo_tags.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#include <libexif/exif-data.h>

/* A camera whose clock was never set writes zeros or spaces. */
static void read_time(const ExifEntry *entry, ws_photo_tags *tags)
{
    char text[sizeof "2024:05:31 23:59:59"];
    if (!entry || entry->format != EXIF_FORMAT_ASCII)
        return;
    snprintf(text, sizeof text, "%.*s", (int)entry->size, (const char *)entry->data);
    struct tm taken = {0};
    if (!strptime(text, "%Y:%m:%d %H:%M:%S", &taken))
        return;
    strftime(tags->date, sizeof tags->date, "%Y-%m-%d", &taken);
    strftime(tags->time, sizeof tags->time, "%H:%M:%S", &taken);
}

/* From degrees, minutes and seconds, and the letter for the hemisphere in the tag before them. */
static double read_angle(ExifData *exif, ExifTag tag, unsigned char positive, unsigned char negative)
{
    const ExifEntry *angle = exif_content_get_entry(exif->ifd[EXIF_IFD_GPS], tag);
    const ExifEntry *side = exif_content_get_entry(exif->ifd[EXIF_IFD_GPS], tag - 1);
    const size_t part_bytes = exif_format_get_size(EXIF_FORMAT_RATIONAL);
    if (!angle || angle->format != EXIF_FORMAT_RATIONAL || angle->size != 3 * part_bytes || !side ||
        side->size == 0 || (side->data[0] != positive && side->data[0] != negative))
        return NAN;
    double degrees = 0;
    for (int i = 2; i >= 0; i--) {
        const ExifRational part =
            exif_get_rational(angle->data + (size_t)i * part_bytes, exif_data_get_byte_order(exif));
        degrees = degrees / 60 + (part.numerator == 0 ? 0 : (double)part.numerator / part.denominator);
    }
    return side->data[0] == negative ? -degrees : degrees;
}

ws_photo_tags ws_photo_tags_read(const char *path)
{
    ws_photo_tags tags = {.latitude_deg = NAN, .longitude_deg = NAN};
    ExifData *exif = path ? exif_data_new_from_file(path) : NULL;
    if (!exif)
        return tags;
    read_time(exif_content_get_entry(exif->ifd[EXIF_IFD_EXIF], EXIF_TAG_DATE_TIME_ORIGINAL), &tags);
    const double latitude = read_angle(exif, (ExifTag)EXIF_TAG_GPS_LATITUDE, 'N', 'S');
    const double longitude = read_angle(exif, (ExifTag)EXIF_TAG_GPS_LONGITUDE, 'E', 'W');
    exif_data_unref(exif);
    /* Without a fix, many cameras write zeros. */
    if (fabs(latitude) <= 90 && fabs(longitude) <= 180 && (latitude != 0 || longitude != 0)) {
        tags.latitude_deg = latitude;
        tags.longitude_deg = longitude;
    }
    return tags;
}
