/* Random views of a weighed plant. */
#ifndef WS_DATA_SAMPLING_WEIGH_AUGMENT_H
#define WS_DATA_SAMPLING_WEIGH_AUGMENT_H

#include "base/random.h"
#include "vision/weigh/cutout.h"

/* The first four are the paper's. */
typedef enum ws_augment_part {
    WS_AUGMENT_TURNS = 1,
    WS_AUGMENT_FLIPS = 2,
    WS_AUGMENT_BRIGHTNESS = 4,
    WS_AUGMENT_DEPTH = 8,   /* moves the camera up or down; only for a model that reads depth */
    WS_AUGMENT_JITTER = 16, /* moves a box's sides as a detector does, or shifts a whole picture */
    /* These two are only for pictures of one plant. */
    WS_AUGMENT_SPIN = 32,   /* by any angle */
    WS_AUGMENT_GROUND = 64, /* puts the plant on another's ground, so that trays and tags tell nothing */
    WS_AUGMENT_ALL = 127
} ws_augment_part;

/* The most that a box's longer side grows, and the `spare` that patches are to be cut with. */
#define WS_AUGMENT_GROWTH 1.15F
#define WS_AUGMENT_SPARE 0.12F

/* Names of parts with commas between, or "all", "paper" or "none". A name after a minus is taken away. */
ws_status ws_augment_parse(const char *text, unsigned *parts, ws_error *err);

/* Moves each side by up to `reach` times the box's size. */
ws_box ws_box_shake(ws_box box, float reach, ws_random *random);

/* Applies all of `parts` but WS_AUGMENT_GROUND. */
ws_view ws_view_random(const ws_weigh_spec *spec, const ws_patch *patch, unsigned parts, ws_random *random);

#endif
