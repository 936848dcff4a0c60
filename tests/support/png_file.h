/* PNG files of any kind, written by libpng. */
#ifndef WS_TESTS_PNG_FILE_H
#define WS_TESTS_PNG_FILE_H

#include <stdbool.h>

#include <png.h>

#include "support/check.h"

typedef struct png_file {
    int width, height, colour_type, bit_depth;
    bool interlaced;
    const png_color *palette;
    int palette_size;
    const int *samples; /* every channel of every pixel */
} png_file;

/* One row, whose width is left to be set. */
#define PNG_ROW(type, depth, ...)                                                                            \
    ((png_file){.height = 1,                                                                                 \
                .colour_type = PNG_COLOR_TYPE_##type,                                                        \
                .bit_depth = (depth),                                                                        \
                .samples = (int[]){__VA_ARGS__}})

void png_file_write(const char *path, png_file file);

#endif
