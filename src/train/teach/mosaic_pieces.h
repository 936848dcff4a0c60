/* A mosaic as pictures to teach from: pieces of it at the model's scale, as large as the model's own photos.
 */
#ifndef WS_TRAIN_TEACH_MOSAIC_PIECES_H
#define WS_TRAIN_TEACH_MOSAIC_PIECES_H

#include "train/teach/lesson.h"

typedef ws_status ws_piece_fn(ws_lesson *lesson, const char *name, const ws_frame *frame,
                              const ws_picture_facts *facts, ws_error *err);

/* Calls `add` for an even spread of `wanted` pieces, and for all that have taps, each as PATH@COLUMN_ROW.
 * Taps in the mosaic's own pixels move to their pieces. Does nothing for an ordinary picture, and then clears
 * *is_mosaic. */
ws_status ws_mosaic_pieces_add(ws_lesson *lesson, const char *path, int wanted, ws_piece_fn *add,
                               bool *is_mosaic, ws_error *err);

#endif
