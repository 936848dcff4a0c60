/* A Raspberry Pi's own camera, through rpicam-vid. It writes raw frames to one pipe and, after each, a record
 * with the time of capture to another, which also takes its complaints. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "device/lines.h"
#include "device/source.h"
#include "image/image.h"

enum { FRAMES, NOTES, PIPES, METADATA_FD = 3, PIPE_BYTES = 1 << 20, WIDEST_PADDING = 128 };

typedef struct rpicam {
    pid_t process;
    int pipes[PIPES];
    ws_image image;
    int row_bytes; /* with the padding; 0 until that is known */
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
        used += snprintf(line + used, size - (size_t)used, " --awbgains %g,%g", s->red_gain, s->blue_gain);
    if (s->mode_width > 0)
        used += snprintf(line + used, size - (size_t)used, " --mode %d:%d", s->mode_width, s->mode_height);
    /* In dioptres. A camera with a fixed lens ignores both. */
    if (s->focus_mm > 0)
        snprintf(line + used, size - (size_t)used, " --autofocus-mode manual --lens-position %.3f",
                 1000 / s->focus_mm);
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

static int padded(int width, int step)
{
    return (width + step - 1) / step * step;
}

static ws_status start(ws_source *source, ws_error *err)
{
    rpicam *r = source->state;
    const ws_source_settings *settings = source->settings;
    r->pipes[FRAMES] = r->pipes[NOTES] = -1;
    r->row_bytes = settings->width % WIDEST_PADDING == 0 ? settings->width : 0;
    WS_TRY(ws_image_reserve(&r->image, WS_PIXEL_YUV420, padded(settings->width, WIDEST_PADDING),
                            settings->height, err));
    int ends[PIPES][2] = {{-1, -1}, {-1, -1}};
    char line[512], *arguments[48];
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

/* Waits for notes, or for up to `room` bytes of frames, and adds those to *filled. */
static ws_status read_some(ws_source *source, bool wants_notes, uint8_t *bytes, size_t room, size_t *filled,
                           double until_s, ws_error *err)
{
    rpicam *r = source->state;
    struct pollfd polled[PIPES] = {{.fd = room > 0 ? r->pipes[FRAMES] : -1},
                                   {.fd = wants_notes ? r->pipes[NOTES] : -1}};
    WS_TRY(ws_source_wait(source, polled, PIPES, until_s, err));
    ssize_t count = 0;
    /* Notes first, so that the last words of a process that has ended are heard. */
    if (polled[NOTES].revents) {
        count = read(r->pipes[NOTES], r->notes, sizeof r->notes);
        r->notes_used = 0;
        r->notes_size = count > 0 ? (size_t)count : 0;
    } else {
        count = read(r->pipes[FRAMES], bytes, room);
        *filled += count > 0 ? (size_t)count : 0;
    }
    if (count <= 0)
        return WS_FAIL(err, WS_ERR_IO, "rpicam-vid has ended%s%s", *r->complaint ? ": " : "", r->complaint);
    return WS_OK;
}

/* Rows are padded to 64 bytes up to the Pi 4 and to 128 on the Pi 5, and nothing says which. So the first
 * frames are only counted, until one padding explains all the bytes that have come with so many stamps. */
static ws_status measure_rows(ws_source *source, double until_s, ws_error *err)
{
    rpicam *r = source->state;
    const int width = source->settings->width, height = source->settings->height;
    const size_t room = ws_frame_packed_bytes(WS_PIXEL_YUV420, width, height);
    for (size_t frames = 0, bytes = 0;;) {
        while (find_stamp(r) != 0)
            frames++;
        int waiting = 0;
        ioctl(r->pipes[FRAMES], FIONREAD, &waiting);
        for (int step = 2; step <= WIDEST_PADDING && frames > 0 && waiting == 0; step *= 2)
            if (bytes == frames * ws_frame_packed_bytes(WS_PIXEL_YUV420, padded(width, step), height)) {
                r->row_bytes = padded(width, step);
                return WS_OK;
            }
        if (ws_clock_s() > until_s)
            return WS_FAIL(err, WS_ERR_IO,
                           "the rows from rpicam-vid have no known length; choose a width that is a multiple "
                           "of %d",
                           WIDEST_PADDING);
        WS_TRY(read_some(source, true, r->image.pixels, room, &bytes, until_s, err));
    }
}

static ws_status next(ws_source *source, ws_capture *capture, ws_error *err)
{
    rpicam *r = source->state;
    const double until_s = ws_source_deadline_s(source);
    if (r->row_bytes == 0)
        WS_TRY(measure_rows(source, until_s, err));
    const size_t size = ws_frame_packed_bytes(WS_PIXEL_YUV420, r->row_bytes, source->settings->height);
    for (size_t filled = 0;;) {
        if (capture->time_s == 0)
            capture->time_s = find_stamp(r);
        if (capture->time_s != 0 && filled == size)
            break;
        WS_TRY(read_some(source, capture->time_s == 0, r->image.pixels + filled, size - filled, &filled,
                         until_s, err));
    }
    capture->frame =
        ws_frame_packed(WS_PIXEL_YUV420, r->row_bytes, source->settings->height, r->image.pixels);
    capture->frame.width = source->settings->width;
    capture->frame.full_range = true;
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
