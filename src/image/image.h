/* Frames that own their pixels, and the size limits of all pictures. */
#ifndef WS_IMAGE_IMAGE_H
#define WS_IMAGE_IMAGE_H

#include <weedsight/frame.h>

#include "base/error.h"

enum { WS_MAX_PIXELS = 200 * 1000 * 1000, WS_MAX_SIDE = 65535 };

/* Refuses an empty picture and one above the limits. */
ws_status ws_size_check(int64_t width, int64_t height, ws_error *err);
/* Also refuses an unknown format, a missing plane and a stride shorter than a row. */
ws_status ws_frame_check(const ws_frame *frame, ws_error *err);

/* One plane of a frame: width * height cells of `channels` bytes. A YUYV cell is two pixels. */
typedef struct ws_plane_shape {
    int width, height, channels;
} ws_plane_shape;

/* Fills `shapes` and returns the number of planes. */
int ws_frame_planes(ws_pixel_format format, int width, int height, ws_plane_shape shapes[3]);

/* Start with {0}. A function that fills an image reuses or frees the memory that it already holds. */
typedef struct ws_image {
    ws_frame frame; /* a packed view of `pixels` */
    uint8_t *pixels;
    size_t capacity;
    int full_width, full_height; /* of the upright original; `frame` is smaller after scaled decoding */
    int turned;                  /* the EXIF orientation that made it upright; 0 if it was stored so */
    /* Of a picture that was read from a file. */
    bool one_band;       /* the file holds no colour */
    bool has_alpha;      /* the fourth byte of a pixel is 0 where the file has no data */
    double gap_share;    /* of such pixels, once ws_image_read has made them black */
    double mm_per_pixel; /* the ground scale of a GeoTIFF, or else 0 */
} ws_image;

enum { WS_IMAGE_SPARE_BYTES = 64 };

/* The pixels are left unset. The spare bytes follow them, so that whole vectors can be stored. */
ws_status ws_image_reserve(ws_image *image, ws_pixel_format format, int width, int height, ws_error *err);
void ws_image_free(ws_image *image);

/* Copies the pixels without gaps to ws_frame_packed_bytes at `pixels`, and returns the frame there. */
ws_frame ws_frame_pack(const ws_frame *frame, uint8_t *pixels);
/* `frame` must not lie in `image`. */
ws_status ws_image_copy(const ws_frame *frame, ws_image *image, ws_error *err);

/* A row of the first plane. */
static inline uint8_t *ws_image_row(const ws_image *image, int y)
{
    return image->pixels + (size_t)y * image->frame.strides[0];
}

/* Of EXIF's orientations, 1 is upright, and so are those past 8, which cameras do write. */
static inline bool ws_orientation_moves(int orientation)
{
    return orientation >= 2 && orientation <= 8;
}

/* Whether width and height change places. */
static inline bool ws_orientation_swaps(int orientation)
{
    return orientation >= 5 && orientation <= 8;
}

/* Turns or mirrors `from`, which must not be YUYV or lie in `to`, as orientation 1 to 8 prescribes. */
ws_status ws_image_orient(const ws_frame *from, int orientation, ws_image *to, ws_error *err);
/* The same in place, for any orientation. */
ws_status ws_image_make_upright(ws_image *image, int orientation, ws_error *err);
/* The same for a few RGBX rows of the stored picture, from `first` on, into an image of the upright size. */
void ws_image_place_rows(ws_image *upright, int orientation, uint8_t *const *rows, int first, int count);

/* Borrows the pixels of `box`, which starts on an even column and row. */
ws_frame ws_frame_part(const ws_frame *frame, ws_pixel_box box);

#endif
