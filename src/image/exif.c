#include <string.h>

#include <libexif/exif-data.h>

#include "image/formats.h"

enum { MARK_BYTES = 6, MOST_BYTES = 0xFFFE /* that libexif reads */ };

static int first_number(const ExifEntry *entry, ExifByteOrder order)
{
    if (entry->format == EXIF_FORMAT_SHORT && entry->size >= 2)
        return exif_get_short(entry->data, order);
    return entry->format == EXIF_FORMAT_LONG && entry->size >= 4 ? (int)exif_get_long(entry->data, order) : 0;
}

int ws_exif_orientation(const uint8_t *block, size_t size)
{
    uint8_t marked[MARK_BYTES + MOST_BYTES] = "Exif";
    size = size < MOST_BYTES ? size : MOST_BYTES;
    memcpy(marked + MARK_BYTES, block, size);
    ExifData *exif = exif_data_new();
    if (!exif)
        return 0;
    exif_data_unset_option(exif,
                           EXIF_DATA_OPTION_IGNORE_UNKNOWN_TAGS | EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
    exif_data_load_data(exif, marked, (unsigned)(MARK_BYTES + size));
    const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    const int value = entry ? first_number(entry, exif_data_get_byte_order(exif)) : 0;
    exif_data_unref(exif);
    return value;
}
