/* A training picture with its labels, at reduced size. */
#ifndef WS_DATA_SAMPLING_PICTURE_H
#define WS_DATA_SAMPLING_PICTURE_H

#include "data/formats/part.h"
#include "image/mask.h"

enum { WS_MAX_SPOTS = 32, WS_LABEL_BITS = 3 };

/* Indices of pixels of one class, taken evenly from all of them. */
typedef struct ws_spots {
    int count, at[WS_MAX_SPOTS];
} ws_spots;

/* All that it takes to read a picture again. */
typedef struct ws_picture_source {
    const ws_example *example;
    /* If not NULL, the mask is painted from these plants. */
    const ws_annotations *annotations;
    const ws_annotated_image *plants;
    int working_size, short_side; /* as for ws_picture_fit */
} ws_picture_source;

/* A picture with its labels. A pixel's bytes are R, G, B and 1 << (WS_LABEL_BITS * class), or 0 where it has
 * no label, so one load fetches both and adding four pixels counts their classes. */
typedef struct ws_picture {
    ws_image image; /* RGBX; has its sizes but no pixels while it is not in memory */
    ws_picture_source source;
    float detail; /* its pixels to one at the working size, along a side: 1 to 2 */
    ws_spots crop_spots, weed_spots;
    int leaf_greenness; /* the 2G - R - B that parts its leaves from its soil */
    uint64_t pixels[WS_MASK_CLASSES];
    uint32_t checksum;
} ws_picture;

typedef struct ws_picture_list {
    const ws_picture **pictures;
    int count;
} ws_picture_list;

/* What one thread reads pictures with. Start with {0}. */
typedef struct ws_picture_reader {
    ws_image decoded, mask;
    ws_picture picture;
} ws_picture_reader;

void ws_picture_reader_free(ws_picture_reader *reader);

/* Reads a picture from its source, into the pixels that it has if they are enough. */
ws_status ws_picture_read(ws_picture *picture, ws_picture_reader *reader, ws_error *err);
/* The same for one that was read before. Fails if its files have changed since. */
ws_status ws_picture_read_again(ws_picture *picture, ws_picture_reader *reader, ws_error *err);
/* Frees its pixels. All else that is known of it stays. */
void ws_picture_unload(ws_picture *picture);
/* Sets *loaded to `picture` if that is in memory, and otherwise to a copy with pixels that lasts until the
 * reader's next use. */
ws_status ws_picture_fetch(const ws_picture *picture, ws_picture_reader *reader, const ws_picture **loaded,
                           ws_error *err);

static inline size_t ws_picture_area(const ws_picture *picture)
{
    return (size_t)picture->image.frame.width * (size_t)picture->image.frame.height;
}

/* Fails unless the labels were made for an image of this size. */
ws_status ws_plants_check_size(const ws_annotated_image *labels, const ws_image *image, const char *name,
                               ws_error *err);

/* At most `most` of `all`, evenly spread. The list lives in `memory`. */
ws_status ws_picture_list_thin(const ws_picture_list *all, int most, ws_region *memory, ws_picture_list *some,
                               ws_error *err);

/* About what a picture with this shorter side takes. */
double ws_picture_bytes(int short_side);

/* The two steps of making a picture. Its shorter side gets from `working_size` to `short_side` pixels, and
 * the mask may have any size. `name` is for messages. */
ws_status ws_picture_fit(ws_picture *picture, const ws_image *image, const char *name, int working_size,
                         int short_side, ws_error *err);
void ws_picture_label(ws_picture *picture, const ws_image *mask);

/* Writes the picture's mask, one byte per pixel. */
void ws_picture_labels(const ws_picture *picture, uint8_t *classes);

#endif
