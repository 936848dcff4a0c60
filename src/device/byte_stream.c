#include "device/byte_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/num.h"

#define REOPEN_S 0.5
#define DEAD_CONNECTION_S 5.0 /* a server that lost its power never closes the connection */

static speed_t speed_of(int baud)
{
    static const struct {
        int baud;
        speed_t speed;
    } speeds[] = {{4800, B4800},     {9600, B9600},     {19200, B19200},   {38400, B38400},  {57600, B57600},
                  {115200, B115200}, {230400, B230400}, {460800, B460800}, {921600, B921600}};
    for (int i = 0; i < WS_COUNT(speeds); i++)
        if (speeds[i].baud == baud)
            return speeds[i].speed;
    return B0;
}

bool ws_baud_is_known(int baud)
{
    return speed_of(baud) != B0;
}

bool ws_stream_is_used(const ws_stream_settings *settings)
{
    return *settings->path || settings->kind != WS_STREAM_SERIAL;
}

void ws_byte_stream_close(ws_byte_stream *stream)
{
    if (stream->settings && stream->fd >= 0)
        close(stream->fd);
    stream->fd = -1;
}

static ws_status open_serial(ws_byte_stream *stream, ws_error *err)
{
    const ws_stream_settings *port = stream->settings;
    const int fd = stream->fd = open(port->path, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot open: %s; %s", port->path, strerror(errno),
                       errno == EACCES  ? "add this user to the group dialout"
                       : errno == EBUSY ? "if gpsd has it, write 'source = gpsd'"
                                        : "/dev/serial/by-id lists what is plugged in");
    struct termios mode;
    if (tcgetattr(fd, &mode) == 0) {
        cfmakeraw(&mode);
        mode.c_cflag = (mode.c_cflag | CLOCAL | CREAD) & ~(tcflag_t)(CRTSCTS | CSTOPB);
        mode.c_iflag &= ~(tcflag_t)IXOFF;
        /* tcsetattr succeeds if any part does, and a port that lacks a speed keeps another. */
        if (cfsetspeed(&mode, speed_of(port->baud)) == 0 && tcsetattr(fd, TCSAFLUSH, &mode) == 0 &&
            tcgetattr(fd, &mode) == 0 && cfgetospeed(&mode) == speed_of(port->baud))
            return WS_OK;
    }
    ws_byte_stream_close(stream);
    return WS_FAIL(err, WS_ERR_IO, "%s: not a serial port that runs at %d baud", port->path, port->baud);
}

static void begin_connecting(ws_byte_stream *stream)
{
    const struct sockaddr_in *server = &stream->settings->server;
    stream->fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    stream->connecting = true;
    if (stream->fd >= 0 && connect(stream->fd, (const struct sockaddr *)server, sizeof *server) != 0 &&
        errno != EINPROGRESS)
        ws_byte_stream_close(stream);
}

/* gpsd passes NMEA on, and makes it up for a receiver that speaks binary. A connection that was refused fails
 * here or at its first read. */
static void finish_connecting(ws_byte_stream *stream)
{
    static const char watch[] = "?WATCH={\"enable\":true,\"nmea\":true};\n";
    stream->connecting = false;
    if (stream->settings->kind == WS_STREAM_GPSD &&
        send(stream->fd, watch, sizeof watch - 1, MSG_NOSIGNAL) != (ssize_t)sizeof watch - 1)
        ws_byte_stream_close(stream);
}

static ws_status reopen(ws_byte_stream *stream, double now_s, ws_error *err)
{
    stream->opened_s = now_s;
    if (stream->settings->kind == WS_STREAM_SERIAL)
        return *stream->settings->path ? open_serial(stream, err) : WS_OK;
    begin_connecting(stream);
    return WS_OK;
}

ws_status ws_byte_stream_open(ws_byte_stream *stream, const ws_stream_settings *settings, double now_s,
                              ws_error *err)
{
    *stream = (ws_byte_stream){.settings = settings, .fd = -1, .heard_s = now_s};
    return reopen(stream, now_s, err);
}

struct pollfd ws_byte_stream_wanted(const ws_byte_stream *stream)
{
    return (struct pollfd){.fd = stream->fd, .events = stream->connecting ? POLLOUT : POLLIN};
}

size_t ws_byte_stream_read(ws_byte_stream *stream, bool ready, double now_s, uint8_t *bytes, size_t size)
{
    if (ready && stream->connecting) {
        finish_connecting(stream);
    } else if (ready) {
        const ssize_t count = read(stream->fd, bytes, size);
        if (count > 0) {
            stream->heard_s = now_s;
            return (size_t)count;
        }
        if (count == 0 || errno != EAGAIN)
            ws_byte_stream_close(stream);
    } else if (stream->fd < 0 && now_s - stream->opened_s >= REOPEN_S) {
        reopen(stream, now_s, NULL);
    } else if (stream->settings->kind != WS_STREAM_SERIAL &&
               now_s - fmax(stream->opened_s, stream->heard_s) > DEAD_CONNECTION_S) {
        ws_byte_stream_close(stream);
    }
    return 0;
}
