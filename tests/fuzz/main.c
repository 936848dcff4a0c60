/* libFuzzer's entry points. It leaves options with two hyphens to us: --target=NAME. scripts/fuzz runs this.
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/num.h"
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

/* Half of the changes put an awkward number in place of a written one, which leaves the text well formed. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    static const char *const numbers[] = {"0",
                                          "1",
                                          "2",
                                          "3",
                                          "-1",
                                          "0.5",
                                          "65",
                                          "257",
                                          "65536",
                                          "2147483647",
                                          "-2147483648",
                                          "4294967296",
                                          "9223372036854775807",
                                          "1e9",
                                          "1e30",
                                          "1e308",
                                          "-1e308",
                                          "1e-9",
                                          "1e-320",
                                          "nan",
                                          "inf",
                                          "null",
                                          "[]",
                                          ""};
    size_t start = size ? (size_t)rand_r(&seed) % size : 0;
    while (start < size && !isdigit(bytes[start]))
        start++;
    size_t end = start;
    while (end < size && (isdigit(bytes[end]) || bytes[end] == '.'))
        end++;
    const char *number = numbers[rand_r(&seed) % WS_COUNT(numbers)];
    const size_t length = strlen(number), new_size = size - (end - start) + length;
    if (rand_r(&seed) % 2 || start == size || new_size > room)
        return LLVMFuzzerMutate(bytes, size, room);
    memmove(bytes + start + length, bytes + end, size - end);
    memcpy(bytes + start, number, length); /* NOLINT(bugprone-not-null-terminated-result) */
    return new_size;
}
