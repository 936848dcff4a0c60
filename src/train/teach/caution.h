/* The threshold of a taught model, and what is known of the harm that it does. */
#ifndef WS_TRAIN_TEACH_CAUTION_H
#define WS_TRAIN_TEACH_CAUTION_H

#include "train/teach/lesson.h"

/* Runs `model` on every picture, sets each plant's `treated_below`, and gives the model and the lesson a
 * threshold. */
ws_status ws_caution_choose(ws_lesson *lesson, ws_graph *model, ws_error *err);

ws_teach_report ws_caution_report(const ws_lesson *lesson);

#endif
