#include <string.h>

#include <libexif/exif-data.h>

#include "image/formats.h"

enum { MARK_BYTES = 6, HEADER_BYTES = 8, DIRECTORY_BYTES = 2 + 12 * 256 };

static int first_number(const ExifEntry *entry, ExifByteOrder order)
{
    if (entry->format == EXIF_FORMAT_SHORT && entry->size >= 2)
        return exif_get_short(entry->data, order);
    return entry->format == EXIF_FORMAT_LONG && entry->size >= 4 ? (int)exif_get_long(entry->data, order) : 0;
}

/* A number from the first directory, or 0. */
static int read_tag(const uint8_t *tiff, size_t size, ExifTag tag)
{
    if (size < HEADER_BYTES)
        return 0;
    const ExifByteOrder order = tiff[0] == 'I' ? EXIF_BYTE_ORDER_INTEL : EXIF_BYTE_ORDER_MOTOROLA;
    const size_t directory = exif_get_long(tiff + 4, order);
    if (directory >= size)
        return 0;

    /* libexif reads only the first 64 kB, and a TIFF file's directory usually comes last. A single number
     * is stored inside its entry, so the directory can be moved up to the header. */
    uint8_t block[MARK_BYTES + HEADER_BYTES + DIRECTORY_BYTES] = "Exif";
    memcpy(block + MARK_BYTES, tiff, 4);
    exif_set_long(block + MARK_BYTES + 4, order, HEADER_BYTES);
    memcpy(block + MARK_BYTES + HEADER_BYTES, tiff + directory,
           size - directory < DIRECTORY_BYTES ? size - directory : DIRECTORY_BYTES);

    ExifData *exif = exif_data_new();
    if (!exif)
        return 0;
    exif_data_unset_option(exif,
                           EXIF_DATA_OPTION_IGNORE_UNKNOWN_TAGS | EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
    exif_data_load_data(exif, block, sizeof block);
    const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], tag);
    const int value = entry ? first_number(entry, order) : 0;
    exif_data_unref(exif);
    return value;
}

int ws_exif_orientation(const uint8_t *tiff, size_t size)
{
    return read_tag(tiff, size, EXIF_TAG_ORIENTATION);
}

bool ws_tiff_has_jpeg_or_tiles(const uint8_t *tiff, size_t size)
{
    enum { OLD_JPEG = 6, NEW_JPEG = 7, TILE_WIDTH_TAG = 322 };
    const int compression = read_tag(tiff, size, EXIF_TAG_COMPRESSION);
    return compression == OLD_JPEG || compression == NEW_JPEG ||
           read_tag(tiff, size, (ExifTag)TILE_WIDTH_TAG) != 0;
}
