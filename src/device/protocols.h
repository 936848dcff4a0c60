/* What receivers, range finders and guidance programs send. */
#ifndef WS_DEVICE_PROTOCOLS_H
#define WS_DEVICE_PROTOCOLS_H

#include <stdint.h>

#include "device/lines.h"

/* Each is NaN where the sentence does not give it. */
typedef struct ws_fix {
    double latitude_deg, longitude_deg;
    double speed_mm_s, course_deg; /* clockwise from true north */
} ws_fix;

/* True for an RMC, GGA or VTG sentence, from any talker, that has a right checksum and a fix. */
bool ws_nmea_parse(const char *sentence, ws_fix *fix);

typedef enum ws_range_protocol {
    WS_RANGE_TEXT,  /* a number on each line, after any letters, as MaxBotix sonars send: R0812 */
    WS_RANGE_TFMINI /* Benewake's frames of nine bytes */
} ws_range_protocol;

/* Start with only `protocol` set. */
typedef struct ws_range_reader {
    ws_range_protocol protocol;
    ws_line line;
    bool in_step; /* false until the first line has ended, which may have lost its first digits */
    uint8_t window[9];
} ws_range_reader;

/* True when `byte` completes a measurement, which is in the sensor's own unit. */
bool ws_range_add(ws_range_reader *reader, uint8_t byte, double *range);

enum { WS_MAX_SECTIONS = 64 };

/* Bit 0 is section 1. */
typedef struct ws_sections {
    uint64_t on, known;
} ws_sections;

/* True for an AgOpenGPS datagram with a right sum that says which sections are on. */
bool ws_agopengps_parse(const uint8_t *data, size_t size, ws_sections *sections);

#endif
