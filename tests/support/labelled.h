/* Small data sets of the pictures in colour_model.h, which a network learns in a few steps. */
#ifndef WS_TESTS_LABELLED_H
#define WS_TESTS_LABELLED_H

#include "data/sampling/augment.h"
#include "support/scratch.h"

/* A mask for colour_picture, or one that holds only `value` if that is not negative. */
void labelled_mask_write(const char *path, int width, int height, int value);
/* Writes PART/images/STEM.png and PART/masks/STEM.png. */
void labelled_example_write(const char *part, const char *stem, int width, int height);
/* Examples "0" to `count` - 1, of 96x64 pixels. */
void labelled_part_write(const char *part, int count);

/* The picture's top left corner, as the segmenter would see it. */
ws_sample plain_view(const ws_picture *picture, int crop_size);

#endif
