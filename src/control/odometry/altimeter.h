/* A camera's height on the move. The zoom between frames follows every bump at once but drifts, and readings
 * of a sensor are noisy and often come off a leaf, but do not drift. So the readings anchor the zoom. Without
 * them, the set height does. */
#ifndef WS_CONTROL_ODOMETRY_ALTIMETER_H
#define WS_CONTROL_ODOMETRY_ALTIMETER_H

#include <stdbool.h>
#include <stdint.h>

enum { WS_HEIGHT_READINGS = 16 };

/* Start with {0}. Heights are logarithms of their ratio to the set height. */
typedef struct ws_altimeter {
    int64_t frame_us, read_us;
    double zoomed;      /* by all zooms so far */
    double offset;      /* from that to the true height */
    double calm_offset; /* the same over several seconds, with less of the readings' noise */
    int calm_frames;    /* since readings began or ceased */
    struct {
        int64_t time_us;
        double height;
    } waiting[WS_HEIGHT_READINGS]; /* for the next frame */
    int waiting_count;
    double offsets[WS_HEIGHT_READINGS]; /* that the latest readings suggest */
    int offset_count, next_offset;
} ws_altimeter;

/* `scale` is the reading over the set height. One that cannot be the ground's is ignored. */
void ws_altimeter_read(ws_altimeter *altimeter, int64_t time_us, double scale);
/* Moves on to a frame, whose height by the zooms alone is `zoomed`. */
void ws_altimeter_frame(ws_altimeter *altimeter, int64_t time_us, double zoomed);
/* Whether readings anchor it. */
bool ws_altimeter_is_read(const ws_altimeter *altimeter);

#endif
