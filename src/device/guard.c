#include "device/guard.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/num.h"

#define RENEW_S 0.005
#define START_S 1.0 /* for a new guard's first answer; until then the machine cannot be armed */

struct ws_guard {
    ws_guard_lines lines;
    pid_t process; /* 0 once reaped */
    int link;      /* -1 while there is no guard */
    ws_lease sent;
    ws_trip reply;
    double answer_by_s; /* 0 unless a lease is unanswered */
    bool answered;
};

const char *ws_trip_text(ws_trip trip)
{
    static const char *const texts[] = {
        [WS_TRIP_NONE] = "",
        [WS_TRIP_EMERGENCY_STOP] = "the emergency stop was pressed, or its wire is cut",
        [WS_TRIP_LEASE_EXPIRED] = "the program froze, and its lease on the tools ran out",
        [WS_TRIP_LINE_FAILED] = "a GPIO line cannot be read or driven",
        [WS_TRIP_GUARD_LOST] = "the guard process died or froze",
        [WS_TRIP_TERMINATED] = "the guard process was asked to end",
    };
    return texts[trip];
}

static ws_status start_process(ws_guard *guard, ws_error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return WS_FAIL(err, WS_ERR_IO, "cannot start the guard process: %s", strerror(errno));
    /* The guard keeps every signal blocked, so that none of the program's handlers runs in it. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const pid_t process = fork();
    if (process == 0)
        ws_guard_serve(&guard->lines, ends[1]);
    const int code = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    if (process < 0) {
        close(ends[0]);
        return WS_FAIL(err, WS_ERR_IO, "cannot start the guard process: %s", strerror(code));
    }
    *guard = (ws_guard){.lines = guard->lines, .process = process, .link = ends[0]};
    guard->reply = WS_TRIP_GUARD_LOST;
    return WS_OK;
}

static ws_status open_lines(const ws_guard_settings *settings, ws_guard_lines *lines, ws_error *err)
{
    *lines = (ws_guard_lines){.tool_count = settings->tool_count, .emergency_stop = -1};
    for (int first = 0; first < settings->tool_count; first += WS_MAX_OUTPUTS)
        WS_TRY(ws_outputs_open(settings->tools + first, ws_min(settings->tool_count - first, WS_MAX_OUTPUTS),
                               &lines->banks[first / WS_MAX_OUTPUTS], err));
    WS_TRY(ws_outputs_open(&settings->heartbeat, settings->heartbeat.used, &lines->heartbeat, err));
    if (settings->emergency_stop.used)
        WS_TRY(ws_gpio_inputs_open(&settings->emergency_stop, 1, false, &lines->emergency_stop, err));
    return WS_OK;
}

static void close_lines(ws_guard_lines *lines)
{
    for (int i = 0; i < WS_GUARD_BANKS; i++)
        ws_outputs_close(&lines->banks[i]);
    ws_outputs_close(&lines->heartbeat);
    if (lines->emergency_stop >= 0)
        close(lines->emergency_stop);
}

/* Killed first, so that a frozen guard cannot wake and drive a line afterwards. */
static void end_process(ws_guard *guard)
{
    if (guard->link < 0)
        return;
    kill(guard->process, SIGKILL);
    ws_guard_tools_off(&guard->lines);
    ws_outputs_set(&guard->lines.heartbeat, 0);
    close(guard->link);
    guard->link = -1;
}

/* The guard may have been inside a call that drives a line, so they are made safe again once it is gone. */
static void reap(ws_guard *guard, int options)
{
    if (guard->process > 0 && waitpid(guard->process, NULL, options) != 0)
        guard->process = 0;
    ws_guard_tools_off(&guard->lines);
}

ws_status ws_guard_open(const ws_guard_settings *settings, ws_guard **guard, ws_error *err)
{
    *guard = calloc(1, sizeof **guard);
    if (!*guard)
        return WS_FAIL_MEMORY(err);
    (*guard)->link = -1;
    ws_status status = open_lines(settings, &(*guard)->lines, err);
    if (status == WS_OK)
        status = start_process(*guard, err);
    if (status != WS_OK) {
        ws_guard_close(*guard);
        *guard = NULL;
        return status;
    }
    const float rest[WS_GUARD_TOOLS] = {0};
    for (const double until_s = ws_clock_s() + START_S; !(*guard)->answered && ws_clock_s() < until_s;) {
        ws_guard_drive(*guard, 0, rest, rest);
        usleep(1000);
    }
    return WS_OK;
}

void ws_guard_close(ws_guard *guard)
{
    if (!guard)
        return;
    end_process(guard);
    reap(guard, 0);
    close_lines(&guard->lines);
    free(guard);
}

ws_status ws_guard_make_safe(const ws_guard_settings *settings, ws_error *err)
{
    ws_status first_failure = WS_OK;
    for (int i = 0; i <= settings->tool_count; i++) {
        const ws_pin *pin = i < settings->tool_count ? &settings->tools[i] : &settings->heartbeat;
        ws_outputs line;
        const ws_status status = ws_outputs_open(pin, pin->used, &line, first_failure == WS_OK ? err : NULL);
        ws_outputs_close(&line);
        first_failure = first_failure == WS_OK ? status : first_failure;
    }
    return first_failure;
}

/* False if the guard is dead or frozen. */
static bool read_replies(ws_guard *guard, double now_s)
{
    for (;;) {
        ws_trip reply;
        const ssize_t size = recv(guard->link, &reply, sizeof reply, MSG_DONTWAIT);
        if (size != (ssize_t)sizeof reply)
            return size < 0 && errno == EAGAIN && (guard->answer_by_s == 0 || now_s <= guard->answer_by_s);
        guard->reply = reply;
        guard->answered = true;
        guard->answer_by_s = 0;
    }
}

static void send_lease(ws_guard *guard, uint32_t arming, const float *duties, const float *pwm_hz,
                       double now_s)
{
    ws_lease lease = {.until_s = now_s + WS_LEASE_S, .arming = arming};
    bool changed = arming != guard->sent.arming;
    for (int i = 0; i < guard->lines.tool_count; i++) {
        lease.duties[i] = duties[i];
        lease.pwm_hz[i] = pwm_hz[i];
        changed |= duties[i] != guard->sent.duties[i];
    }
    if (!changed && lease.until_s - guard->sent.until_s < RENEW_S)
        return;
    if (send(guard->link, &lease, sizeof lease, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)sizeof lease)
        guard->sent = lease;
    /* Timed from after sending, because this process may have been held up since `now_s`. */
    if (guard->answer_by_s == 0)
        guard->answer_by_s = ws_clock_s() + (guard->answered ? WS_GUARD_SILENCE_S : START_S);
}

ws_trip ws_guard_drive(ws_guard *guard, uint32_t arming, const float *duties, const float *pwm_hz)
{
    const double now_s = ws_clock_s();
    if (guard->link < 0) {
        reap(guard, WNOHANG);
        if (guard->process == 0 && arming == 0)
            start_process(guard, NULL);
        return WS_TRIP_GUARD_LOST;
    }
    if (!read_replies(guard, now_s)) {
        end_process(guard);
        return WS_TRIP_GUARD_LOST;
    }
    send_lease(guard, arming, duties, pwm_hz, now_s);
    return guard->reply;
}
