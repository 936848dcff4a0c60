/* Safetensors files of small pretrained networks, with random weights. */
#ifndef WS_TESTS_WEIGHTS_FILE_H
#define WS_TESTS_WEIGHTS_FILE_H

enum { DINOV2_WIDTH = 128, DINOV2_BLOCKS = 2, DINOV2_GRID = 3 };

/* In both, `changes` is a JSON object whose entries are merged into the header; null removes one. */

/* A ResNet-18 that is 4 channels wide. */
void resnet_file_write(const char *path, const char *changes);
void dinov2_file_write(const char *path, const char *changes);
/* One that sees only the mean colour of each patch. */
void dinov2_colour_file_write(const char *path);

#endif
