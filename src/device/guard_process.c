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

typedef struct guard_state {
    const ws_guard_lines *lines;
    ws_lease lease;
    ws_trip trip; /* holds for the lease's arming */
    bool terminated;
    double opened_s[WS_MAX_OUTPUTS]; /* where each tool's PWM periods start */
    uint64_t driven;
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
    for (int i = 0; i < lines->tools.chip_count; i++)
        highest = ws_max(highest, lines->tools.requests[i]);
    highest = ws_max(highest, lines->heartbeat.requests[0]);
    for (int fd = 0; fd < highest; fd++)
        if (fd != link && fd != lines->emergency_stop && !owns(&lines->tools, fd) &&
            !owns(&lines->heartbeat, fd))
            close(fd);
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
static int take_leases(guard_state *g, int link, double now_s)
{
    for (int count = 0;; count++) {
        ws_lease lease;
        const ssize_t size = recv(link, &lease, sizeof lease, MSG_DONTWAIT);
        if (size != (ssize_t)sizeof lease)
            return size < 0 && errno == EAGAIN ? count : -1;
        if (lease.arming != g->lease.arming || lease.arming == 0)
            g->trip = WS_TRIP_NONE;
        for (int i = 0; i < g->lines->tools.count; i++)
            if (!(g->lease.duties[i] > 0))
                g->opened_s[i] = now_s;
        g->lease = lease;
    }
}

/* The lines that the lease wants active now. Brings *wake_s forward to the next PWM edge. */
static uint64_t wanted_lines(const guard_state *g, double now_s, double *wake_s)
{
    uint64_t active = 0;
    for (int i = 0; i < g->lines->tools.count; i++) {
        const double duty = g->lease.duties[i];
        bool on = duty > 0;
        if (on && duty < 1 && g->lines->pwm_hz[i] > 0) {
            const double period_s = 1 / g->lines->pwm_hz[i];
            const double phase_s = fmod(now_s - g->opened_s[i], period_s);
            on = phase_s < duty * period_s;
            *wake_s = fmin(*wake_s, now_s - phase_s + (on ? duty : 1) * period_s);
        }
        active |= (uint64_t)on << i;
    }
    return active;
}

static void drive_tools(guard_state *g, uint64_t active)
{
    if (g->driven_known && active == g->driven)
        return;
    g->driven = active;
    g->driven_known = ws_outputs_set(&g->lines->tools, active);
    if (!g->driven_known) {
        trip(g, WS_TRIP_LINE_FAILED);
        ws_outputs_set(&g->lines->tools, 0);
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
    drive_tools(g, well && g->lease.arming != 0 ? wanted_lines(g, now_s, &wake_s) : 0);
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
        const int leases = take_leases(&g, link, now_s);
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
    ws_outputs_set(&lines->tools, 0);
    ws_outputs_set(&lines->heartbeat, 0);
    _exit(0);
}
