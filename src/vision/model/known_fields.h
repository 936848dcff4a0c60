/* The fields that a model was trained on, as looks of their pictures, and telling whether another picture is
 * like one of those. docs/reference/model-files.md describes the keys. */
#ifndef WS_VISION_MODEL_KNOWN_FIELDS_H
#define WS_VISION_MODEL_KNOWN_FIELDS_H

#include "image/image.h"
#include "vision/model/look.h"

enum { WS_MAX_FIELDS = 256, WS_MAX_LOOKS = 4096 };

typedef struct ws_known_field {
    const char *name; /* of its data set */
    ws_look *looks;
    int count;
    double limit; /* a picture is of this field if it is this near to one of the looks */
    bool synthetic;
    bool grey; /* some of its pictures have one band */
} ws_known_field;

/* Replaces any that the graph has. */
ws_status ws_known_fields_write(ws_graph *graph, const ws_known_field *fields, int count, ws_error *err);
/* From now on the graph recognises only that field, as the head for one crop does. Generated ground stays
 * known, since no real field is like it and the simulator needs it. */
void ws_known_fields_narrow(ws_graph *graph, const char *name);
/* Whether a key holds looks, which mean nothing to a reader. */
bool ws_is_looks_key(const char *key);

/* Refuses a picture of one band, unless the graph has a grey field or records none. A network that has learnt
 * from colour sees only soil there. */
ws_status ws_known_fields_check_colour(const ws_graph *graph, const ws_image *image, const char *path,
                                       ws_error *err);

/* Start with {0}, which recognises everything, as a model without known fields does. */
typedef struct ws_recogniser {
    ws_look_reader *reader;
    ws_known_field *fields;
    int count;
    ws_region memory;
} ws_recogniser;

/* As ws_look_reader_create. */
ws_status ws_recogniser_init(ws_recogniser *recogniser, const ws_graph *graph, const ws_frame *like,
                             ws_pool *pool, ws_error *err);
void ws_recogniser_free(ws_recogniser *recogniser);

/* Allocates nothing. */
bool ws_recognises(const ws_recogniser *recogniser, const ws_frame *frame);

/* For ground that is wider than the pictures in the record: whether it recognises at least half of these
 * parts of the frame. They have the size that the recogniser was planned for, and start on even pixels. */
bool ws_recognises_parts(const ws_recogniser *recogniser, const ws_frame *frame, const ws_pixel_box *parts,
                         int count);

/* Fills `parts` with squares of `side` pixels, spread evenly over `ground`, and returns their number. */
enum { WS_PARTS_ACROSS = 3, WS_MOST_PARTS = WS_PARTS_ACROSS * WS_PARTS_ACROSS };
int ws_spread_parts(ws_pixel_box ground, int side, ws_pixel_box parts[WS_MOST_PARTS]);

#endif
