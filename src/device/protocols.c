#include "device/protocols.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KNOT_MM_S (1852e3 / 3600)
#define FASTEST_MM_S 1e5

enum { NMEA_FIELDS = 16, TFMINI_MARK = 0x59, TFMINI_WEAKEST = 100, PGN_STEER = 0xFE, PGN_SECTIONS = 0xE5 };

/* NaN unless the whole field is a number from 0 to `limit`. */
static double field_number(const char *field, double limit)
{
    char *end = NULL;
    const double number = strtod(field, &end);
    return end != field && !*end && number >= 0 && number <= limit ? number : NAN;
}

/* From ddmm.mmmm and the field after it, which holds one of the two `sides`, the positive one first. */
static double field_angle(const char *const *fields, const char *sides, double limit_deg)
{
    const double packed = field_number(fields[0], limit_deg * 100), degrees = floor(packed / 100);
    const double minutes = packed - 100 * degrees;
    if (!(minutes < 60) || !fields[1][0] || !strchr(sides, fields[1][0]))
        return NAN;
    return (degrees + minutes / 60) * (fields[1][0] == sides[0] ? 1 : -1);
}

static void read_position(const char *const *fields, ws_fix *fix)
{
    const double latitude = field_angle(fields, "NS", 90), longitude = field_angle(fields + 2, "EW", 180);
    if (!isnan(latitude) && !isnan(longitude)) {
        fix->latitude_deg = latitude;
        fix->longitude_deg = longitude;
    }
}

/* Cuts the checksum off `body`, which follows the $. */
static bool take_checksum(char *body)
{
    char *star = strchr(body, '*');
    if (!star || !isxdigit((unsigned char)star[1]) || !isxdigit((unsigned char)star[2]))
        return false;
    unsigned long sum = 0;
    for (const char *at = body; at < star; at++)
        sum ^= (unsigned char)*at;
    *star = 0;
    return strtoul(star + 1, NULL, 16) == sum;
}

bool ws_nmea_parse(const char *sentence, ws_fix *fix)
{
    *fix = (ws_fix){NAN, NAN, NAN, NAN};
    char body[sizeof((ws_line){0}).text], *rest = body;
    snprintf(body, sizeof body, "%s", sentence[0] == '$' ? sentence + 1 : "");
    if (!take_checksum(body))
        return false;
    const char *fields[NMEA_FIELDS];
    for (int i = 0; i < NMEA_FIELDS; i++)
        fields[i] = rest ? strsep(&rest, ",") : "";
    const char *kind = strlen(fields[0]) == 5 ? fields[0] + 2 : "";
    if (strcmp(kind, "RMC") == 0 && fields[2][0] == 'A' && fields[12][0] != 'N') {
        read_position(fields + 3, fix);
        fix->speed_mm_s = field_number(fields[7], FASTEST_MM_S / KNOT_MM_S) * KNOT_MM_S;
        fix->course_deg = field_number(fields[8], 360);
    } else if (strcmp(kind, "GGA") == 0 && field_number(fields[6], 9) > 0) {
        read_position(fields + 2, fix);
    } else if (strcmp(kind, "VTG") == 0 && fields[9][0] != 'N') {
        fix->speed_mm_s = field_number(fields[5], FASTEST_MM_S / KNOT_MM_S) * KNOT_MM_S;
        fix->course_deg = field_number(fields[1], 360);
    }
    return !isnan(fix->latitude_deg) || !isnan(fix->speed_mm_s);
}

static uint8_t sum_bytes(const uint8_t *bytes, size_t count)
{
    uint8_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += bytes[i];
    return sum;
}

static bool add_tfmini(uint8_t frame[9], uint8_t byte, double *range)
{
    memmove(frame, frame + 1, 8);
    frame[8] = byte;
    if (frame[0] != TFMINI_MARK || frame[1] != TFMINI_MARK || sum_bytes(frame, 8) != frame[8])
        return false;
    const int strength = frame[4] | frame[5] << 8;
    *range = frame[2] | frame[3] << 8;
    return strength >= TFMINI_WEAKEST && strength != UINT16_MAX && *range > 0;
}

bool ws_range_add(ws_range_reader *reader, uint8_t byte, double *range)
{
    if (reader->protocol == WS_RANGE_TFMINI)
        return add_tfmini(reader->window, byte, range);
    const bool in_step = reader->in_step;
    reader->in_step |= byte == '\r' || byte == '\n';
    if (!ws_line_add(&reader->line, (char)byte) || !in_step)
        return false;
    const char *text = reader->line.text;
    *range = strtod(text + strcspn(text, "-.0123456789"), NULL);
    return *range > 0 && isfinite(*range);
}

bool ws_agopengps_parse(const uint8_t *data, size_t size, ws_sections *sections)
{
    if (size < 14 || data[0] != 0x80 || data[1] != 0x81 || data[4] < 8 || size < (size_t)data[4] + 6 ||
        sum_bytes(data + 2, (size_t)data[4] + 3) != data[data[4] + 5])
        return false;
    if (data[3] != PGN_STEER && data[3] != PGN_SECTIONS)
        return false;
    const int first = data[3] == PGN_STEER ? 11 : 5;
    *sections = (ws_sections){0};
    for (int at = first; at <= 12; at++) {
        sections->on |= (uint64_t)data[at] << 8 * (at - first);
        sections->known |= (uint64_t)UINT8_MAX << 8 * (at - first);
    }
    return true;
}
