/* A lesson's taps, as answers about its plants. */
#ifndef WS_TRAIN_TEACH_ANSWERS_H
#define WS_TRAIN_TEACH_ANSWERS_H

#include "train/teach/lesson.h"

/* Finds the plant of each tap from the file, notes the taps that are of no use, and learns from the rest. */
ws_status ws_answers_from_taps(ws_lesson *lesson, ws_error *err);

#endif
