/* Writing results into MACHINE.ini. Only the values change: comments, order, spacing and line ends stay. */
#ifndef WS_MACHINE_CALIBRATION_AMEND_H
#define WS_MACHINE_CALIBRATION_AMEND_H

#include "base/error.h"
#include "base/path.h"

typedef struct ws_amendment {
    const char *key;
    char value[160]; /* empty to turn the key's line into a comment */
} ws_amendment;

ws_amendment ws_amendment_of(const char *key, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Changes section number `index`, from 0, of those of a `kind` such as "camera". The file as it was is kept
 * as PATH.1, PATH.2 and so on, which *kept names. If the machine would refuse the result, the file stays as
 * it is, and the message says where the result is instead. */
ws_status ws_machine_file_amend(const char *path, const char *kind, int index, const ws_amendment *changes,
                                int count, ws_path *kept, ws_error *err);

/* Changes the first section of a `kind` in a scratch copy, which is neither checked nor kept. */
ws_status ws_draft_amend(const char *path, const char *kind, const ws_amendment *changes, int count,
                         ws_error *err);

/* The first of START1END, START2END... that does not exist. */
ws_path ws_unused_path(const char *start, const char *end);

#endif
