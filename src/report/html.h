/* The parts that all HTML reports share. A report is one file that loads nothing else. */
#ifndef WS_REPORT_HTML_H
#define WS_REPORT_HTML_H

#include <stdio.h>

#include <weedsight/frame.h>
#include <weedsight/model.h>

#include "eval/history.h"
#include "eval/kept_picture.h"

/* The head, and a table of facts about the model in the file `model`. `history` is NULL without training. */
void ws_html_begin(FILE *out, const char *model, const ws_model_info *info, const ws_history *history);
/* Escapes a user's text. The other calls write theirs as it is. */
void ws_html_text(FILE *out, const char *text);
/* What was scored, escaped: "soy, val". */
void ws_html_part(FILE *out, const char *data, const char *part, bool synthetic);
/* The curves of the loss and of the score on the images set aside, whose axis is called `score`. */
void ws_html_training(FILE *out, const ws_history *history, const char *score);

void ws_html_picture(FILE *out, const char *description, ws_jpeg_bytes jpeg);

#endif
