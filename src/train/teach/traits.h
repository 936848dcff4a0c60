/* The teacher's features of each plant, cut down to the few ways in which this field's plants differ most. */
#ifndef WS_TRAIN_TEACH_TRAITS_H
#define WS_TRAIN_TEACH_TRAITS_H

#include "train/teach/lesson.h"

/* Fills the lesson's `traits`. */
ws_status ws_traits_find(ws_lesson *lesson, ws_error *err);

/* How much a plant counts, from 0 to 1: specks count for less, and large plants for no more than small. */
static inline float ws_plant_weight(const ws_studied_plant *plant)
{
    return fminf((float)plant->cells / (2 * WS_LEAST_SHOWN_CELLS), 1);
}

/* Work on all plants at once takes every one in this many, which bounds its time. */
static inline int ws_plant_step(const ws_lesson *lesson)
{
    return 1 + lesson->plant_count / 3000;
}

#endif
