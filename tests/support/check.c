#include "support/check.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

ws_error test_error;

void check_ok(ws_status status, const char *file, int line)
{
    if (status != WS_OK)
        fail_msg("%s:%d: %s", file, line, test_error.message);
}

void check_fails(ws_status status, const char *text, const char *file, int line)
{
    if (status == WS_OK)
        fail_msg("%s:%d: succeeded, but should fail with '%s'", file, line, text);
    if (!strstr(test_error.message, text))
        fail_msg("%s:%d: '%s' does not say '%s'", file, line, test_error.message, text);
}

void check_close(const float *got, const float *want, size_t count, float tolerance, const char *file,
                 int line)
{
    for (size_t i = 0; i < count; i++) {
        if (!(fabsf(got[i] - want[i]) <= tolerance * (1 + fabsf(want[i]))))
            fail_msg("%s:%d: value %zu of %zu is %.8g, not %.8g", file, line, i, count, got[i], want[i]);
    }
}

void check_float(double got, double want, double tolerance, const char *file, int line)
{
    if (!isfinite(want) || !(fabs(got - want) <= tolerance + FLT_EPSILON * fabs(want)))
        fail_msg("%s:%d: %.9g is not within %g of %.9g", file, line, got, tolerance, want);
}

const char *need_real_data(void)
{
    const char *folder = getenv("WEEDSIGHT_DATA");
    if (!folder) {
        print_message("skipped: WEEDSIGHT_DATA is not set\n");
        skip();
    }
    return folder;
}
