/* Training samples: square crops of pictures, turned, scaled, recoloured, shaded and blurred at random. */
#ifndef WS_DATA_SAMPLING_AUGMENT_H
#define WS_DATA_SAMPLING_AUGMENT_H

#include "base/random.h"
#include "data/sampling/corpus.h"

enum { WS_CELL_PIXELS = 4, WS_MAX_CROP = 1024, WS_MAX_BLUR = 3, WS_MAX_INLAYS = 16 };
enum { WS_ALL_CLASSES = -1, WS_ALL_PLANTS = -2 };

#define WS_WEED_CHANCE 0.3F /* that a crop is placed on a weed; weeds are a hundredth of the ground */

/* Where a crop lies in a picture. */
typedef struct ws_placement {
    const ws_picture *picture;
    float centre[2];          /* {x, y}, in the picture's pixels from its top left corner */
    float across[2], down[2]; /* how far in the picture one pixel of the crop goes */
} ws_placement;

/* A rectangle of the crop that shows another placement: all of it, or its pixels of one class. */
typedef struct ws_inlay {
    ws_placement place;
    int left, top, right, bottom;
    int only_class;   /* or one of the two above */
    bool only_leaves; /* of that class, only what is green */
} ws_inlay;

/* A crop, and all that is done to it. Zeros leave a change out. */
typedef struct ws_sample {
    ws_placement place; /* needs no picture if inlays cover the crop */
    ws_placement donor; /* its plants of one class are pasted wherever the sample shows soil */
    int donor_class;
    ws_inlay inlays[WS_MAX_INLAYS]; /* each over those before it */
    int inlay_count;
    float colour[3][4]; /* R, G and B from R, G, B and 1, all within 0 to 1 */
    /* Takes `depth` of the light where a * x + b * y + c, of the crop's pixels, is above 1, and none below 0.
     */
    struct {
        float a, b, c, depth;
    } shadow;
    int blur[2]; /* pixels to either side that motion smears together, along x and y */
} ws_sample;

/* Sample `index` of `count`. Between them, they draw on each data set by its share. The corpus's variety is
 * left to variety.h. */
ws_sample ws_sample_random(const ws_corpus *corpus, int crop_size, int index, int count, ws_random *random);

/* Its steps, for other kinds of sample. */
const ws_corpus_set *ws_corpus_set_random(const ws_corpus *corpus, int index, int count, ws_random *random);
/* Sets `across` and `down` to this length, turned and mirrored. */
void ws_placement_turn(ws_placement *place, float step, ws_random *random);
/* Where along a picture's side to centre a crop that goes `reach` both ways: anywhere, or so that it shows
 * `near`. */
float ws_centre_random(float side, float reach, const float *near, ws_random *random);
/* A crop of `picture` whose pixels are `step` of the picture's. It shows one of `spots`, if there are any. */
ws_placement ws_placement_random(const ws_picture *picture, float step, int crop_size, const ws_spots *spots,
                                 ws_random *random);
/* Sometimes adds more plants and ground of the same data set, `shrink` times smaller than at the working
 * size. */
void ws_sample_clutter(ws_sample *sample, const ws_corpus_set *set, int crop_size, float shrink,
                       ws_random *random);
void ws_sample_recolour(ws_sample *sample, ws_random *random);
/* Sometimes adds a shadow or motion blur. */
void ws_sample_spoil(ws_sample *sample, int crop_size, ws_random *random);

/* Writes `planes` [3, size, size] and, unless it is NULL, `areas` [WS_MASK_CLASSES, size / 4, size / 4]: the
 * share of each cell that is labelled as each class. Beyond the picture its edge repeats, without labels.
 * `size` is a multiple of WS_CELL_PIXELS up to WS_MAX_CROP. Allocates nothing. */
void ws_sample_render(const ws_sample *sample, int size, float *planes, float *areas);

#endif
