/* A test card of four flat quarters, which shows any turn, mirroring or mix-up of colours, and ways to spoil
 * the files that hold it. */
#ifndef WS_TESTS_CARD_H
#define WS_TESTS_CARD_H

#include "image/image.h"
#include "support/scratch.h"

enum { CARD_WIDTH = 64, CARD_HEIGHT = 48 };

/* R, G and B of a card of the given size. */
const uint8_t *card_colour(int x, int y, int width, int height);
/* RGB. The caller frees `image`. */
void card_draw(int width, int height, ws_image *image);
/* The largest error of a channel at the centres of the quarters. */
int card_error(const ws_frame *frame);

/* Copies from tests/image/fixtures. */
void copy_fixture(const char *name, const char *path);
size_t file_size(const char *path);
void cut_file(const char *path, size_t size);
/* Replaces `removed` bytes at `offset` with `count` others. */
void splice_file(const char *path, size_t offset, size_t removed, const void *bytes, size_t count);
size_t find_in_file(const char *path, const char *text);

/* Makes writes beyond `bytes` of a file fail, as on a full disk, until the second call. */
void fill_disk(size_t bytes);
void free_disk(void);

#endif
