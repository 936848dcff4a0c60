/* A tiny model whose answers are known, and pictures for it: green is crop, red is weed and grey is soil. */
#ifndef WS_TESTS_COLOUR_MODEL_H
#define WS_TESTS_COLOUR_MODEL_H

#include "graph/graph.h"
#include "image/image.h"

enum { COLOUR_WORKING_SIZE = 48, COLOUR_MM_PER_PIXEL = 2 };

/* One convolution, which looks two pixels past its 4x4 cell, and a Softmax. With metadata. */
void colour_model_build(ws_graph *graph);
void colour_model_write(const char *path);

/* The class that belongs at a place in the picture: crop in the top left quarter, and weed in the bottom
 * right eighth, which touches the edges where padding begins. */
int colour_class_at(int x, int y, int width, int height);
/* RGBX. The caller frees `picture`. */
void colour_picture(int width, int height, ws_image *picture);
/* As JPEG if the name ends in .jpg, and otherwise as PNG. */
void colour_picture_write(const char *path, int width, int height);
/* The share of a class map that is as it should be. */
double colour_agreement(const uint8_t *classes, int width, int height);

/* A Y4M file whose frames, of 96x64, are each of another grey. */
void grey_video_write(const char *path, int frames);

#endif
