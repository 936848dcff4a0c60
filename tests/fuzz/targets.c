#include "fuzz/targets.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/num.h"
#include "base/path.h"

const fuzz_target *fuzz_target_at(int index)
{
    static const fuzz_target *const lists[] = {fuzz_models,  fuzz_labels, fuzz_settings,
                                               fuzz_streams, fuzz_sites,  fuzz_field_files};
    for (int i = 0; i < WS_COUNT(lists); i++)
        for (const fuzz_target *target = lists[i]; target->name; target++)
            if (index-- == 0)
                return target;
    return NULL;
}

void fuzz_require(bool holds, const char *promise)
{
    if (holds)
        return;
    fprintf(stderr, "Broken: %s\nThe last error was: %s\n", promise, test_error.message);
    abort();
}

void fuzz_begin(const fuzz_target *target)
{
    REQUIRE(scratch_enter(NULL) == 0);
    if (target->path)
        assert_ok(ws_make_folder(ws_path_folder(target->path).text, &test_error));
    if (target->begin)
        target->begin();
}

bool fuzz_feed(const fuzz_target *target, const uint8_t *bytes, size_t size)
{
    const fuzz_input input = {malloc(size ? size : 1), size, target->path};
    if (!input.bytes)
        abort();
    memcpy(input.bytes, bytes, size);
    if (input.path)
        assert_ok(ws_file_write(input.path, bytes, size, WS_FILE_REMAKEABLE, &test_error));
    test_error = (ws_error){0};
    const ws_status status = target->run(input, &test_error);
    free(input.bytes);
    REQUIRE(status == WS_OK || *test_error.message);
    return status == WS_OK;
}

void fuzz_end(const fuzz_target *target)
{
    if (target->end)
        target->end();
    REQUIRE(scratch_leave(NULL) == 0);
}
