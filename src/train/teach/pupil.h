/* Training a network on a lesson's pictures, with what is believed of their plants as the labels. */
#ifndef WS_TRAIN_TEACH_PUPIL_H
#define WS_TRAIN_TEACH_PUPIL_H

#include "train/loop/loop.h"
#include "train/teach/lesson.h"

enum { WS_PUPIL_CROP = 160, WS_PUPIL_BATCH = 8 };

/* Plants that samples are aimed at. */
typedef enum ws_aim { WS_AIM_CROP, WS_AIM_WEED, WS_AIM_ANSWERED, WS_AIM_LOOKED, WS_AIMS } ws_aim;

typedef struct ws_pupil {
    ws_lesson *lesson;
    ws_corpus_set set;
    struct ws_aim_list {
        int *plants, count;
    } aims[WS_AIMS];
    float *areas, *scratch;
    ws_region memory;
} ws_pupil;

/* Sets some pictures aside and labels all. The caller frees the memory, on failure too. */
ws_status ws_pupil_init(ws_pupil *pupil, ws_lesson *lesson, ws_error *err);

ws_status ws_pupil_train(ws_pupil *pupil, ws_graph *model, const ws_schedule *schedule, ws_error *err);
/* The caller frees `int8`, on failure too. */
ws_status ws_pupil_quantize(ws_pupil *pupil, const ws_graph *model, ws_graph *int8, ws_error *err);
/* Has the finished model recognise this field, and no other. */
ws_status ws_pupil_record_field(const ws_pupil *pupil, ws_graph *model, ws_error *err);

#endif
