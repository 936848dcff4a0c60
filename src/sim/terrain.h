/* The ground that a simulated machine drives over, with the truth about it. It is one picture whose rows run
 * from y = 0 forward and whose middle is x = 0. It repeats at its end, and is mirrored at its sides. */
#ifndef WS_SIM_TERRAIN_H
#define WS_SIM_TERRAIN_H

#include "base/memory.h"
#include "image/mask.h"

typedef struct ws_true_plant {
    uint8_t class;
    int centre; /* its innermost pixel */
    int left, right, first_row, end_row;
    const int *pixels;
    int count;
} ws_true_plant;

typedef struct ws_terrain {
    int width, rows;
    double mm_per_pixel;
    uint32_t *colours; /* RGBX */
    uint8_t *classes;
    /* Both are NULL for photographs, which are flat. */
    uint8_t *heights_mm;   /* of the plants */
    uint32_t *soil;        /* the ground without them */
    ws_true_plant *plants; /* in the order of `end_row` */
    int plant_count;
    int picture_width, picture_height; /* of each photograph */
    bool synthetic;
    ws_region memory;
} ws_terrain;

/* The ground is at least `width_mm` wide. It repeats after `length_mm`, or sooner if the pictures or the room
 * for them run out. */
typedef struct ws_terrain_request {
    double width_mm, length_mm, mm_per_pixel;
    uint64_t seed;
    int pictures_across; /* 0, or so many photographs side by side, whatever `width_mm` says */
} ws_terrain_request;

/* The caller frees `terrain` after either, on failure too. */
ws_status ws_terrain_generate(const ws_terrain_request *request, ws_terrain *terrain, ws_error *err);
/* Lays the labelled images of DATA/val, or of DATA itself, end to end in an order that the seed decides. All
 * are given the size of the part's first. A plant is an outline if the labels have those, and otherwise a
 * connected region of the mask. */
ws_status ws_terrain_lay(const char *data, const ws_terrain_request *request, ws_terrain *terrain,
                         ws_error *err);
void ws_terrain_free(ws_terrain *terrain);

static inline double ws_terrain_length_mm(const ws_terrain *terrain)
{
    return terrain->rows * terrain->mm_per_pixel;
}

/* For the two builders. */

enum { WS_TERRAIN_SHORTEST_MM = 2000 };

ws_status ws_terrain_reserve(ws_terrain *terrain, bool with_heights, ws_error *err);

/* A picture's plants, and where its first pixel goes. Its top is forward. */
typedef struct ws_terrain_piece {
    int width, height, left, top_row;
    const uint8_t *classes;
    const int32_t *owners; /* each pixel's plant, below `owner_count`, or -1 */
    int owner_count;
} ws_terrain_piece;

/* Leaves out the pixels that fall before the terrain's start or beyond its end. */
ws_status ws_terrain_add_plants(ws_terrain *terrain, const ws_terrain_piece *piece, ws_error *err);
void ws_terrain_sort_plants(ws_terrain *terrain);

#endif
