/* The slice of a training part that is kept out of training, to choose the best model by. */
#ifndef WS_DATA_SETS_SPLIT_H
#define WS_DATA_SETS_SPLIT_H

#include "base/tasks.h"
#include "data/formats/part.h"

/* Marks about `share` (at most 0.5) of the examples in `aside`, and never all. Neighbouring frames show the
 * same plants, so it takes whole videos where names are VIDEO_FRAME, there are many and one is small enough,
 * and runs of neighbours where those give under half the share. The choice depends on the names alone. */
void ws_split_aside(const ws_example *examples, int count, double share, bool *aside);

/* The same, and then adds the examples that copy one of those, though cropped, turned or saved again, unless
 * that would take over half of the part. Reads every image. */
ws_status ws_split_part(const ws_part *part, double share, const ws_job *job, bool *aside, ws_error *err);

/* The length of "VIDEO_" in VIDEO_FRAME, or 0 for any other name. */
size_t ws_video_name_length(const char *stem);

/* Whether `stem` is among `stems`, which has commas between them and may be NULL. */
bool ws_stem_listed(const char *stems, const char *stem);

#endif
