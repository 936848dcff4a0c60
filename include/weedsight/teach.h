/* Teaching a model a new crop from pictures without labels: from the crop's rows, from answers about single
 * plants, or from both.
 *
 * ws_teach does it all in one call, where rows or a taps file leave nothing to ask. With a person:
 *
 *     open, add pictures, study, then ask and answer for a while;
 *     train, show the last look, and train again if an answer there called for it; finish. */
#ifndef WEEDSIGHT_TEACH_H
#define WEEDSIGHT_TEACH_H

#include <weedsight/segment.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One thread drives a lesson at a time. Nothing that it hands out outlives it. */
typedef struct ws_lesson ws_lesson;

/* Zeros are the defaults. The texts are copied. */
typedef struct ws_teach_options {
    const char *crop; /* its name, which the model will carry; needed to train */
    /* The taps file, a CSV of image,x,y,label. It is read if it exists, and each new answer is in it before
     * ws_lesson_answer returns. NULL keeps answers in memory only. */
    const char *taps;
    bool rows;           /* the crop stands in rows: find them in each picture that came without its own */
    const char *from;    /* the float model to start from; NULL for the built-in one */
    const char *teacher; /* DINOv2's safetensors file or its folder; NULL downloads it on first use */
    bool large;          /* also keep the teacher with its head, as MODEL-large.onnx */
    double mm_per_pixel; /* of the pictures that came without a scale of their own; 0 if unknown */
    double minutes;      /* bounds studying and training, but not a download or a person's time */
    int max_pictures;    /* of more, an even spread is studied, and always those with taps; 0 for 40 */
    int threads;         /* 0 for one per core */
    uint64_t seed;
    /* These may be NULL. They are called on the thread that drives the lesson. `fraction` is how much of the
     * present stage is done, or negative if that is unknown. If `progress` returns false, the call at work
     * ends with WS_ERR_INTERRUPTED. No answer is lost, and the call may be made again. */
    bool (*progress)(void *context, double fraction, const char *text);
    void (*note)(void *context, const char *text); /* a warning, or something else that is worth a line */
    void *context;
    int steps; /* of training; 0 for the usual. More take longer, and find somewhat more weeds. */
} ws_teach_options;

/* The middle of a crop row, through two points in pixels of the picture, and its width there. */
typedef struct ws_row_line {
    float x[2], y[2];
    float width_px;
} ws_row_line;

/* What a caller may know about a picture beyond its pixels. */
typedef struct ws_picture_facts {
    double mm_per_pixel;
    const ws_row_line *rows;
    int row_count;
} ws_picture_facts;

ws_status ws_lesson_open(const ws_teach_options *options, ws_lesson **lesson, ws_error *err);
void ws_lesson_free(ws_lesson *lesson);

/* Adds a picture, a video, or a folder of them or with them in images/. They are read when they are studied.
 * The taps file knows a picture by its file name, and frame 12 of a video as NAME.mp4#12. A georeferenced
 * mosaic is cut into pieces at once, which have its scale and are known as NAME.tif@COLUMN_ROW. `facts` may
 * be NULL. */
ws_status ws_lesson_add(ws_lesson *lesson, const char *path, const ws_picture_facts *facts, ws_error *err);
/* Adds a copy of a picture in memory, which the taps file knows as `name`. */
ws_status ws_lesson_add_frame(ws_lesson *lesson, const char *name, const ws_frame *frame,
                              const ws_picture_facts *facts, ws_error *err);

/* Finds the plants and the rows, runs the teacher on each picture, and learns from the taps file. That takes
 * about half a second a picture. It fails if there are no plants. No pictures can be added afterwards, and
 * every call below needs it. */
ws_status ws_lesson_study(ws_lesson *lesson, ws_error *err);

/* The taps file spells these "crop", "weed", "soil" and "skip". */
typedef enum ws_answer {
    WS_ANSWER_NONE,
    WS_ANSWER_CROP,
    WS_ANSWER_WEED,
    WS_ANSWER_NOT_A_PLANT,
    WS_ANSWER_SKIP /* teaches nothing, and is not asked again */
} ws_answer;

/* A plant, or a part of a clump. Places are in pixels of the upright original, as in the taps file. */
typedef struct ws_plant_question {
    int plant;   /* its number in the lesson, from 0 */
    int picture; /* likewise */
    ws_box box;
    float x, y;             /* a point on its leaves */
    float weed_probability; /* by what has been learnt so far */
    ws_verdict verdict;
    ws_answer answer;
} ws_plant_question;

typedef struct ws_lesson_state {
    int pictures, plants;
    int pictures_with_rows;
    int crop_answers, weed_answers, other_answers; /* with those of the taps file */
    int unsure_plants;
    bool can_undo;
    bool can_train; /* there are examples of both crop and weed; if not, ws_lesson_train says what lacks */
    bool trained;   /* there is a model, and no answer since then contradicts it */
} ws_lesson_state;

ws_lesson_state ws_lesson_describe(const ws_lesson *lesson);

/* The plant whose answer would teach most. It is the same until an answer changes that. False if every plant
 * has been answered. */
bool ws_lesson_ask(ws_lesson *lesson, ws_plant_question *question);
/* False if there is no plant of that number. */
bool ws_lesson_plant(const ws_lesson *lesson, int plant, ws_plant_question *question);
/* The number of the plant at or just beside this point, or -1. */
int ws_lesson_plant_at(const ws_lesson *lesson, int picture, float x, float y);
/* Saves the answer, which replaces an earlier one about that plant, and learns from it at once. */
ws_status ws_lesson_answer(ws_lesson *lesson, int plant, ws_answer answer, ws_error *err);
/* Takes back the last answer, which may be one from the taps file. `plant` gets its number, or is NULL. */
ws_status ws_lesson_undo(ws_lesson *lesson, int *plant, ws_error *err);

/* A picture as the lesson keeps it, which may be smaller than the original. */
typedef struct ws_lesson_picture {
    const char *name;
    ws_frame frame;               /* RGB */
    int full_width, full_height;  /* of the upright original */
    const uint8_t *classes;       /* for each pixel of `frame`, a ws_class or WS_CLASS_UNSURE */
    int first_plant, plant_count; /* its plants have the numbers from first_plant on */
    const ws_row_line *rows;      /* in pixels of the original */
    int row_count;
} ws_lesson_picture;

/* `classes` shows what has been learnt so far, and holds until the next call of this function. */
ws_status ws_lesson_view(ws_lesson *lesson, int picture, ws_lesson_picture *view, ws_error *err);

/* Trains the small model on what has been learnt, in memory. That takes about a minute on two cores, and less
 * the second time. */
ws_status ws_lesson_train(ws_lesson *lesson, ws_error *err);

/* The last look: up to `most` unanswered plants that the trained model would treat, with those first that
 * look most like crop. Returns their number. Answer them as any others. An answer of crop clears `trained`,
 * and training again mends the model. */
int ws_lesson_last_look(ws_lesson *lesson, ws_plant_question *plants, int most);

/* Counts only. None of them is a promise about other pictures. */
typedef struct ws_teach_report {
    int pictures, plants, pictures_with_rows;
    int crop_answers, weed_answers;
    int doubted_answers; /* that go against all the other evidence */
    /* Plants that a person named, in pictures or places that the small model did not train on. */
    int checked_crops, checked_crops_harmed, checked_weeds, checked_weeds_found;
    int plants_treated; /* of `plants`, by the new model */
    double weed_threshold;
    double mm_per_pixel; /* at the model's input, or 0 if unknown */
    double seconds;      /* of studying and training */
    char harm[512];      /* what is known of crop harm, in sentences for a person */
} ws_teach_report;

/* Finds out before the long work whether ws_lesson_finish could write `output`. */
ws_status ws_lesson_check_output(const ws_lesson *lesson, const char *output, ws_error *err);

/* Trains unless the lesson is `trained`, and writes the int8 model to `output`. `report` may be NULL. */
ws_status ws_lesson_finish(ws_lesson *lesson, const char *output, ws_teach_report *report, ws_error *err);

/* Opens a lesson, adds the `inputs`, studies them and finishes. It needs `rows` or `taps` in the options. */
ws_status ws_teach(const char *const *inputs, int input_count, const char *output,
                   const ws_teach_options *options, ws_teach_report *report, ws_error *err);

#ifdef __cplusplus
}
#endif

#endif
