/* A drawn field to teach: round plants of two greens on grey soil, and a model that takes both for the same.
 */
#ifndef WS_TESTS_DRAWN_FIELD_H
#define WS_TESTS_DRAWN_FIELD_H

#include <weedsight/teach.h>

enum { DRAWN_WIDTH = 256, DRAWN_HEIGHT = 192, DRAWN_CROPS = 6, DRAWN_PLANTS = 14 };

/* For an angle: the crop is scattered as the weeds are. */
#define DRAWN_NO_ROWS (-1.0)

typedef struct drawn_plant {
    float x, y;
} drawn_plant;

/* The first DRAWN_CROPS are crop, in a row through the middle at this angle to the picture's rows of pixels.
 * The others are weeds, of which the first stands in that row. */
typedef struct drawn_field {
    drawn_plant plants[DRAWN_PLANTS];
} drawn_field;

drawn_field drawn_field_of(int seed, double angle_deg);
/* Writes FOLDER/images/SEED.png and its mask. */
void drawn_field_write(const char *folder, int seed, double angle_deg);
/* What grows nearest to a point. */
ws_answer drawn_field_answer(const drawn_field *field, float x, float y);

/* Writes start.onnx and teacher.safetensors. */
void drawn_field_write_models(void);

#endif
