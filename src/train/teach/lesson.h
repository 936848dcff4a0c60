/* What a lesson holds. docs/internals/training.md tells how its steps fit together. */
#ifndef WS_TRAIN_TEACH_LESSON_H
#define WS_TRAIN_TEACH_LESSON_H

#include "base/pool.h"
#include "base/progress.h"
#include "data/sampling/augment.h"
#include "graph/graph.h"
#include "train/teach/logistic.h"
#include "train/teach/taps_file.h"

/* A plant of fewer cells is learnt from, but is too small to show to a person or to count. */
enum { WS_LEAST_SHOWN_CELLS = 6 };

/* A picture, a video, or a copy of a caller's frame. */
typedef struct ws_lesson_source {
    const char *path;
    const char *name; /* in the taps file: that of the file, or its path if another file has that name */
    bool video;
    ws_frame frame; /* has no planes unless it is the caller's */
    ws_picture_facts facts;
} ws_lesson_source;

/* Its grid has a cell for every WS_CELL_PIXELS of the kept picture, each way. */
typedef struct ws_studied_picture {
    const char *name;
    int source, frame;
    ws_picture kept; /* at the network's scale */
    ws_frame shown;  /* the same in RGB, once it has been asked for */
    int columns, rows;
    uint8_t *cover; /* of each cell: the probability of a plant, of 255 */
    int *plants;    /* of each cell: its plant's number, or -1 */
    int first_plant, plant_count;
    const ws_row_line *lines;
    int line_count;
    bool aside; /* the small model does not train on it */
} ws_studied_picture;

/* Neighbouring cells that look alike to the teacher. A clump is all that touches. */
typedef struct ws_studied_plant {
    int picture, cells;
    int clump;    /* the number of one of its plants */
    ws_box box;   /* in cells */
    int x, y;     /* a cell near its middle */
    float cover;  /* the mean probability of a plant */
    bool at_edge; /* of the picture, so it may be the tip of something larger */
    float *features;
    float row_weed, row_weight; /* what the rows say: its probability of weed, and how much that counts */
    ws_answer answer;
    bool doubted;        /* the answer goes against all else */
    bool looked;         /* it was answered while the model would have treated it */
    float weed;          /* the probability, by all that is known */
    bool soil;           /* it is like those that were called no plant */
    float treated_below; /* the small model treats it under any lower threshold */
} ws_studied_plant;

struct ws_lesson {
    ws_teach_options options;
    ws_pool *pool;
    ws_progress progress;
    atomic_bool stop;
    double spent_s, entered_s; /* of finished calls; the clock at the start of the present one */
    double picture_s;          /* what studying one took, as a measure of this computer */

    ws_lesson_source *sources;
    int source_count;
    ws_tap_list taps;

    bool studied;
    ws_studied_picture *pictures;
    ws_studied_plant *plants;
    int picture_count, plant_count;
    int feature_count;
    double mm_per_pixel; /* of the kept pictures, or 0 */
    ws_traits *traits;   /* of each plant */
    ws_example_set examples;
    ws_logistic weeds;
    bool knows_both; /* there are examples of crop and of weed */
    ws_region study_memory;

    ws_graph start, small, int8; /* the float model as it came, and as it has been trained */
    ws_model_info start_info;
    bool trained;
    int trained_taps; /* how many there were then */
    double threshold;

    ws_image classes;
    ws_region memory;
};

/* Brackets a long call: routes `progress` to the caller's functions, and counts the time. */
ws_lesson *ws_lesson_enter(ws_lesson *lesson);
void ws_lesson_leave(ws_lesson **lesson);
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration */
#define WS_IN_LESSON(lesson)                                                                                 \
    ws_lesson *entered_ __attribute__((cleanup(ws_lesson_leave), unused)) = ws_lesson_enter(lesson)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Shows progress, and fails if the caller wants to stop. */
ws_status ws_lesson_tick(ws_lesson *lesson, double fraction, const char *text, ws_error *err);
/* What `minutes` still allows; infinite without it. */
double ws_lesson_seconds_left(const ws_lesson *lesson);
ws_status ws_lesson_check_studied(const ws_lesson *lesson, ws_error *err);

/* Pixels of the upright original to a cell. */
static inline float ws_cell_side_px(const ws_studied_picture *picture)
{
    const ws_image *image = &picture->kept.image;
    return WS_CELL_PIXELS * (float)image->full_width / (float)image->frame.width;
}

#endif
