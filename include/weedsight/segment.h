/* Pictures to plants, and to maps of soil, crop and weed. */
#ifndef WEEDSIGHT_SEGMENT_H
#define WEEDSIGHT_SEGMENT_H

#include <weedsight/frame.h>
#include <weedsight/model.h>
#include <weedsight/plant.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ws_class { WS_SOIL, WS_CROP, WS_WEED, WS_CLASS_COUNT } ws_class;

/* In a class map, a plant that is neither treated nor known to be crop. It is no index for a table. */
enum { WS_CLASS_UNSURE = 255 };

/* "soil", "crop", "weed" or "unsure". */
const char *ws_class_name(ws_class which);

/* One thread drives a segmenter at a time. */
typedef struct ws_segmenter ws_segmenter;

#define WS_MOST_LIKELY (-1.0)

/* Zeros are the defaults. */
typedef struct ws_segment_options {
    int threads; /* that share each frame; 0 for one per core */
    /* The pictures' ground scale. Where the model has one too, pictures are resized to match it, and not to
     * the model's working size. */
    double mm_per_pixel;
    /* The weed probability that a plant needs to be treated: 0 for the model's own, which spares the crop, or
     * up to 1 for another. WS_MOST_LIKELY gives each pixel its most likely class, and no doubt. */
    double weed_threshold;
} ws_segment_options;

/* The network's own answer, on a grid that is coarser than the picture. */
typedef struct ws_probabilities {
    const float *values; /* [WS_CLASS_COUNT, rows, columns], each from 0 to 1 */
    int columns, rows;
    /* The picture covers this many cells from the top left, and the rest is padding. */
    float covered_columns, covered_rows;
    int cell_px; /* the side of a cell, in the network's pixels */
} ws_probabilities;

/* Percentages of a picture, which add up to 100. They estimate what grows there, so the threshold plays no
 * part: a plant counts as crop or weed where that is twice as likely as the other, and otherwise as unsure.
 */
typedef struct ws_ground_cover {
    double soil, crop, weed, unsure;
} ws_ground_cover;

/* The pointers belong to the segmenter and hold until its next use. */
typedef struct ws_segmentation {
    const uint8_t *classes; /* a ws_class or WS_CLASS_UNSURE per pixel, in rows without gaps */
    int width, height;
    uint64_t pixels[WS_CLASS_COUNT]; /* of each class; those of WS_WEED are to be treated */
    ws_probabilities probabilities;
    ws_ground_cover cover;
    const ws_plant *plants; /* from the top down, in the class map's pixels */
    int plant_count;
    /* The model does not recognise the picture. All plants are then unsure, unless the most likely class was
     * asked for. A model that has no record of its fields recognises everything. */
    bool unfamiliar;
    bool shrunk; /* the picture was large and of unknown scale, so small plants may have vanished in resizing
                  */
} ws_segmentation;

/* `model` must outlive the segmenter. `options` may be NULL. */
ws_status ws_segmenter_create(const ws_model *model, const ws_segment_options *options,
                              ws_segmenter **segmenter, ws_error *err);
void ws_segmenter_free(ws_segmenter *segmenter);

/* Gives a class map of the frame's size. Allocates only when the format or size is not one of the last few
 * that the segmenter has seen, or for more plants than ever before. A model that answers with anything but
 * probabilities gives an error and no map. */
ws_status ws_segment_frame(ws_segmenter *segmenter, const ws_frame *frame, ws_segmentation *result,
                           ws_error *err);
/* The same, with a class map of `width` x `height` that spans the frame. */
ws_status ws_segment_frame_to_size(ws_segmenter *segmenter, const ws_frame *frame, int width, int height,
                                   ws_segmentation *result, ws_error *err);
/* Reads an image file and gives a class map at the size of the upright picture. */
ws_status ws_segment_file(ws_segmenter *segmenter, const char *path, ws_segmentation *result, ws_error *err);

#ifdef __cplusplus
}
#endif

#endif
