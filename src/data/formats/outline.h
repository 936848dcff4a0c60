/* Outlines as pixels, for the label formats. annotations.h has what others need. */
#ifndef WS_DATA_FORMATS_OUTLINE_H
#define WS_DATA_FORMATS_OUTLINE_H

#include "data/formats/annotations.h"

/* Readers refuse coordinates beyond this, which bounds the work of painting. */
#define WS_MAX_COORDINATE 1e6

/* Sets the box, and returns the area, of an outline in an image `height` pixels high. */
double ws_outline_measure(const ws_outline *outline, int height, ws_annotation *box);

/* The pixels of a rectangle within an image, in rows without gaps. */
typedef struct ws_cutout {
    uint8_t *pixels;
    int left, top, width, height;
} ws_cutout;

/* As ws_outline_paint, for a part of the image. */
ws_status ws_outline_paint_cutout(const ws_outline *outline, int width, int height, uint8_t value,
                                  ws_cutout window, ws_error *err);

/* One polygon, in `memory`, that covers the same pixels as any outline. Pieces and holes are joined by
 * bridges of no width. */
ws_status ws_outline_as_polygon(const ws_outline *outline, int width, int height, ws_region *memory,
                                ws_polygon *polygon, ws_error *err);

/* Builds run lengths from stretches of pixels, which come in rising order. Start with {0}. */
typedef struct ws_run_builder {
    uint32_t *runs;
    int count;
    uint32_t end;
} ws_run_builder;

/* Both return false if memory has run out. Positions are x * height + y, and `end` is past the stretch. */
bool ws_runs_add(ws_run_builder *builder, uint32_t start, uint32_t end, ws_region *memory);
bool ws_runs_finish(ws_run_builder *builder, uint32_t pixels, ws_region *memory, ws_outline *outline);

#endif
