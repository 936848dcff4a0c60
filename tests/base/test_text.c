#include "base/num.h"
#include "base/text.h"
#include "support/check.h"

static void only_printable_utf8_passes(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"fève 大豆 🌱", "fève 大豆 🌱"},
        {"a\tb\n\x7F", "a\\x09b\\x0A\\x7F"},
        {"\xC2\x9B", "\\xC2\\x9B"},                   /* a terminal's one-character escape */
        {"\xC0\xAF", "\\xC0\\xAF"},                   /* an overlong slash */
        {"\xED\xA0\x80", "\\xED\\xA0\\x80"},          /* a surrogate */
        {"\xF4\x90\x80\x80", "\\xF4\\x90\\x80\\x80"}, /* past the last code point */
        {"\xE5\xA4", "\\xE5\\xA4"},                   /* cut short */
    };
    char out[64];
    for (int i = 0; i < WS_COUNT(cases); i++)
        assert_string_equal(ws_text_printable(cases[i][0], out, sizeof out), cases[i][1]);
}

static void a_short_buffer_ends_between_characters(void **state)
{
    (void)state;
    char out[4];
    assert_string_equal(ws_text_printable("abé", out, sizeof out), "ab");
    assert_string_equal(ws_text_printable("a\n", out, sizeof out), "a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_printable_utf8_passes),
        cmocka_unit_test(a_short_buffer_ends_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
