/* A Raspberry Pi's own camera, through rpicam-vid. It writes raw frames to one pipe and, after each, a record
 * with the time of capture to another, which also takes its complaints. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "device/lines.h"
#include "device/source.h"
#include "image/image.h"

enum { FRAMES, NOTES, PIPES, METADATA_FD = 3, PIPE_BYTES = 1 << 20 };

typedef struct rpicam {
    pid_t process;
    int pipes[PIPES];
    ws_image image;
    ws_line line;
    char complaint[sizeof((ws_line){0}).text];
    char notes[4096];
    size_t notes_used, notes_size;
} rpicam;

/* No word comes from the user, so the line can be split at its spaces. */
static void make_arguments(const ws_source_settings *s, char *line, size_t size, char **arguments)
{
    int used = snprintf(line, size,
                        "rpicam-vid --timeout 0 --nopreview --verbose 0 --codec yuv420 --flush --output - "
                        "--metadata /dev/fd/%d --metadata-format txt --camera %d --width %d --height %d "
                        "--framerate %g",
                        METADATA_FD, s->number, s->width, s->height, s->frames_per_s);
    if (s->exposure_ms > 0)
        used += snprintf(line + used, size - (size_t)used, " --shutter %.0f", s->exposure_ms * 1000);
    if (s->gain > 0)
        used += snprintf(line + used, size - (size_t)used, " --gain %g", s->gain);
    if (s->red_gain > 0)
        snprintf(line + used, size - (size_t)used, " --awbgains %g,%g", s->red_gain, s->blue_gain);
    while (line)
        *arguments++ = strsep(&line, " ");
    *arguments = NULL;
}

/* In a group of its own, so that Ctrl-C reaches only us. If we die, its next write ends it. */
static int spawn(char **arguments, int frames, int notes, pid_t *process)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, frames, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, notes, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, notes, METADATA_FD);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
    const int code = posix_spawnp(process, "rpicam-vid", &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

static ws_status start(ws_source *source, ws_error *err)
{
    rpicam *r = source->state;
    const ws_source_settings *settings = source->settings;
    r->pipes[FRAMES] = r->pipes[NOTES] = -1;
    WS_TRY(ws_image_reserve(&r->image, WS_PIXEL_YUV420, settings->width, settings->height, err));
    r->image.frame.full_range = true;
    int ends[PIPES][2] = {{-1, -1}, {-1, -1}};
    char line[512], *arguments[40];
    make_arguments(settings, line, sizeof line, arguments);
    const int code = pipe2(ends[FRAMES], O_CLOEXEC) == 0 && pipe2(ends[NOTES], O_CLOEXEC) == 0
                         ? spawn(arguments, ends[FRAMES][1], ends[NOTES][1], &r->process)
                         : errno;
    for (int i = 0; i < PIPES && ends[i][0] >= 0; i++) {
        r->pipes[i] = ends[i][0];
        close(ends[i][1]);
    }
    if (code != 0)
        return WS_FAIL(err, WS_ERR_IO, "cannot start rpicam-vid: %s; it is in the package rpicam-apps-lite",
                       strerror(code));
    fcntl(r->pipes[FRAMES], F_SETPIPE_SZ, PIPE_BYTES);
    return WS_OK;
}

/* Reads the notes that have come, as far as the next time of capture. Returns that, or 0. */
static double find_stamp(rpicam *r)
{
    static const char key[] = "SensorTimestamp=";
    while (r->notes_used < r->notes_size) {
        if (!ws_line_add(&r->line, r->notes[r->notes_used++]))
            continue;
        if (strstr(r->line.text, "ERROR"))
            memcpy(r->complaint, r->line.text, sizeof r->complaint);
        const char *found = strstr(r->line.text, key);
        if (!found)
            continue;
        struct timespec boot;
        clock_gettime(CLOCK_BOOTTIME, &boot);
        const double age_s =
            (double)boot.tv_sec + ((double)boot.tv_nsec - strtod(found + strlen(key), NULL)) * 1e-9;
        return ws_clock_s() - age_s;
    }
    return 0;
}

static ws_status next(ws_source *source, ws_capture *capture, ws_error *err)
{
    rpicam *r = source->state;
    const size_t size = ws_frame_packed_bytes(WS_PIXEL_YUV420, r->image.frame.width, r->image.frame.height);
    const double until_s = ws_source_deadline_s(source);
    size_t filled = 0;
    for (;;) {
        if (capture->time_s == 0)
            capture->time_s = find_stamp(r);
        if (capture->time_s != 0 && filled == size)
            break;
        struct pollfd polled[PIPES] = {{.fd = filled < size ? r->pipes[FRAMES] : -1},
                                       {.fd = capture->time_s == 0 ? r->pipes[NOTES] : -1}};
        WS_TRY(ws_source_wait(source, polled, PIPES, until_s, err));
        ssize_t count = 0;
        /* Notes first, so that the last words of a process that has ended are heard. */
        if (polled[NOTES].revents) {
            count = read(r->pipes[NOTES], r->notes, sizeof r->notes);
            r->notes_used = 0;
            r->notes_size = count > 0 ? (size_t)count : 0;
        } else {
            count = read(r->pipes[FRAMES], r->image.pixels + filled, size - filled);
            filled += count > 0 ? (size_t)count : 0;
        }
        if (count <= 0)
            return WS_FAIL(err, WS_ERR_IO, "rpicam-vid has ended%s%s", *r->complaint ? ": " : "",
                           r->complaint);
    }
    capture->frame = r->image.frame;
    return WS_OK;
}

static void stop(ws_source *source)
{
    rpicam *r = source->state;
    if (r->process > 0) {
        kill(r->process, SIGKILL);
        waitpid(r->process, NULL, 0);
    }
    for (int i = 0; i < PIPES; i++)
        if (r->pipes[i] >= 0)
            close(r->pipes[i]);
    ws_image_free(&r->image);
}

const ws_source_type ws_rpicam_source = {sizeof(rpicam), start, next, stop};
