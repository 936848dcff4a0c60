/* What the tools truly acted on, and what that did to the true plants. Only the last metres are kept, and
 * plants are scored as they fall behind, so a pass of any length takes the same memory. */
#ifndef WS_SIM_SCORE_H
#define WS_SIM_SCORE_H

#include "control/geometry/camera_model.h"
#include "sim/terrain.h"

typedef enum ws_outcome {
    WS_PLANT_UNSCORED, /* beside the tools, or not reached yet */
    WS_CROP_SPARED,
    WS_CROP_HIT,
    WS_WEED_HIT,
    WS_WEED_MISSED,
    WS_WEED_EXCUSED /* missed, but too small or too near the crop to count */
} ws_outcome;

enum { WS_SETTLING_MM = 20000 }; /* in which a machine should have measured itself */

typedef struct ws_hits {
    uint64_t weeds, weeds_hit; /* all whose centre passed between the outermost tools */
    uint64_t fair_weeds,
        fair_weeds_hit; /* of at least 1 cm2, that a passing tool could reach without entering a margin */
    uint64_t late_weeds, late_weeds_hit; /* the fair ones beyond WS_SETTLING_MM */
    uint64_t crops, crops_hit;           /* hit on more than 5% of their area */
    double ground_m2, treated_m2;
} ws_hits;

typedef struct ws_score {
    const ws_terrain *terrain;
    const ws_machine *machine;
    double length_mm, lag_mm;
    ws_ground_box bar; /* around the tools */
    int ring_rows;
    uint8_t *treated;    /* a ring of the terrain's rows */
    ws_pose *poses;      /* of the machine, when its origin first reached each of those */
    int64_t reached_row; /* by the origin */
    int64_t lap;         /* of the next plant to score */
    int next_plant;
    uint8_t *outcomes; /* for each plant, the last time that it was passed */
    ws_hits hits;
    ws_region memory;
} ws_score;

/* Scores the ground from y = 0 to `length_mm`, for a machine that starts at `start` and reverses by
 * `reverse_mm` at most. Borrows the terrain and the machine. The caller frees `score`, on failure too. */
ws_status ws_score_init(ws_score *score, const ws_terrain *terrain, const ws_machine *machine,
                        double length_mm, ws_pose start, double reverse_mm, ws_error *err);
void ws_score_free(ws_score *score);

void ws_score_move(ws_score *score, ws_pose machine);
/* Tool `index` has acted while the machine went from one pose to another nearby. */
void ws_score_treat(ws_score *score, int index, ws_pose from, ws_pose to);
/* Scores the plants that are left. */
void ws_score_finish(ws_score *score);

/* Rows count on from lap to lap. */
bool ws_score_is_treated(const ws_score *score, int column, int64_t row);

/* The last metres of the pass as a JPEG, with the way from left to right. */
ws_status ws_score_draw(const ws_score *score, const char *path, ws_error *err);

enum { WS_DRAWN_MM = 3500 };

#endif
