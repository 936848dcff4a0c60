/* Finding the crop's rows, and what they say about each plant. */
#ifndef WS_TRAIN_TEACH_ROWS_H
#define WS_TRAIN_TEACH_ROWS_H

#include "train/teach/lesson.h"

/* Takes away the lines that the caller gave where plants do not stand clearly thicker on them than between. A
 * pass that was driven beside the rows would otherwise teach that the crop is weed. */
void ws_rows_check_given(ws_lesson *lesson);

/* Gives lines to the pictures that have none and show rows. If too few do, none gets any. */
ws_status ws_rows_find(ws_lesson *lesson, ws_error *err);

/* Sets each plant's `row_weed` and `row_weight`. Plants between rows are nearly all weeds, and those in rows
 * are crop unless they look like those between. The weights stay 0 unless there are plants in both places. */
ws_status ws_rows_learn(ws_lesson *lesson, ws_error *err);

#endif
