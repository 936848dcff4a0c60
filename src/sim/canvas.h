/* Painting on a window of the ground. Everything on it, from a leaf to a crumb of soil, is one shape: a
 * blade. Soil is heaped up in the order of painting, and plants hide each other by height. */
#ifndef WS_SIM_CANVAS_H
#define WS_SIM_CANVAS_H

#include "sim/scene.h"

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
    float shade;        /* 0 in the sun, 1 in full shadow */
    float grain;        /* fine noise from -1 to 1, which gives every surface some texture */
    int32_t last_plant; /* that reached here, seen or hidden; -1 for none */
} ws_spot;

typedef struct ws_canvas {
    ws_field_view view;
    float camera_height_mm;
    ws_light light;
    ws_spot *spots;
    uint8_t *classes;
    float *heights_mm;
    int32_t *owners;
    /* Every plant within reach of the view. While painting, `pixels` counts the hidden ones too. */
    ws_field_plant *plants;
    int plant_count, plant_room;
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
    float bend;      /* how far the tip swings aside, in lengths */
    float height_mm; /* above what it shades; of soil, also its thickness */
    ws_colour colour;
    uint8_t label;
    /* Only for a part of a plant, which belongs to the canvas's newest. Its length is that seen from above.
     */
    float base_level_mm, tip_level_mm;
} ws_blade;

ws_point ws_blade_tip(const ws_blade *blade);
/* Of a blade of length 1 and width 1. */
float ws_blade_form_area(const ws_blade_form *form);
/* Where the camera sees a point that is `level_mm` high. */
ws_point ws_canvas_project(const ws_canvas *canvas, ws_point point, float level_mm);
void ws_canvas_paint(ws_canvas *canvas, const ws_blade *blade);
/* Applies the light and the shadows. */
void ws_canvas_develop(const ws_canvas *canvas, uint8_t *rgbx);

#endif
