#include "device/source.h"

#include <errno.h>
#include <math.h>

#include "base/clock.h"

double ws_source_deadline_s(const ws_source *source)
{
    return ws_clock_s() + (source->flowing ? WS_STALL_S : WS_FIRST_FRAME_S);
}

ws_status ws_source_wait(const ws_source *source, struct pollfd *polled, int count, double until_s,
                         ws_error *err)
{
    struct pollfd all[3] = {{.fd = source->interrupt, .events = POLLIN}};
    for (int i = 0; i < count; i++)
        all[i + 1] = (struct pollfd){.fd = polled[i].fd, .events = POLLIN};
    int ready = 0;
    do {
        const struct timespec wait = ws_timespec(fmax(until_s - ws_clock_s(), 0));
        ready = ppoll(all, (nfds_t)count + 1, &wait, NULL);
    } while (ready < 0 && errno == EINTR);
    if (all[0].revents)
        return WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped");
    for (int i = 0; i < count; i++)
        polled[i].revents = all[i + 1].revents;
    return ready > 0 || count == 0 ? WS_OK : WS_FAIL(err, WS_ERR_IO, "no frames are coming");
}
