/* Y4M or RGB-D frames that another program writes into a named pipe or standard input. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include <weedsight/rgbd.h>

#include "base/clock.h"
#include "device/source.h"
#include "image/y4m.h"

#define CLOCK_DRIFT 2e-4 /* more than two crystals differ by */

typedef struct reader {
    int fd;
    FILE *stream;
    ws_status waited; /* why the last read failed, if not for the pipe's own sake */
    ws_rgbd_stream *rgbd;
    ws_y4m y4m;
    double sent_s, lead_s; /* the sender's last stamp, and how far our clock is ahead of it */
} reader;

/* Reading through this lets an interruption or a stall end a read in the middle of a frame. */
static ssize_t read_waiting(void *cookie, char *bytes, size_t size)
{
    const ws_source *source = cookie;
    reader *r = source->state;
    struct pollfd polled = {.fd = r->fd};
    const double until_s = r->fd == STDIN_FILENO ? ws_clock_s() + 1e9 : ws_source_deadline_s(source);
    r->waited = ws_source_wait(source, &polled, 1, until_s, NULL);
    return r->waited == WS_OK ? read(r->fd, bytes, size) : -1;
}

static ws_status start(ws_source *source, ws_error *err)
{
    reader *r = source->state;
    const char *path = source->settings->path;
    r->fd = strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (r->fd < 0)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot open: %s", path, strerror(errno));
    r->stream = fopencookie(source, "r", (cookie_io_functions_t){.read = read_waiting});
    return r->stream ? WS_OK : WS_FAIL_MEMORY(err);
}

/* The frame that came quickest tells best how the two clocks lie. */
static double our_time_s(reader *r, bool first, double sent_s, double now_s)
{
    const bool anew = first || sent_s <= r->sent_s;
    r->lead_s = anew ? now_s - sent_s : fmin(now_s - sent_s, r->lead_s + (sent_s - r->sent_s) * CLOCK_DRIFT);
    r->sent_s = sent_s;
    return sent_s + r->lead_s;
}

static ws_status read_rgbd(ws_source *source, ws_capture *capture, ws_error *err)
{
    reader *r = source->state;
    if (!r->rgbd)
        WS_TRY(ws_rgbd_open_pipe(r->stream, source->settings->path, &r->rgbd, err));
    const ws_rgbd_frame *with_depth = NULL;
    WS_TRY(ws_rgbd_next(r->rgbd, &with_depth, err));
    if (!with_depth)
        return WS_OK;
    *capture = (ws_capture){with_depth->colour, &with_depth->depth, ws_clock_s()};
    if (with_depth->time_us >= 0)
        capture->time_s =
            our_time_s(r, !source->flowing, (double)with_depth->time_us * 1e-6, capture->time_s);
    return WS_OK;
}

static ws_status read_y4m(reader *r, ws_capture *capture, ws_error *err)
{
    if (!r->y4m.stream) {
        r->y4m.stream = r->stream;
        WS_TRY(ws_y4m_start(&r->y4m, err));
    }
    const ws_frame *frame = NULL;
    WS_TRY(ws_y4m_next(&r->y4m, &frame, err));
    if (frame)
        *capture = (ws_capture){*frame, NULL, ws_clock_s()};
    return WS_OK;
}

static ws_status next(ws_source *source, ws_capture *capture, ws_error *err)
{
    reader *r = source->state;
    const ws_status status = source->settings->kind == WS_SOURCE_RGBD ? read_rgbd(source, capture, err)
                                                                      : read_y4m(r, capture, err);
    if (r->waited != WS_OK)
        return WS_FAIL(err, r->waited, "%s: no frames are coming", source->settings->path);
    if (status != WS_OK || capture->frame.width > 0)
        return status;
    source->ended = r->fd == STDIN_FILENO;
    return source->ended ? WS_OK
                         : WS_FAIL(err, WS_ERR_IO, "%s: its sender has ended", source->settings->path);
}

static void stop(ws_source *source)
{
    reader *r = source->state;
    ws_rgbd_close(r->rgbd);
    ws_y4m_free(&r->y4m);
    if (r->stream)
        fclose(r->stream);
    if (r->fd > STDIN_FILENO)
        close(r->fd);
}

const ws_source_type ws_pipe_source = {sizeof(reader), start, next, stop};
