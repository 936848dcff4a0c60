/* Painting on a window of the ground. Everything on it, from a leaf to a crumb of soil, is one shape: a
 * blade. Later blades lie on top of earlier ones and cast shadows on them. */
#ifndef WS_SIM_CANVAS_H
#define WS_SIM_CANVAS_H

#include "sim/field.h"

/* Levels from 0 to 255. */
typedef struct ws_colour {
    float r, g, b;
} ws_colour;

static inline ws_colour ws_colour_scale(ws_colour c, float gain)
{
    return (ws_colour){c.r * gain, c.g * gain, c.b * gain};
}

static inline ws_colour ws_colour_mix(ws_colour a, ws_colour b, float share_of_b)
{
    return (ws_colour){a.r + (b.r - a.r) * share_of_b, a.g + (b.g - a.g) * share_of_b,
                       a.b + (b.b - a.b) * share_of_b};
}

typedef struct ws_light {
    float sun_x, sun_y;  /* a unit vector towards the sun */
    float shadow_length; /* per unit of height, at most 1 */
    float shadow_depth;  /* the share of the light that a shadow takes */
    float shadow_blur;   /* the width of a shadow's edge, per unit of height */
    ws_colour cast;      /* exposure and white balance, as gains */
} ws_light;

typedef struct ws_spot {
    ws_colour colour;
    float shade; /* 0 in the sun, 1 in full shadow */
    float grain; /* fine noise from -1 to 1, which gives every surface some texture */
} ws_spot;

typedef struct ws_canvas {
    ws_field_view view;
    ws_light light;
    ws_spot *spots;
    uint8_t *classes;
} ws_canvas;

/* Millimetres from the view's corner, where floats are precise however far along the row the view is. */
typedef struct ws_point {
    float x, y;
} ws_point;

typedef struct ws_blade_form {
    float skew;    /* -1 is widest near the tip, 1 near the base */
    float pointed; /* 0 is an ellipse, 1 has sharp ends */
    float teeth, tooth_depth;
    float dome, fold; /* how much the light changes around the blade, and across its midrib */
    float midrib, veins, roughness;
} ws_blade_form;

typedef struct ws_blade {
    const ws_blade_form *form;
    ws_point base;
    float angle, length_mm, width_mm;
    float bend; /* how far the tip swings aside, in lengths */
    float height_mm;
    ws_colour colour;
    uint8_t label;
} ws_blade;

ws_point ws_blade_tip(const ws_blade *blade);
void ws_canvas_paint(ws_canvas *canvas, const ws_blade *blade);
/* Applies the light and the shadows. */
void ws_canvas_develop(const ws_canvas *canvas, uint8_t *rgbx);

#endif
