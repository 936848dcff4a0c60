/* A trained network and what it says about itself. */
#ifndef WEEDSIGHT_MODEL_H
#define WEEDSIGHT_MODEL_H

#include <stdbool.h>
#include <stddef.h>

#include <weedsight/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Never changes once loaded, so any number of threads and segmenters may share one. */
typedef struct ws_model ws_model;

typedef enum ws_model_task { WS_TASK_SEGMENT, WS_TASK_DETECT, WS_TASK_WEIGH, WS_TASK_COUNT } ws_model_task;
typedef enum ws_role { WS_ROLE_CROP, WS_ROLE_WEED, WS_ROLE_COUNT } ws_role;

/* "segment", "detect" or "weigh". */
const char *ws_task_name(ws_model_task task);
/* "crop" or "weed". */
const char *ws_role_name(ws_role role);

typedef struct ws_species {
    const char *name;
    ws_role role;
} ws_species;

enum { WS_MAX_SPECIES = 256 };

/* The texts are for people, and empty where the model does not say. */
typedef struct ws_model_info {
    ws_model_task task;
    const char *crops; /* such as "peanut, soy, bean": any other plant may be called weed */
    const char *architecture, *credits, *licence;
    const char *left_out; /* images whose labels training ignored: stems, with commas between */
    int working_size;     /* pictures are resized until their shorter side has this many pixels */
    int size_multiple;    /* the network's input is padded to a multiple of this */
    /* If not 0, pictures are instead fitted inside this size and centred on grey, as Ultralytics does. The
     * grey fills all of it if `fixed_size`, and otherwise reaches the next multiple. */
    int fit_width, fit_height;
    bool fixed_size;
    double mm_per_pixel; /* the ground scale at the network's input in training, or 0 if unknown */
    /* The weed probability that a plant needs to be treated, up to 1. At 0 the most likely class decides. */
    double weed_threshold;
    /* The percentage of crop plants that the threshold was allowed to harm, in the images that chose it; 0 if
     * none was chosen. Other images may fare worse. */
    double crop_budget;
    /* The model has format 1, whose threshold and budget were for the crop's area. `weed_threshold` is the
     * stricter one that stands for it, and no budget of plants was ever checked. */
    bool budget_by_area;
    double set_aside; /* the percentage of each train part that training left out, or 0 */
    double min_score; /* below which a detector drops a box by default */
    bool stems;       /* a detector has learnt where stems are */
    /* What a detector tells apart, or what a weight model can weigh. None for segmentation. */
    int species_count;
    ws_species species[WS_MAX_SPECIES];
    /* If over 1, the model was trained at scales up to this many times finer and coarser than `mm_per_pixel`,
     * so a picture of known scale is resized only as far as that needs. */
    double scale_tolerance;
} ws_model_info;

/* Reads an ONNX file that Weedsight wrote, a detector that Ultralytics exported, or an ensemble's folder. A
 * NULL path gives the built-in model. */
ws_status ws_model_load(const char *path, ws_model **model, ws_error *err);
/* The same, for pictures of one crop. A model that knows several then tells weeds from that crop, with that
 * crop's threshold. A crop that is not among the model's is refused, and NULL names none. */
ws_status ws_model_load_for_crop(const char *path, const char *crop, ws_model **model, ws_error *err);
/* The same from a model that is loaded already, whose weights it shares. `model` must outlive `for_crop`. */
ws_status ws_model_for_crop(const ws_model *model, const char *crop, ws_model **for_crop, ws_error *err);
/* As ws_model_load, from a file's bytes, which are not needed afterwards. */
ws_status ws_model_parse(const void *bytes, size_t size, ws_model **model, ws_error *err);
void ws_model_free(ws_model *model);

/* Belongs to the model. */
const ws_model_info *ws_model_describe(const ws_model *model);

#ifdef __cplusplus
}
#endif

#endif
