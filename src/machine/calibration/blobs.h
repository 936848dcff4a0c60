/* Dark ellipses on a lighter ground. */
#ifndef WS_MACHINE_CALIBRATION_BLOBS_H
#define WS_MACHINE_CALIBRATION_BLOBS_H

#include "control/geometry/pose.h"
#include "image/image.h"

enum { WS_MAX_BLOBS = 4096 };

typedef struct ws_blob {
    ws_xy centre;
    double xx, xy, yy; /* the covariance of its pixels' places */
    double area;
} ws_blob;

/* The scalar product of two steps in the picture, in the measure that makes the blob a disc of radius 1. */
static inline double ws_blob_product(const ws_blob *b, ws_xy p, ws_xy q)
{
    return (b->yy * p.x * q.x - b->xy * (p.x * q.y + p.y * q.x) + b->xx * p.y * q.y) /
           (4 * (b->xx * b->yy - b->xy * b->xy));
}

/* In a WS_PIXEL_GREY image, those that are well darker than the mean within `reach_px`. */
ws_status ws_blobs_find(const ws_image *grey, int reach_px, ws_blob blobs[WS_MAX_BLOBS], int *count,
                        ws_error *err);

/* Its centre to a small fraction of a pixel, under uneven light too. It must have plain paper around it out
 * to `clear` times its radius. False if that leaves the picture, or is not plain. */
bool ws_blob_centre(const ws_image *grey, const ws_blob *blob, double clear, ws_xy *centre);

#endif
