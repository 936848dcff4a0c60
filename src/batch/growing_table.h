/* A table of results that at every moment holds whole lines only. Each line starts with its picture. */
#ifndef WS_BATCH_GROWING_TABLE_H
#define WS_BATCH_GROWING_TABLE_H

#include <sys/types.h>

#include "base/buffer.h"
#include "base/path.h"
#include "batch/inputs.h"

/* Also the mark of a folder of results. */
#define WS_PICTURE_COLUMNS "image,frame,"

/* Start with {0}. An earlier run's table stays in place until this one is started. */
typedef struct ws_growing_table {
    bool started;
    int file;
    off_t bytes;
    ws_path path;
} ws_growing_table;

/* Whether the file's first line starts so. Later versions may add columns at the end. */
bool ws_table_starts_with(const char *path, const char *columns);

/* Does nothing if it is started. */
ws_status ws_growing_table_start(ws_growing_table *table, const char *path, const char *header,
                                 ws_error *err);
/* Closes and frees `lines`. Those that a full disk cuts short are taken back. */
ws_status ws_growing_table_add(ws_growing_table *table, ws_buffer *lines, ws_error *err);
/* Passes on `status`, or else its own failure. */
ws_status ws_growing_table_close(ws_growing_table *table, ws_status status, ws_error *err);

/* A spreadsheet would run =name as a formula. This writes ./=name, which is text and still the same path. */
void ws_put_path(FILE *line, const char *path);
/* The cells under WS_PICTURE_COLUMNS. */
void ws_put_picture(FILE *line, const ws_input *input, int64_t frame);
/* A comma, and then `value` unless that is NaN, which stands for what was not measured. */
void ws_put_measured(FILE *line, double value, int digits);

#endif
