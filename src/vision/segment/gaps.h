/* Areas of a picture that have no data. They hold no plants, and are no ground either. */
#ifndef WS_VISION_SEGMENT_GAPS_H
#define WS_VISION_SEGMENT_GAPS_H

#include <weedsight/segment.h>

/* Makes soil of each cell of `grid`, whose `values` these are, that lies on a pixel of the RGBX `frame` with
 * a fourth byte of 0. */
void ws_gaps_clear(const ws_frame *frame, const ws_probabilities *grid, float *values);
/* Turns shares of the whole picture into shares of what has data. */
ws_ground_cover ws_cover_without_gaps(ws_ground_cover cover, double gap_share);

#endif
