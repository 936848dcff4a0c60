/* Telling whether two pictures show the same ground, by small spots that look alike in both, however one has
 * been cropped, scaled, turned, mirrored or saved again. */
#ifndef WS_DATA_OVERLAP_LANDMARKS_H
#define WS_DATA_OVERLAP_LANDMARKS_H

#include <stdbool.h>

#include "image/image.h"

/* Pictures are studied with about this shorter side, so they need not be decoded larger. */
enum { WS_LANDMARK_SIDE = 240, WS_LANDMARKS = 400 };

typedef struct ws_landmark {
    uint64_t looks; /* few bits differ between two views of one spot */
    int16_t x, y;   /* in sixteenths of the studied picture's pixels */
    uint8_t size;   /* in sixteenths of an octave */
    uint8_t angle;  /* in 256ths of a turn */
    bool mirrored;
} ws_landmark;

typedef struct ws_landmarks {
    ws_landmark spots[WS_LANDMARKS];
    int count;
    int width, height; /* of the studied picture; 0 where there was none */
    uint64_t checksum; /* of its pixels, for pictures that have no spots */
} ws_landmarks;

ws_status ws_landmarks_find(const ws_frame *frame, ws_landmarks *landmarks, ws_error *err);

/* The share, 0 to 1, of the smaller piece of ground that both pictures show. What stands still in the frame
 * while the rest changes, such as a part of the machine, does not count. */
double ws_landmarks_overlap(const ws_landmarks *a, const ws_landmarks *b);

/* The bits that differ. For a plain x86-64, __builtin_popcountll is a call, and no loop over it is
 * vectorised. */
static inline int ws_looks_distance(uint64_t a, uint64_t b)
{
    uint64_t bits = a ^ b;
    bits -= bits >> 1 & 0x5555555555555555U;
    bits = (bits & 0x3333333333333333U) + (bits >> 2 & 0x3333333333333333U);
    bits = (bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FU;
    bits += bits >> 8;
    bits += bits >> 16;
    return (int)((bits + (bits >> 32)) & 127);
}

#endif
