#include "device/guard_process.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/num.h"
#include "base/thread.h"

#define LONGEST_SLEEP_S 0.005 /* the emergency stop is read this often */
#define HEARTBEAT_EDGE_S 0.01

enum { PRIORITY = 60 };

/* One period of a tool's PWM, which is on in its middle. */
typedef struct period {
    double on_s, off_s, end_s;
} period;

typedef struct guard_state {
    const ws_guard_lines *lines;
    ws_lease lease;
    ws_trip trip; /* holds for the lease's arming */
    bool terminated;
    period periods[WS_GUARD_TOOLS];
    uint64_t driven[WS_GUARD_BANKS];
    bool driven_known, beat;
    double beat_s;
} guard_state;

static bool owns(const ws_outputs *outputs, int fd)
{
    for (int i = 0; i < outputs->chip_count; i++)
        if (outputs->requests[i] == fd)
            return true;
    return false;
}

/* Cameras, sockets and the program's end of the link must all close when the program dies. */
static void close_others(const ws_guard_lines *lines, int link)
{
    int highest = ws_max(link, lines->emergency_stop);
    for (const ws_outputs *bank = lines->banks; bank < lines->banks + WS_GUARD_BANKS; bank++)
        for (int i = 0; i < bank->chip_count; i++)
            highest = ws_max(highest, bank->requests[i]);
    highest = ws_max(highest, lines->heartbeat.requests[0]);
    for (int fd = 0; fd < highest; fd++) {
        bool needed = fd == link || fd == lines->emergency_stop || owns(&lines->heartbeat, fd);
        for (int i = 0; i < WS_GUARD_BANKS; i++)
            needed |= owns(&lines->banks[i], fd);
        if (!needed)
            close(fd);
    }
    closefrom(highest + 1);
}

/* With a session and a name of its own, the guard escapes Ctrl-Z, a signal to the program's group, and a kill
 * by name. Returns a descriptor for the signals that ask it to end. */
static int set_apart(void)
{
    setsid();
    prctl(PR_SET_NAME, "ws-guard");
    ws_thread_hurry(PRIORITY);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    return signalfd(-1, &signals, SFD_NONBLOCK);
}

static void trip(guard_state *g, ws_trip cause)
{
    if (g->trip == WS_TRIP_NONE)
        g->trip = cause;
}

static void check_lease(guard_state *g, double now_s)
{
    if (g->lease.arming != 0 && now_s > g->lease.until_s)
        trip(g, WS_TRIP_LEASE_EXPIRED);
}

/* Returns how many leases came, or -1 once the program is gone. */
static int take_leases(guard_state *g, int link)
{
    for (int count = 0;; count++) {
        ws_lease lease;
        const ssize_t size = recv(link, &lease, sizeof lease, MSG_DONTWAIT);
        if (size != (ssize_t)sizeof lease)
            return size < 0 && errno == EAGAIN ? count : -1;
        if (lease.arming != g->lease.arming || lease.arming == 0)
            g->trip = WS_TRIP_NONE;
        for (int i = 0; i < g->lines->tool_count; i++)
            if (!(lease.duties[i] > 0))
                g->periods[i] = (period){0};
        g->lease = lease;
    }
}

/* Whether the lease wants a tool's line active now. Brings *wake_s forward to its next PWM edge. */
static bool is_wanted(guard_state *g, int tool, double now_s, double *wake_s)
{
    const double duty = g->lease.duties[tool], hz = g->lease.pwm_hz[tool];
    period *p = &g->periods[tool];
    if (now_s >= p->end_s) {
        if (!(duty > 0 && duty < 1 && hz > 0))
            return duty > 0;
        const double start_s = now_s - p->end_s < LONGEST_SLEEP_S ? p->end_s : now_s;
        *p = (period){start_s + (1 - duty) / 2 / hz, start_s + (1 + duty) / 2 / hz, start_s + 1 / hz};
    }
    *wake_s = fmin(*wake_s, now_s < p->on_s ? p->on_s : now_s < p->off_s ? p->off_s : p->end_s);
    return now_s >= p->on_s && now_s < p->off_s;
}

void ws_guard_tools_off(const ws_guard_lines *lines)
{
    for (int i = 0; i < WS_GUARD_BANKS; i++)
        ws_outputs_set(&lines->banks[i], 0);
}

static void drive_tools(guard_state *g, const uint64_t active[WS_GUARD_BANKS])
{
    bool done = true;
    for (int i = 0; i < WS_GUARD_BANKS; i++) {
        if (!g->driven_known || active[i] != g->driven[i])
            done &= ws_outputs_set(&g->lines->banks[i], active[i]);
        g->driven[i] = active[i];
    }
    g->driven_known = done;
    if (!done) {
        trip(g, WS_TRIP_LINE_FAILED);
        ws_guard_tools_off(g->lines);
    }
}

static void drive_heartbeat(guard_state *g, bool well, double now_s)
{
    if (well ? now_s - g->beat_s < HEARTBEAT_EDGE_S : !g->beat)
        return;
    g->beat = !g->beat;
    g->beat_s = now_s;
    if (!ws_outputs_set(&g->lines->heartbeat, g->beat))
        trip(g, WS_TRIP_LINE_FAILED);
}

/* Returns when to look again. */
static double act(guard_state *g, double now_s)
{
    if (g->terminated)
        g->trip = WS_TRIP_TERMINATED;
    if (g->lines->emergency_stop >= 0) {
        const int level = ws_gpio_level(g->lines->emergency_stop, 0);
        if (level != 0)
            trip(g, level > 0 ? WS_TRIP_EMERGENCY_STOP : WS_TRIP_LINE_FAILED);
    }
    check_lease(g, now_s);
    const bool well = g->trip == WS_TRIP_NONE && now_s <= g->lease.until_s;
    double wake_s = now_s + LONGEST_SLEEP_S;
    uint64_t active[WS_GUARD_BANKS] = {0};
    for (int i = 0; well && g->lease.arming != 0 && i < g->lines->tool_count; i++)
        active[i / WS_MAX_OUTPUTS] |= (uint64_t)is_wanted(g, i, now_s, &wake_s) << i % WS_MAX_OUTPUTS;
    drive_tools(g, active);
    drive_heartbeat(g, well, now_s);
    return wake_s;
}

_Noreturn void ws_guard_serve(const ws_guard_lines *lines, int link)
{
    close_others(lines, link);
    struct pollfd polled[] = {{.fd = link, .events = POLLIN}, {.fd = set_apart(), .events = POLLIN}};
    guard_state g = {.lines = lines};
    for (;;) {
        const double now_s = ws_clock_s();
        const int leases = take_leases(&g, link);
        if (leases < 0)
            break;
        const double wake_s = act(&g, now_s);
        if (leases > 0)
            send(link, &g.trip, sizeof g.trip, MSG_DONTWAIT | MSG_NOSIGNAL);
        const struct timespec wait = ws_timespec(fmax(wake_s - ws_clock_s(), 0));
        if (ppoll(polled, WS_COUNT(polled), &wait, NULL) > 0 && polled[1].revents) {
            g.terminated = true;
            polled[1].fd = -1;
        }
    }
    ws_guard_tools_off(lines);
    ws_outputs_set(&lines->heartbeat, 0);
    _exit(0);
}
