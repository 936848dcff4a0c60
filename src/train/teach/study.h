#ifndef WS_TRAIN_TEACH_STUDY_H
#define WS_TRAIN_TEACH_STUDY_H

#include "train/teach/lesson.h"

/* Frees the pictures and all that was found in them. */
void ws_study_forget(ws_lesson *lesson);

#endif
