/* What the rows and the answers together say about every plant. */
#ifndef WS_TRAIN_TEACH_BELIEFS_H
#define WS_TRAIN_TEACH_BELIEFS_H

#include "train/teach/lesson.h"

/* Learns afresh from the plants' answers and rows. Allocates nothing. */
void ws_beliefs_update(ws_lesson *lesson);

/* A ws_class, or WS_CLASS_UNSURE. */
int ws_believed_class(const ws_studied_plant *plant);

/* Writes that for each pixel of the kept picture into the lesson's `classes`. */
ws_status ws_beliefs_draw(ws_lesson *lesson, const ws_studied_picture *picture, ws_error *err);

/* Says what lacks, unless there are plants of both kinds to train on. */
ws_status ws_beliefs_check(const ws_lesson *lesson, ws_error *err);

#endif
