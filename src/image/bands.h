/* Making a colour picture of a file's bands, whatever their order and depth. */
#ifndef WS_IMAGE_BANDS_H
#define WS_IMAGE_BANDS_H

#include <stdbool.h>

#include "base/error.h"

typedef struct ws_colour_bands {
    int rgb[3];         /* the bands' numbers, from 0; all three are the same for a lone band */
    bool multispectral; /* there are bands of light that the eye does not see */
} ws_colour_bands;

/* `names` has an entry for each of `count` bands, not counting alpha: such as "Red" or "Blue-444", or NULL.
 * `stated_rgb` is whether the file says that it starts with red, green and blue, which names overrule. Never
 * guesses the order of more than three bands. */
ws_status ws_bands_choose(const char *const *names, int count, bool stated_rgb, ws_colour_bands *bands,
                          ws_error *err);

/* The value that stands for white, among samples of more than 8 bits whose highest is given. Cameras store
 * 10, 12 or 14 bits in 16 without saying so. Fractions run to 1, with glints a little above it. */
float ws_white_level(float highest, bool fractions);

#endif
