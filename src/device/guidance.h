/* A machine module on AgOpenGPS's network. It answers AgIO, and knows which sections are open. */
#ifndef WS_DEVICE_GUIDANCE_H
#define WS_DEVICE_GUIDANCE_H

#include <netinet/in.h>

#include <weedsight/control.h>

#include "base/error.h"
#include "device/protocols.h"

typedef struct ws_agio_settings {
    int reply_port;
    double on_ahead_ms, off_ahead_ms; /* by which the sections are switched early */
} ws_agio_settings;

typedef struct ws_guidance {
    ws_agio_settings settings;
    int fd; /* to wait for; -1 for none */
    bool on_loopback;
    double opened_s, heard_s, job_s, all_sections_s;
    uint64_t told; /* the sections as they were last sent */
    struct {
        double opens_s;                  /* of a section that is on */
        double was_open_s, stays_open_s; /* from and until, of the last time that it was on */
    } delays[WS_MAX_SECTIONS];
} ws_guidance;

/* Port 0 opens nothing. The caller closes `guidance`, on failure too. */
ws_status ws_guidance_open(ws_guidance *guidance, const struct sockaddr_in *address,
                           const ws_agio_settings *settings, double now_s, ws_error *err);
void ws_guidance_close(ws_guidance *guidance);

/* Takes one datagram, and never blocks. True if it came from AgOpenGPS itself, and not only from AgIO. */
bool ws_guidance_receive(ws_guidance *guidance, double now_s);
/* Those that are open now. Bit 0 is section 1. */
uint64_t ws_guidance_sections(const ws_guidance *guidance, double now_s);
/* A set of ws_warning. */
uint64_t ws_guidance_warnings(const ws_guidance *guidance, double now_s);

#endif
