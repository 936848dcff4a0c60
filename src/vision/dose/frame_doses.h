/* From pixels to doses, a frame at a time: find the plants or take their boxes, weigh them, and dose the
 * weeds. */
#ifndef WS_VISION_DOSE_FRAME_DOSES_H
#define WS_VISION_DOSE_FRAME_DOSES_H

#include "base/pool.h"
#include "image/image.h"
#include "vision/detect/detected_plants.h"
#include "vision/dose/dose_setup.h"

/* What is known of a picture's plants without a detector. */
typedef struct ws_given_plants {
    const ws_plant *plants; /* with their verdicts; NULL if the picture is one plant, of `species` */
    int count;
    int width, height; /* of the picture that the boxes are for; 0 if unknown */
    const char *species;
} ws_given_plants;

/* One thread drives a doser at a time. */
typedef struct ws_doser {
    ws_detected_plants list; /* of the last frame */
    bool whole;              /* it was taken as one plant */
    bool unfamiliar;         /* to the detector */
    double ground_m2;        /* that it showed; 0 if unknown */

    const ws_dose_setup *setup;
    ws_detector *detector; /* these two are NULL where the setup has no model for them */
    ws_weigher *weigher;
} ws_doser;

/* Borrows the setup and the pool. The caller ends it, on failure too. */
ws_status ws_doser_begin(ws_doser *doser, const ws_dose_setup *setup, ws_pool *pool, ws_error *err);
void ws_doser_end(ws_doser *doser);

/* The plants are the detector's, or else those `given`, or else the picture is one plant. */
ws_status ws_doser_take_frame(ws_doser *doser, const ws_weigh_input *input, const ws_given_plants *given,
                              ws_error *err);

/* Its two steps, for a caller that doses only some of the plants. The first fills the list from what the
 * detector found. The second sets weights and, with a product, doses. A dose is for `area_cm2`, or else for
 * the ground under the box; its volume is NaN where nothing tells the picture's scale. */
ws_status ws_doser_decide(ws_doser *doser, const ws_detections *found, ws_error *err);
ws_status ws_doser_dose(ws_doser *doser, const ws_weigh_input *input, ws_plant *plants, int count,
                        ws_error *err);

/* What ws_dose_for and ws_dose_tally_add take. */
ws_dose_plant ws_plant_to_dose(const ws_plant *plant);

/* Draws each plant's box, species, grams and dose on an RGBX copy of the doser's last frame. */
ws_status ws_draw_doses(const ws_doser *doser, const ws_frame *frame, ws_image *overlay, ws_error *err);

#endif
