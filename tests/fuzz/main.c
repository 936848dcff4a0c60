/* libFuzzer's entry points. It leaves options with two hyphens to us: --target=NAME. scripts/fuzz runs this.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/mutate.h"
#include "fuzz/targets.h"

int LLVMFuzzerInitialize(const int *count, char **const *words);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
const char *__asan_default_options(void);

static const fuzz_target *target;

/* A few bytes may rightly ask for a huge picture or tensor. As on a small computer, that allocation fails. */
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1:max_allocation_size_mb=64";
}

static void end(void)
{
    fuzz_end(target);
}

int LLVMFuzzerInitialize(const int *count, char **const *words)
{
    static const char option[] = "--target=";
    const char *first = *count > 1 ? (*words)[1] : "";
    const char *name = strncmp(first, option, strlen(option)) == 0 ? first + strlen(option) : "";
    for (int i = 0; (target = fuzz_target_at(i)); i++)
        if (strcmp(name, target->name) == 0) {
            fuzz_begin(target);
            return atexit(end);
        }
    fputs("Usage: fuzzer --target=NAME [LIBFUZZER_OPTION...] [FULL_PATH...]\nNAME is a folder of "
          "tests/fuzz/seeds.\n",
          stderr);
    exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_feed(target, bytes, size);
    return 0;
}

/* Most changes to raw bytes only break a file's syntax, so many of ours keep it. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    ws_random random = ws_random_stream(seed, 0);
    size_t new_size = 0;
    if (ws_random_below(&random, 2))
        new_size = mutate_onnx(bytes, size, room, &random);
    if (!new_size && ws_random_below(&random, 2))
        new_size = mutate_number(bytes, size, room, &random);
    return new_size ? new_size : LLVMFuzzerMutate(bytes, size, room);
}
