#include <unistd.h>

#include "base/file.h"
#include "base/staging.h"
#include "support/scratch.h"

static void begin(ws_staging *staging)
{
    assert_ok(ws_make_folder("out", &test_error));
    assert_ok(ws_staging_begin(staging, "out", &test_error));
    assert_ok(ws_make_folder(ws_path_join(staging->hidden.text, "train").text, &test_error));
    write_text(ws_path_join(staging->hidden.text, "classes.csv").text, "ours");
}

static void a_failure_spares_what_a_person_put_there(void **state)
{
    (void)state;
    ws_staging staging;
    begin(&staging);
    write_text("out/notes.txt", "theirs");
    assert_int_equal(ws_staging_end(&staging, WS_ERR_INTERRUPTED, NULL), WS_ERR_INTERRUPTED);
    assert_int_equal(unlink("out/notes.txt"), 0);
    assert_int_equal(rmdir("out"), 0);
}

static void a_move_that_fails_is_undone(void **state)
{
    (void)state;
    ws_staging staging;
    begin(&staging);
    write_text("out/train", "theirs");
    assert_fails(ws_staging_end(&staging, WS_OK, &test_error), "cannot write");
    assert_int_equal(unlink("out/train"), 0);
    assert_int_equal(rmdir("out"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(a_failure_spares_what_a_person_put_there),
                                       scratch_test(a_move_that_fails_is_undone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
