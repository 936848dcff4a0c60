/* What receivers, range finders and guidance programs send. */
#ifndef WS_DEVICE_PROTOCOLS_H
#define WS_DEVICE_PROTOCOLS_H

#include <math.h>
#include <stdint.h>

#include "device/lines.h"

/* Each is NaN where the sentence does not give it. */
typedef struct ws_fix {
    double latitude_deg, longitude_deg;
    double speed_mm_s, course_deg; /* clockwise from true north */
    double heading_deg;            /* in which the machine points, from two antennas */
} ws_fix;

#define WS_NO_FIX ((ws_fix){NAN, NAN, NAN, NAN, NAN})

bool ws_fix_says_anything(const ws_fix *fix);
/* Replaces those values of `last` that `fix` gives. */
void ws_fix_update(ws_fix *last, const ws_fix *fix);

/* Of any kind, with a right checksum. */
bool ws_nmea_is_sentence(const char *sentence);
/* True for such a sentence that has a fix: RMC, GGA, VTG, HDT or THS from any talker, or AgOpenGPS's PANDA or
 * PAOGI. */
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

/* True when `byte` completes a measurement, which is in the sensor's own unit, or 0 for no echo. */
bool ws_range_add(ws_range_reader *reader, uint8_t byte, double *range);

enum { WS_MAX_SECTIONS = 64 };

/* Bit 0 is section 1. */
typedef struct ws_sections {
    uint64_t on, known;
} ws_sections;

/* True for a datagram with a right sum that AgOpenGPS sends with each fix. Its message for the steering tells
 * of no section, because it goes on with the old ones after the job is closed. */
bool ws_agopengps_parse(const uint8_t *data, size_t size, ws_sections *sections);

typedef struct ws_agio_module {
    uint64_t sections;
    uint32_t address, agio_address; /* IPv4, with the first number in the highest byte */
} ws_agio_module;

enum { WS_AGIO_ANSWER_BYTES = 13 };

/* A machine module's answer to AgIO's hello or scan. Returns its size, or 0 for any other datagram. */
size_t ws_agio_answer(const uint8_t *data, size_t size, const ws_agio_module *module,
                      uint8_t answer[WS_AGIO_ANSWER_BYTES]);

#endif
