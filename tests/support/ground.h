/* Views of one long strip of generated field, which overlap by known amounts. */
#ifndef WS_TESTS_GROUND_H
#define WS_TESTS_GROUND_H

#include "image/image.h"

enum { GROUND_WIDTH = 160, GROUND_HEIGHT = 120, GROUND_LENGTH = 16 * GROUND_HEIGHT };

/* RGBX, from row `top` of the strip. The pixels hold until the program ends. */
ws_frame ground_view(int top);
/* Writes FOLDER/images/STEM.jpg, and a mask of soil for it. */
void ground_example_write(const char *folder, const char *stem, ws_frame frame);

#endif
