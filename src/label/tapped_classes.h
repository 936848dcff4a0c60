/* What a lesson makes of a folder's plants from a taps file. A proposal then has the model's outlines, and
 * one class for each of the lesson's plants, so that a wrong one takes one tap to mend. */
#ifndef WS_LABEL_TAPPED_CLASSES_H
#define WS_LABEL_TAPPED_CLASSES_H

#include <weedsight/teach.h>

#include "image/image.h"
#include "label/folder.h"

/* Never changes once it is made. */
typedef struct ws_tapped_classes ws_tapped_classes;

/* Studies the pictures, as `teach` would with these options. The caller frees the result, on failure too. */
ws_status ws_tapped_classes_learn(const ws_label_folder *folder, const ws_teach_options *options,
                                  ws_tapped_classes **tapped, ws_error *err);
void ws_tapped_classes_free(ws_tapped_classes *tapped);

/* A lesson studies only some pictures of a large folder. `tapped` may be NULL. */
bool ws_tapped_classes_cover(const ws_tapped_classes *tapped, int picture);
/* Changes the classes of the plants in the proposal for a picture that it covers. */
void ws_tapped_classes_apply(const ws_tapped_classes *tapped, int picture, ws_image *proposal);

#endif
