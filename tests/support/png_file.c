#include "support/png_file.h"

#include <stdio.h>
#include <stdlib.h>

void png_file_write(const char *path, png_file file)
{
    FILE *stream = fopen(path, "wbe");
    assert_non_null(stream);
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, stream);
    png_set_IHDR(png, info, (png_uint_32)file.width, (png_uint_32)file.height, file.bit_depth,
                 file.colour_type, file.interlaced, 0, 0);
    if (file.palette)
        png_set_PLTE(png, info, file.palette, file.palette_size);
    png_write_info(png, info);
    png_set_packing(png);

    const size_t count = (size_t)file.width * png_get_channels(png, info);
    uint8_t *row = malloc(2 * count);
    assert_non_null(row);
    for (int pass = png_set_interlace_handling(png); pass > 0; pass--)
        for (size_t y = 0; y < (size_t)file.height; y++) {
            for (size_t i = 0; i < count; i++)
                if (file.bit_depth == 16)
                    png_save_uint_16(row + 2 * i, (unsigned)file.samples[y * count + i]);
                else
                    row[i] = (uint8_t)file.samples[y * count + i];
            png_write_row(png, row);
        }
    png_write_end(png, info);
    png_destroy_write_struct(&png, &info);
    free(row);
    assert_int_equal(fclose(stream), 0);
}
