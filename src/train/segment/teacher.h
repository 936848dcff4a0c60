/* A model that labels images and video for a student. */
#ifndef WS_TRAIN_SEGMENT_TEACHER_H
#define WS_TRAIN_SEGMENT_TEACHER_H

#include "base/ranks.h"
#include "data/sampling/stream.h"
#include "eval/agreement.h"

typedef struct ws_teaching {
    const char *teacher;       /* a model file or an ensemble's folder */
    const char *const *inputs; /* images, videos and folders of them */
    int input_count;
    int every;             /* of a video's frames, each this many is taken */
    double share;          /* of a batch that is unlabelled */
    const char *folder;    /* for the soft labels */
    const ws_ranks *ranks; /* that share the labelling */
} ws_teaching;

typedef struct ws_taught {
    int frames;             /* that the student learns from */
    int computed;           /* of those, the ones whose labels were not in the folder already */
    int left_out;           /* because they are also set aside or in val */
    int failed;             /* inputs that could not be read, or not to their end */
    ws_agreement agreement; /* of the student with the teacher */
} ws_taught;

typedef struct ws_teacher ws_teacher;

/* Loads the model and lists the inputs. `data` is the student's. Borrows all its arguments. The
 * caller frees `teacher`, on failure too. */
ws_status ws_teacher_open(const ws_teaching *teaching, const ws_corpus_options *data, ws_pool *pool,
                          const ws_progress *progress, ws_teacher **teacher, ws_error *err);
void ws_teacher_free(ws_teacher *teacher);

const ws_model *ws_teacher_model(const ws_teacher *teacher);

/* As ws_output_check, with the teacher's files as the inputs. */
ws_status ws_teacher_check_output(const ws_teacher *teacher, const char *output, ws_error *err);

/* Computes the labels that the folder lacks. An input that cannot be read is noted and skipped. The stream
 * belongs to the teacher. */
ws_status ws_teacher_label(ws_teacher *teacher, int working_size, uint64_t seed, ws_stream **stream,
                           ws_taught *taught, ws_error *err);

/* All that a rank other than the leader does: its share of the leader's ws_teacher_label. */
ws_status ws_teacher_assist(const ws_teaching *teaching, const ws_corpus_options *data, ws_pool *pool,
                            const ws_progress *progress, ws_error *err);

ws_status ws_teacher_compare(const ws_teacher *teacher, const ws_model *student, ws_agreement *agreement,
                             ws_error *err);

#endif
