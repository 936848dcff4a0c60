/* cmocka, assertions on statuses and floats, and skipping. */
#ifndef WS_TESTS_CHECK_H
#define WS_TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

/* Pass &test_error to the call under test. */
extern ws_error test_error;

void check_ok(ws_status status, const char *file, int line);
void check_fails(ws_status status, const char *text, const char *file, int line);
void check_close(const float *got, const float *want, size_t count, float tolerance, const char *file,
                 int line);
void check_float(double got, double want, double tolerance, const char *file, int line);

#define assert_ok(call) check_ok((call), __FILE__, __LINE__)
/* The call fails with a message that contains `text`. */
#define assert_fails(call, text) check_fails((call), (text), __FILE__, __LINE__)
/* Each |got - want| is at most tolerance * (1 + |want|). */
#define assert_close(got, want, count, tolerance) check_close(got, want, count, tolerance, __FILE__, __LINE__)
/* cmocka's own takes NaN and infinity to equal any number. */
#undef assert_float_equal
#define assert_float_equal(got, want, tolerance) check_float(got, want, tolerance, __FILE__, __LINE__)

/* The folder in WEEDSIGHT_DATA. Skips the test without one. */
const char *need_real_data(void);

#endif
