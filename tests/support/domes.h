/* Green domes on tilted brown ground, seen by an RGB-D camera: plants whose weight is their volume, which
 * colour alone cannot tell. */
#ifndef WS_TESTS_DOMES_H
#define WS_TESTS_DOMES_H

#include <weedsight/weigh.h>

#include "image/image.h"

typedef struct dome {
    double x, y; /* its centre in the picture, as a share of the side */
    double radius_mm, height_mm;
} dome;

/* Start with {0}. */
typedef struct dome_view {
    ws_image colour;
    ws_depth depth;
    ws_rgbd_camera camera;
    ws_weigh_input input; /* points at the others */
    ws_box box;
} dome_view;

/* The focal length is five times the side. */
void dome_render(dome plant, int side, double ground_mm, dome_view *view);
void dome_view_free(dome_view *view);
double dome_grams(dome plant);

/* A part of `count` pictures of 32 pixels, with one plant each, of the species "round" and "tall". */
void dome_write_part(const char *folder, int count, uint64_t seed);

/* An untrained weight model for one weed species, at 800 mm with a focal length of 320. */
void dome_write_model(const char *path, const char *species);

#endif
