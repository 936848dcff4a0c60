/* The plants of one part of a data set, whatever format they were read from. Coordinates are pixels of the
 * upright image from its top left corner, so the first pixel's centre is (0.5, 0.5). */
#ifndef WS_DATA_FORMATS_ANNOTATIONS_H
#define WS_DATA_FORMATS_ANNOTATIONS_H

#include <stdbool.h>
#include <stdint.h>

#include <weedsight/plant.h>

#include "vision/model/class_names.h"

/* Each `extra` below is a JSON object, as text, with the fields of a COCO file that we do not know, or NULL.
 * They are written back as they came. Each `id` is COCO's; the writer gives a new one where it is 0 or taken.
 */

typedef struct ws_category {
    const char *name;
    int role; /* WS_MASK_CROP or WS_MASK_WEED */
    int64_t id;
    const char *extra;
} ws_category;

typedef struct ws_polygon {
    double *xy; /* x, y, x, y, ... */
    int count;  /* of points */
} ws_polygon;

/* The union of some polygons, or COCO's run lengths, or nothing (both counts 0). Runs go down the columns of
 * the whole image, and the first is of pixels outside the plant. */
typedef struct ws_outline {
    ws_polygon *polygons;
    int polygon_count;
    uint32_t *runs;
    int run_count;
} ws_outline;

typedef struct ws_annotation {
    int category;               /* an index into ws_annotations.categories */
    double x, y, width, height; /* the box */
    double area;                /* in pixels, as the file states it; 0 to have the writer work it out */
    ws_outline outline;
    bool crowd; /* several plants that were not told apart */
    bool has_stem, has_grams, has_covered, has_score;
    double stem_x, stem_y;
    double grams;    /* fresh weight */
    double covered;  /* the share of the plant, 0 to 1, that others hide */
    double score;    /* a model's confidence, 0 to 1 */
    const char *tag; /* what the plant's tag says, or NULL */
    int64_t id;
    const char *extra;
} ws_annotation;

typedef struct ws_annotated_image {
    const char *file_name; /* from the part's folder, such as "images/a.jpg" */
    const char *stem;      /* "a" */
    int width, height;
    /* False where the label files do not mention the image. It then has no plants, though it may show some,
     * and the writers leave it out. */
    bool labelled;
    ws_annotation *plants;
    int count;
    ws_annotation *patches; /* shapes that are no plants: their `category` is an index into `others` */
    int patch_count;
    int64_t id;
    const char *extra;
} ws_annotated_image;

/* Start with {0}. All that it points to lives in `memory`, or outlives it. To edit, change the fields. */
typedef struct ws_annotations {
    ws_category *categories;
    int category_count;
    ws_category *others; /* classes that are soil or unlabelled, or that are unknown and unused */
    int other_count;
    ws_annotated_image *images;
    int image_count;
    int clamped;      /* plants that strayed outside their image in the file, and were cut to it */
    const char *note; /* about labels and pictures that did not find each other, or NULL */
    const char *extra;
    ws_region memory;
} ws_annotations;

void ws_annotations_free(ws_annotations *annotations);

/* The three calls below append in constant time on average, and copy the names. They may move the array that
 * they extend, which must be empty or their own work (as all that the readers give are). Lowering a count by
 * hand is fine. */

/* Sets *index to the category of that name, which is added if it is new. */
ws_status ws_annotations_add_category(ws_annotations *annotations, const char *name, int role, int *index,
                                      ws_error *err);
/* Adds a labelled image without plants. */
ws_status ws_annotations_add_image(ws_annotations *annotations, const char *file_name, int width, int height,
                                   ws_annotated_image **image, ws_error *err);
/* Adds a zeroed plant to one of the images. */
ws_status ws_annotations_add_plant(ws_annotations *annotations, ws_annotated_image *image,
                                   ws_annotation **plant, ws_error *err);

/* For the readers. */

/* Appends a category, even if another has its name. `role` is what the file states, or WS_NO_ROLE. */
ws_status ws_annotations_append_category(ws_annotations *annotations, const char *name, int role,
                                         ws_category **category, ws_error *err);

/* Gives a plant one more polygon, with room for `points`. */
ws_status ws_annotation_add_polygon(ws_annotation *plant, int points, ws_region *memory, double **xy,
                                    ws_error *err);

/* Makes the box the upright one around what it is when turned about its centre. */
void ws_annotation_turn_box(ws_annotation *plant, double degrees);

/* The last step of reading: decides the categories' roles or asks for them, moves what is no plant to
 * `others` and `patches`, and cuts boxes to their images. `source` is for messages. */
ws_status ws_annotations_settle(ws_annotations *annotations, const ws_classes *classes, const char *source,
                                ws_error *err);

static inline bool ws_category_is_plant(const ws_category *category)
{
    return category->role == WS_MASK_CROP || category->role == WS_MASK_WEED;
}

static inline bool ws_outline_present(const ws_outline *outline)
{
    return outline->polygon_count > 0 || outline->run_count > 0;
}

bool ws_annotations_have_outlines(const ws_annotations *annotations);
/* Gives the plants the ids 1, 2, 3 and so on, in their order. */
void ws_annotations_number(ws_annotations *annotations);

/* Sets to `value` those of width * height `pixels` that pycocotools counts as inside. */
ws_status ws_outline_paint(const ws_outline *outline, int width, int height, uint8_t value, uint8_t *pixels,
                           ws_error *err);

/* Sets the outline (as runs in `memory`), box and area of `plant` to those of the pixels equal to `value`. */
ws_status ws_annotation_from_pixels(ws_annotation *plant, const uint8_t *pixels, int width, int height,
                                    uint8_t value, ws_region *memory, ws_error *err);

/* Paints an image's class mask from its outlines. Where crop and weed overlap, crop wins. The box of a plant
 * without an outline is unlabelled. The caller frees `mask`, on failure too. */
ws_status ws_annotations_mask(const ws_annotations *annotations, const ws_annotated_image *image,
                              ws_image *mask, ws_error *err);

/* Reads a COCO or WeedCOCO file. A category that has plants and no evident role is refused by name, unless a
 * classes.csv beside the file or one folder up gives it. The caller frees `annotations`, on failure too. */
ws_status ws_coco_read(const char *path, ws_annotations *annotations, ws_error *err);
/* Gives a new id to each plant or patch whose own is 0 or taken, as ws_coco_write would in the file alone.
 * Call it before weights.csv is told the ids. Returns the highest. */
int64_t ws_coco_settle_ids(ws_annotations *annotations);
/* Leaves a complete file or the old one, through a power cut too. */
ws_status ws_coco_write(const char *path, const ws_annotations *annotations, ws_error *err);

static inline ws_box ws_annotation_box(const ws_annotation *plant)
{
    return (ws_box){(float)plant->x, (float)plant->y, (float)(plant->x + plant->width),
                    (float)(plant->y + plant->height)};
}

#endif
