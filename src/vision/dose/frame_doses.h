/* From pixels to doses, a frame at a time: find the plants or take their boxes, weigh them, and dose the
 * weeds. */
#ifndef WS_VISION_DOSE_FRAME_DOSES_H
#define WS_VISION_DOSE_FRAME_DOSES_H

#include <weedsight/weigh.h>

#include "base/pool.h"
#include "image/image.h"

/* All is borrowed. */
typedef struct ws_survey_setup {
    const ws_model *const *models;
    int model_count;
    int views;                /* 0 for each model's own */
    const ws_model *detector; /* or NULL */
    double min_score;
    const char *species;       /* of a picture that is one plant, or NULL */
    const ws_product *product; /* or NULL */
} ws_survey_setup;

typedef struct ws_surveyed {
    ws_weigh_target target;
    ws_role role;
    bool may_be_crop; /* as in ws_dose_plant */
    ws_weight weight;
    ws_dose dose; /* zeros without a product; its volume is NaN where nothing tells the picture's scale */
} ws_surveyed;

/* A picture's plants, of which the caller has set the targets and roles. */
typedef struct ws_given_plants {
    const ws_surveyed *plants; /* NULL if the picture is one plant, of `species` */
    int count;
    int width, height; /* of the picture that the boxes are for; 0 if unknown */
    bool detected;     /* the boxes are a model's, not labels */
    const char *species;
} ws_given_plants;

/* One thread drives a survey at a time. */
typedef struct ws_survey {
    ws_surveyed *plants; /* of the last frame */
    int count;
    bool whole;       /* it was taken as one plant */
    double ground_m2; /* that it showed; 0 if unknown */

    ws_survey_setup setup;
    ws_detector *detector;
    ws_weigher *weigher;
    ws_weigh_target *targets;
    ws_weight *weights;
    int capacity;
} ws_survey;

/* The caller ends it, on failure too. */
ws_status ws_survey_begin(ws_survey *survey, const ws_survey_setup *setup, ws_pool *pool, ws_error *err);
void ws_survey_end(ws_survey *survey);

/* The plants are the detector's, or else those `given`, or else the picture is one plant. */
ws_status ws_survey_frame(ws_survey *survey, const ws_weigh_input *input, const ws_given_plants *given,
                          ws_error *err);

/* Draws each plant's box, species, grams and dose on an RGBX copy of the frame. */
ws_status ws_survey_draw(const ws_survey *survey, const ws_frame *frame, ws_image *overlay, ws_error *err);

#endif
