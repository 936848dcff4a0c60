#include "device/receiver.h"

#include <math.h>

#define PATIENCE_S 3.0 /* some receivers speak once a second */
#define DEGREE_M 111e3
#define FASTEST_M_S 30
#define SCATTER_M 10 /* between two fixes of a receiver at rest */
#define MOVING_MM_S 500
#define LARGEST_CRAB_DEG 30

void ws_receiver_init(ws_receiver *receiver, double heading_offset_deg, double now_s)
{
    *receiver = (ws_receiver){.heading_offset_deg = heading_offset_deg,
                              .byte_s = now_s,
                              .sentence_s = now_s,
                              .position_s = now_s,
                              .last = WS_NO_FIX,
                              .course_s = -INFINITY,
                              .moved_s = now_s,
                              .nonsense_s = -INFINITY,
                              .askew_s = -INFINITY,
                              .aligned_s = now_s};
}

/* A position must not leap, nor stand still while the speed says otherwise, as it does from a gateway that
 * repeats its last sentence. */
static bool is_credible(ws_receiver *r, const ws_fix *fix, double now_s)
{
    if (!isnan(fix->latitude_deg)) {
        const double moved_m = DEGREE_M * hypot(fix->latitude_deg - r->last.latitude_deg,
                                                remainder(fix->longitude_deg - r->last.longitude_deg, 360) *
                                                    cos(fix->latitude_deg * M_PI / 180));
        const bool leapt = moved_m > SCATTER_M + FASTEST_M_S * (now_s - r->position_s);
        r->position_s = now_s;
        if (moved_m != 0)
            r->moved_s = now_s;
        if (leapt)
            return false;
    }
    if (!(r->last.speed_mm_s > MOVING_MM_S))
        r->moved_s = now_s;
    return r->position_s - r->moved_s < PATIENCE_S;
}

/* Antennas that stand side by side give a heading that is 90 degrees off. In reverse it is 180 from the
 * course. */
static void check_heading(ws_receiver *r, ws_fix *fix, double now_s)
{
    if (isnan(fix->heading_deg))
        return;
    fix->heading_deg = fmod(fix->heading_deg + r->heading_offset_deg + 360, 360);
    if (now_s - r->course_s < PATIENCE_S && r->last.speed_mm_s > MOVING_MM_S) {
        const bool askew = fabs(remainder(fix->heading_deg - r->last.course_deg, 180)) > LARGEST_CRAB_DEG;
        *(askew ? &r->askew_s : &r->aligned_s) = now_s;
    }
    if (r->askew_s > r->aligned_s)
        fix->heading_deg = NAN;
}

bool ws_receiver_add(ws_receiver *receiver, uint8_t byte, double now_s, ws_fix *fix)
{
    ws_receiver *r = receiver;
    /* gpsd answers in JSON even when it has no receiver. */
    if (r->line.length == 0 && byte != '\r' && byte != '\n')
        r->in_report = byte == '{';
    /* A receiver's binary messages come between the sentences, without line ends. */
    if (byte == '$') {
        r->line.length = 0;
        r->in_report = false;
    }
    if (!r->in_report)
        r->byte_s = now_s;
    if (!ws_line_add(&r->line, (char)byte) || !ws_nmea_is_sentence(r->line.text))
        return false;
    r->sentence_s = now_s;
    if (!ws_nmea_parse(r->line.text, fix))
        return false;
    const bool credible = is_credible(r, fix, now_s);
    ws_fix_update(&r->last, fix);
    if (!isnan(fix->course_deg))
        r->course_s = now_s;
    check_heading(r, fix, now_s);
    if (!credible)
        r->nonsense_s = now_s;
    return credible && ws_fix_says_anything(fix);
}

uint64_t ws_receiver_warnings(const ws_receiver *receiver, double now_s)
{
    const ws_receiver *r = receiver;
    if (now_s - r->position_s > PATIENCE_S) {
        /* Whichever stopped first, so that the last bytes of a good stream are not called nonsense. */
        const double since_s = now_s - PATIENCE_S / 2;
        return UINT64_C(1) << (r->sentence_s > since_s ? WS_WARNING_GNSS_NO_FIX
                               : r->byte_s > since_s   ? WS_WARNING_GNSS_UNREADABLE
                                                       : WS_WARNING_GNSS_SILENT);
    }
    uint64_t warnings = 0;
    ws_warnings_set(&warnings, WS_WARNING_GNSS_NONSENSE, now_s - r->nonsense_s < PATIENCE_S);
    ws_warnings_set(&warnings, WS_WARNING_GNSS_HEADING, r->askew_s - r->aligned_s > PATIENCE_S);
    return warnings;
}
