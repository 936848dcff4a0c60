/* A test card of four flat quarters, which shows any turn, mirroring or mix-up of colours. */
#ifndef WS_TESTS_CARD_H
#define WS_TESTS_CARD_H

#include "image/image.h"
#include "support/scratch.h"

enum { CARD_WIDTH = 64, CARD_HEIGHT = 48 };

/* R, G and B of a card of the given size. */
const uint8_t *card_colour(int x, int y, int width, int height);
/* RGB. The caller frees `image`. */
void card_draw(int width, int height, ws_image *image);
/* The largest error of a channel at the centres of the quarters. */
int card_error(const ws_frame *frame);

#endif
