/* How a picture reaches the network: its size there, the padding, and the tiles. */
#ifndef WS_VISION_MODEL_INPUT_LAYOUT_H
#define WS_VISION_MODEL_INPUT_LAYOUT_H

#include <stdbool.h>

#include <weedsight/model.h>

/* One direction, in the network's pixels. All but `size` and `start` are multiples of the model's size
 * multiple. */
typedef struct ws_axis {
    int size, padded;
    int start; /* of the picture, after the padding in front */
    int tile, tile_count;
    int margin; /* of a tile, where it meets another: context for the network, whose answer is not used */
} ws_axis;

typedef struct ws_layout {
    ws_axis x, y;
    bool on_grey; /* the padding; otherwise the last row and column repeat */
} ws_layout;

/* Whether the ground scale decides the size, and not the working size. */
bool ws_layout_by_ground_scale(const ws_model_info *info, double mm_per_pixel);

/* Whether a picture is shrunk so far, with no ground scale to say that this is right, that its plants may
 * vanish. */
bool ws_layout_shrinks_blindly(const ws_model_info *info, int width, int height, double mm_per_pixel);

/* Refuses what is neither a scale nor 0 for none. */
ws_status ws_ground_scale_check(double mm_per_pixel, ws_error *err);
/* What to ask of ws_image_read. */
int ws_layout_short_side(const ws_model_info *info, double mm_per_pixel);

ws_status ws_layout_choose(const ws_model_info *info, int width, int height, double mm_per_pixel,
                           ws_layout *layout, ws_error *err);

/* The network's pixels to one of a mosaic's, which has no size to go by. 1 for a model without a scale. */
double ws_layout_ground_scale(const ws_model_info *info, double mm_per_pixel);

/* With `scale` of the network's pixels to one of the picture's. */
void ws_layout_at_scale(const ws_model_info *info, int width, int height, double scale, ws_layout *layout);

/* Makes one tile of all. */
void ws_layout_join_tiles(ws_layout *layout);

bool ws_layout_tiled(const ws_layout *layout);
int ws_tile_start(const ws_axis *axis, int tile);

#endif
