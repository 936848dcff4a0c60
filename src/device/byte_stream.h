/* The bytes that a sensor sends, over a serial port or TCP. A stream that breaks is opened again. */
#ifndef WS_DEVICE_BYTE_STREAM_H
#define WS_DEVICE_BYTE_STREAM_H

#include <netinet/in.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

typedef enum ws_stream_kind { WS_STREAM_SERIAL, WS_STREAM_TCP, WS_STREAM_GPSD } ws_stream_kind;

/* Zeros are no stream. */
typedef struct ws_stream_settings {
    char path[1024]; /* of a serial port */
    int baud;
    ws_stream_kind kind;
    struct sockaddr_in server;
} ws_stream_settings;

typedef struct ws_byte_stream {
    const ws_stream_settings *settings;
    int fd; /* -1 while it is broken */
    bool connecting;
    double opened_s, heard_s; /* the last try, and the last bytes or else the start */
} ws_byte_stream;

bool ws_baud_is_known(int baud);
bool ws_stream_is_used(const ws_stream_settings *settings);

/* A serial port must be there, while a server may come later. `settings` must outlive the stream, which the
 * caller closes on failure too. */
ws_status ws_byte_stream_open(ws_byte_stream *stream, const ws_stream_settings *settings, double now_s,
                              ws_error *err);
void ws_byte_stream_close(ws_byte_stream *stream);

/* What to wait for. */
struct pollfd ws_byte_stream_wanted(const ws_byte_stream *stream);
/* For after each wait, whether or not the stream is `ready`. Never blocks. Returns the number of bytes. */
size_t ws_byte_stream_read(ws_byte_stream *stream, bool ready, double now_s, uint8_t *bytes, size_t size);

#endif
