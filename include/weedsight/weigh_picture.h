/* What `weedsight weigh` does with one picture: it finds the plants, weighs them, and doses the weeds. */
#ifndef WEEDSIGHT_WEIGH_PICTURE_H
#define WEEDSIGHT_WEIGH_PICTURE_H

#include <weedsight/weigh.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One thread drives a picture weigher at a time. */
typedef struct ws_picture_weigher ws_picture_weigher;

/* Only the weight models are needed. Nothing here has to outlive the call that takes it. */
typedef struct ws_picture_weigher_options {
    const char *const *models; /* paths: one for all species, or several that know different ones */
    int model_count;
    const char *detector;         /* of the model that finds the plants and names them */
    const char *product;          /* of the product file, to give each weed a dose */
    const ws_rgbd_camera *camera; /* of the frames that come with depth; a file has its own camera.json */
    int threads, views;           /* as in ws_weigh_options */
    double min_score;             /* as in ws_detect_options */
} ws_picture_weigher_options;

typedef struct ws_known_plant {
    ws_box box;
    const char *species; /* NULL if unknown */
    ws_verdict verdict;  /* a weed to treat still becomes unsure where it lies on a plant that is not one */
} ws_known_plant;

/* Stands in for a detector. Without either, a picture is one plant. */
typedef struct ws_known_plants {
    const ws_known_plant *plants; /* NULL if the picture is one plant, of `species` */
    int count;
    const char *species;
} ws_known_plants;

/* `plants` belongs to the weigher and holds until its next use. It borrows the names of the known plants. */
typedef struct ws_weighed_picture {
    const ws_plant *plants;
    int count;
    double ground_m2;      /* that the picture shows; 0 if unknown */
    bool unfamiliar;       /* to the detector */
    ws_dose_summary doses; /* zeros without a product */
} ws_weighed_picture;

ws_status ws_picture_weigher_create(const ws_picture_weigher_options *options, ws_picture_weigher **weigher,
                                    ws_error *err);
void ws_picture_weigher_free(ws_picture_weigher *weigher);

/* `depth` is as the camera gives it, and is registered here if the camera has a depth lens. Its unit is the
 * camera's, whatever it says itself. It may be NULL if no model needs it, and so may `known`. A frame whose
 * depth is all holes is no failure: its plants are not weighed. */
ws_status ws_weigh_picture_frame(ws_picture_weigher *weigher, const ws_frame *colour, const ws_depth *depth,
                                 const ws_known_plants *known, ws_weighed_picture *result, ws_error *err);
/* For PART/images/STEM.jpg, with PART/depth/STEM.png and PART/camera.json. Reads no labels. */
ws_status ws_weigh_picture_file(ws_picture_weigher *weigher, const char *path, const ws_known_plants *known,
                                ws_weighed_picture *result, ws_error *err);

#ifdef __cplusplus
}
#endif

#endif
