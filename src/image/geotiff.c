#include "image/geotiff.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

enum { TAG_PIXEL_SCALE = 33550, TAG_TIE_POINTS = 33922, TAG_KEYS = 34735 };
enum { KEY_MODEL = 1024, KEY_PROJECTED_SYSTEM = 3072, KEY_LINEAR_UNITS = 3076 };
enum { MODEL_PROJECTED = 1, MODEL_GEOGRAPHIC = 2, WEB_MERCATOR = 3857 };
enum { METRE = 9001, FOOT = 9002, SURVEY_FOOT = 9003 };

static const double earth_radius_mm = 6378137e3, coarsest_mm = 20;

/* libtiff does not know these tags, so it keeps each with a count of 32 bits. NULL if it has under `least`.
 */
static const void *tag_values(TIFF *tiff, uint32_t tag, TIFFDataType type, uint32_t least, uint32_t *count)
{
    const TIFFField *field = TIFFFindField(tiff, tag, type);
    const void *values = NULL;
    const bool found = field && TIFFFieldReadCount(field) == TIFF_VARIABLE2 &&
                       TIFFGetField(tiff, tag, count, &values) && *count >= least;
    return found ? values : NULL;
}

/* After a header, each key is its number, the tag that holds its value or 0, a count, and the value. */
static int key_value(TIFF *tiff, int key)
{
    uint32_t count = 0;
    const uint16_t *keys = tag_values(tiff, TAG_KEYS, TIFF_SHORT, 4, &count);
    for (uint32_t i = 4; keys && i + 4 <= count; i += 4)
        if (keys[i] == key && keys[i + 1] == 0)
            return keys[i + 3];
    return 0;
}

double ws_geotiff_mm_per_pixel(TIFF *tiff)
{
    uint32_t count = 0;
    const double *size = tag_values(tiff, TAG_PIXEL_SCALE, TIFF_DOUBLE, 2, &count);
    const double *tie = tag_values(tiff, TAG_TIE_POINTS, TIFF_DOUBLE, 6, &count);
    if (!size || !tie)
        return 0;
    const int model = key_value(tiff, KEY_MODEL), units = key_value(tiff, KEY_LINEAR_UNITS);
    double across = 0, down = 0;
    if (model == MODEL_GEOGRAPHIC) {
        down = earth_radius_mm * M_PI / 180;
        across = down * cos(tie[4] * M_PI / 180);
    } else if (model == MODEL_PROJECTED && key_value(tiff, KEY_PROJECTED_SYSTEM) == WEB_MERCATOR) {
        across = down = 1000 / cosh(1000 * tie[4] / earth_radius_mm);
    } else if (model == MODEL_PROJECTED) {
        across = down = units == METRE ? 1000 : units == FOOT || units == SURVEY_FOOT ? 304.8 : 0;
    }
    across *= fabs(size[0]);
    down *= fabs(size[1]);
    const double mm = sqrt(across * down);
    return across < 2 * down && down < 2 * across && mm <= coarsest_mm ? mm : 0;
}
