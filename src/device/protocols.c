#include "device/protocols.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KNOT_MM_S (1852e3 / 3600)
#define FASTEST_MM_S 1e5

enum { NMEA_FIELDS = 16, TFMINI_MARK = 0x59, TFMINI_WEAKEST = 100 };
enum { PGN_STEER = 0xFE, PGN_MACHINE = 0xEF, PGN_SECTIONS = 0xE5 };
enum { PGN_HELLO = 200, PGN_SCAN = 202, PGN_SCAN_ANSWER = 203, MACHINE_MODULE = 123 };

bool ws_fix_says_anything(const ws_fix *fix)
{
    return !isnan(fix->latitude_deg) || !isnan(fix->speed_mm_s) || !isnan(fix->heading_deg);
}

void ws_fix_update(ws_fix *last, const ws_fix *fix)
{
    if (!isnan(fix->latitude_deg)) {
        last->latitude_deg = fix->latitude_deg;
        last->longitude_deg = fix->longitude_deg;
    }
    if (!isnan(fix->speed_mm_s)) {
        last->speed_mm_s = fix->speed_mm_s;
        last->course_deg = fix->course_deg;
    }
    if (!isnan(fix->heading_deg))
        last->heading_deg = fix->heading_deg;
}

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

/* 7 is a position that was typed in. */
static bool has_fix(const char *quality)
{
    return field_number(quality, 9) > 0 && field_number(quality, 9) != 7;
}

static double field_speed(const char *knots)
{
    return field_number(knots, FASTEST_MM_S / KNOT_MM_S) * KNOT_MM_S;
}

bool ws_nmea_is_sentence(const char *sentence)
{
    const char *star = strchr(sentence, '*');
    if (sentence[0] != '$' || !star || !isxdigit((unsigned char)star[1]) || !isxdigit((unsigned char)star[2]))
        return false;
    unsigned long sum = 0;
    for (const char *at = sentence + 1; at < star; at++)
        sum ^= (unsigned char)*at;
    return strtoul(star + 1, NULL, 16) == sum;
}

bool ws_nmea_parse(const char *sentence, ws_fix *fix)
{
    *fix = WS_NO_FIX;
    if (!ws_nmea_is_sentence(sentence))
        return false;
    char body[sizeof((ws_line){0}).text], *rest = body;
    snprintf(body, sizeof body, "%.*s", (int)strcspn(sentence + 1, "*"), sentence + 1);
    const char *fields[NMEA_FIELDS];
    for (int i = 0; i < NMEA_FIELDS; i++)
        fields[i] = rest ? strsep(&rest, ",") : "";
    /* A maker's own sentence starts with P, and may end like a standard one, as PGRMC does. */
    const char *kind = strlen(fields[0]) == 5 && fields[0][0] != 'P' ? fields[0] + 2 : fields[0];
    if (strcmp(kind, "RMC") == 0 && fields[2][0] == 'A' && fields[12][0] != 'N') {
        read_position(fields + 3, fix);
        fix->speed_mm_s = field_speed(fields[7]);
        fix->course_deg = field_number(fields[8], 360);
    } else if (strcmp(kind, "GGA") == 0 && has_fix(fields[6])) {
        read_position(fields + 2, fix);
    } else if (strcmp(kind, "VTG") == 0 && fields[9][0] != 'N') {
        fix->speed_mm_s = field_speed(fields[5]);
        fix->course_deg = field_number(fields[1], 360);
    } else if (strcmp(kind, "HDT") == 0 || (strcmp(kind, "THS") == 0 && fields[2][0] == 'A')) {
        fix->heading_deg = field_number(fields[1], 360);
    } else if ((strcmp(kind, "PANDA") == 0 || strcmp(kind, "PAOGI") == 0) && has_fix(fields[6])) {
        read_position(fields + 2, fix);
        fix->speed_mm_s = field_speed(fields[11]);
        /* PANDA's heading is a gyro's, which does not know north. */
        fix->heading_deg = strcmp(kind, "PAOGI") == 0 ? field_number(fields[12], 360) : NAN;
    }
    return ws_fix_says_anything(fix);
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
    *range *= strength >= TFMINI_WEAKEST;
    return strength != UINT16_MAX;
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
    const char *number = text + strcspn(text, "-.0123456789");
    char *end = NULL;
    *range = fmax(strtod(number, &end), 0);
    return end > number && isfinite(*range);
}

static bool is_frame(const uint8_t *data, size_t size)
{
    return size >= 6 && data[0] == 0x80 && data[1] == 0x81 && size >= (size_t)data[4] + 6;
}

bool ws_agopengps_parse(const uint8_t *data, size_t size, ws_sections *sections)
{
    if (!is_frame(data, size) || data[4] < 8 || sum_bytes(data + 2, (size_t)data[4] + 3) != data[data[4] + 5])
        return false;
    *sections = (ws_sections){0};
    if (data[3] != PGN_MACHINE && data[3] != PGN_SECTIONS)
        return data[3] == PGN_STEER;
    const int first = data[3] == PGN_MACHINE ? 11 : 5;
    for (int at = first; at <= 12; at++) {
        sections->on |= (uint64_t)data[at] << 8 * (at - first);
        sections->known |= (uint64_t)UINT8_MAX << 8 * (at - first);
    }
    return true;
}

/* AgIO ends these two with a fixed byte, and not with their sum. */
size_t ws_agio_answer(const uint8_t *data, size_t size, const ws_agio_module *module,
                      uint8_t answer[WS_AGIO_ANSWER_BYTES])
{
    if (!is_frame(data, size) || data[4] != 3 || (data[3] != PGN_HELLO && data[3] != PGN_SCAN))
        return 0;
    const bool hello = data[3] == PGN_HELLO;
    const uint8_t length = hello ? 5 : 7;
    const uint8_t head[WS_AGIO_ANSWER_BYTES] = {0x80, 0x81, MACHINE_MODULE,
                                                hello ? MACHINE_MODULE : PGN_SCAN_ANSWER, length};
    memcpy(answer, head, sizeof head);
    for (int i = 0; hello && i < 2; i++)
        answer[5 + i] = (uint8_t)(module->sections >> 8 * i);
    /* The module's address, and then the first three numbers of the network. */
    for (int i = 0; !hello && i < length; i++)
        answer[5 + i] = (uint8_t)((i < 4 ? module->address : module->agio_address) >> (24 - 8 * (i % 4)));
    answer[5 + length] = sum_bytes(answer + 2, (size_t)length + 3);
    return (size_t)length + 6;
}
