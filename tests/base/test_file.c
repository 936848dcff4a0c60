#include "support/check.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "support/scratch.h"

static void a_pipe_is_neither_waited_for_nor_replaced(void **state)
{
    (void)state;
    assert_int_equal(mkfifo("pipe", 0600), 0);
    uint8_t *data = NULL;
    size_t size = 0;
    assert_fails(ws_file_read("pipe", 100, &data, &size, &test_error), "pipe: not a regular file");
    assert_fails(ws_file_write("pipe", "a", 1, WS_FILE_REMAKEABLE, &test_error), "name a file");
    struct stat info;
    assert_int_equal(stat("pipe", &info), 0);
    assert_true(S_ISFIFO(info.st_mode));
}

static void a_rewritten_file_keeps_its_permissions(void **state)
{
    (void)state;
    assert_ok(ws_file_write("private", "old", 3, WS_FILE_DURABLE, &test_error));
    assert_int_equal(chmod("private", 0600), 0);
    assert_ok(ws_file_write("private", "newer", 5, WS_FILE_DURABLE, &test_error));
    struct stat info;
    assert_int_equal(stat("private", &info), 0);
    assert_int_equal(info.st_mode & 0777, 0600);
    assert_int_equal(info.st_size, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_pipe_is_neither_waited_for_nor_replaced),
                                       cmocka_unit_test(a_rewritten_file_keeps_its_permissions)};
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
