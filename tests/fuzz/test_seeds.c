/* Every fuzz target on its seeds. Those whose name starts with "bad" must be refused, and the others
 * accepted. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "fuzz/targets.h"

static void check_seed(const fuzz_target *target, const char *path)
{
    uint8_t *bytes = NULL;
    size_t size = 0;
    assert_ok(ws_file_read(path, 1 << 20, &bytes, &size, &test_error));
    const bool accepted = fuzz_feed(target, bytes, size);
    free(bytes);
    if (accepted == (strncmp(ws_path_name(path), "bad", 3) == 0))
        fail_msg("%s: %s", path, accepted ? "accepted" : test_error.message);
}

static void seeds_are_accepted_or_refused_as_named(void **state)
{
    (void)state;
    int count = 0;
    for (const fuzz_target *target; (target = fuzz_target_at(count)); count++) {
        glob_t seeds;
        assert_int_equal(glob(ws_path_of(SEEDS "/%s/*", target->name).text, 0, NULL, &seeds), 0);
        fuzz_begin(target);
        for (size_t i = 0; i < seeds.gl_pathc; i++)
            check_seed(target, seeds.gl_pathv[i]);
        fuzz_end(target);
        globfree(&seeds);
    }
#ifndef WS_HAVE_GDAL
    count++; /* plots */
#endif
    assert_int_equal(count, count_entries(SEEDS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(seeds_are_accepted_or_refused_as_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
