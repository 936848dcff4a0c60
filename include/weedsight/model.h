/* A trained network and what it says about itself. */
#ifndef WEEDSIGHT_MODEL_H
#define WEEDSIGHT_MODEL_H

#include <stddef.h>

#include <weedsight/status.h>

/* Never changes once loaded, so any number of threads and segmenters may share one. */
typedef struct ws_model ws_model;

/* The texts are for people, and empty where the model does not say. */
typedef struct ws_model_info {
    const char *crops; /* such as "peanut, soy, bean": any other plant may be called weed */
    const char *architecture, *credits, *licence;
    const char *left_out; /* images whose labels training ignored: stems, with commas between */
    int working_size;     /* pictures are resized until their shorter side has this many pixels */
    int size_multiple;    /* the network's input is padded to a multiple of this */
    double mm_per_pixel;  /* the ground scale at the network's input in training, or 0 if unknown */
    /* How far weed must outweigh the crop nearby, from 0 to 1. At 0 the most likely class decides. */
    double weed_threshold;
    /* The percentage of crop that the threshold let be called weed on the images that it was chosen on, at
     * most; 0 if none was chosen. */
    double crop_budget;
    double set_aside; /* the percentage of each train part that training left out, or 0 */
} ws_model_info;

/* Reads an ONNX file that Weedsight wrote, or an ensemble's folder. A NULL path gives the built-in model. */
ws_status ws_model_load(const char *path, ws_model **model, ws_error *err);
/* The same from a file's bytes, which are not needed afterwards. */
ws_status ws_model_parse(const void *bytes, size_t size, ws_model **model, ws_error *err);
void ws_model_free(ws_model *model);

/* Belongs to the model. */
const ws_model_info *ws_model_describe(const ws_model *model);

#endif
