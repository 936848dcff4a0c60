/* Fixes out of a GNSS receiver's bytes, without those that cannot be true, and what is wrong with it. */
#ifndef WS_DEVICE_RECEIVER_H
#define WS_DEVICE_RECEIVER_H

#include <weedsight/control.h>

#include "device/protocols.h"

typedef struct ws_receiver {
    double heading_offset_deg;
    ws_line line;
    bool in_report; /* within one of gpsd's own lines */
    /* When each last came, or else the start. */
    double byte_s, sentence_s, position_s;
    ws_fix last; /* the newest value of each kind */
    double course_s, moved_s;
    double nonsense_s;         /* the last fix that was dropped */
    double askew_s, aligned_s; /* the last heading that did not fit the course, and the last that did */
} ws_receiver;

/* `heading_offset_deg` is added to the heading that two antennas give. */
void ws_receiver_init(ws_receiver *receiver, double heading_offset_deg, double now_s);
/* True when `byte` completes a fix. */
bool ws_receiver_add(ws_receiver *receiver, uint8_t byte, double now_s, ws_fix *fix);
/* A set of ws_warning. */
uint64_t ws_receiver_warnings(const ws_receiver *receiver, double now_s);

#endif
