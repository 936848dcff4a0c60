/* File names. */
#ifndef WS_BASE_PATH_H
#define WS_BASE_PATH_H

#include <limits.h>
#include <stdbool.h>

/* Passed by value, so that ws_path_of(...).text can be an argument. */
typedef struct ws_path {
    char text[PATH_MAX + 16]; /* one that is cut short is still too long to open */
} ws_path;

ws_path ws_path_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* FOLDER/NAME, with one slash. */
ws_path ws_path_join(const char *folder, const char *name);
/* The folder that `path` is in: "." if it names none. */
ws_path ws_path_folder(const char *path);
/* What follows the last slash. */
const char *ws_path_name(const char *path);
/* That, without its extension. */
ws_path ws_path_stem(const char *path);

bool ws_is_file(const char *path);

#endif
