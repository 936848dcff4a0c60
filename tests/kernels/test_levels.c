/* Checks every kernel, at each instruction level that this processor has, against plain C.
 * "kernels_levels --time [NAME]" times them instead, or those whose names hold NAME. */
#include <stdio.h>
#include <string.h>

#include "kernels/trial.h"
#include "support/check.h"

enum { CASES = 200 };

static const struct kernel {
    const char *name;
    check_fn *check;
} all[] = {
#define KERNEL(name, parameters) {#name, check_##name},
    WS_KERNELS(KERNEL)};

static const char *first_fault(check_fn *check, const ws_kernels *kernels, int *seed)
{
    for (*seed = 0; *seed < CASES; ++*seed) {
        trial want = trial_run(check, ws_kernels_for(WS_ISA_C), *seed, false);
        trial got = trial_run(check, kernels, *seed, false);
        const char *fault = trial_fault(&got, &want);
        trial_free(&want);
        trial_free(&got);
        if (fault)
            return fault;
    }
    return NULL;
}

static void agrees_with_plain_c(void **state)
{
    const struct kernel *kernel = *state;
    if (!kernel->check) {
        fail_msg("write check_%s in tests/kernels", kernel->name);
        return;
    }
    /* Plain C itself is tried for overruns and NaN. */
    for (ws_isa isa = WS_ISA_C; isa < WS_ISA_COUNT; isa++) {
        int seed = 0;
        const char *fault =
            ws_isa_available(isa) ? first_fault(kernel->check, ws_kernels_for(isa), &seed) : NULL;
        if (fault)
            fail_msg("%s at the %s level, case %d: %s", kernel->name, ws_isa_name(isa), seed, fault);
    }
}

static void add_too_few(const float *a, const float *b, float *out, int count, float floor)
{
    ws_kernels_for(WS_ISA_C)->add(a, b, out, count - (count % 16 == 1), floor);
}

static void add_too_many(const float *a, const float *b, float *out, int count, float floor)
{
    ws_kernels_for(WS_ISA_C)->add(a, b, out, count + (count % 16 == 15), floor);
}

static void faulty_kernels_are_caught(void **state)
{
    (void)state;
    int seed = 0;
    const char *fault = first_fault(check_add, &(ws_kernels){.add = add_too_few}, &seed);
    assert_true(fault && strstr(fault, "in plain C"));
    fault = first_fault(check_add, &(ws_kernels){.add = add_too_many}, &seed);
    assert_true(fault && strstr(fault, "outside"));
}

static void time_kernel(const struct kernel *kernel)
{
    printf("%-22s", kernel->name);
    for (ws_isa isa = WS_ISA_C; isa < WS_ISA_COUNT; isa++) {
        if (!ws_isa_available(isa))
            continue;
        trial t = trial_run(kernel->check, ws_kernels_for(isa), 0, true);
        printf("  %s %8.0f ns", ws_isa_name(isa), 1e9 * t.seconds);
        trial_free(&t);
    }
    putchar('\n');
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--time") == 0) {
        for (int i = 0; i < WS_COUNT(all); i++)
            if (all[i].check && (argc == 2 || strstr(all[i].name, argv[2])))
                time_kernel(&all[i]);
        return 0;
    }
    struct CMUnitTest tests[WS_COUNT(all) + 1] = {cmocka_unit_test(faulty_kernels_are_caught)};
    for (int i = 0; i < WS_COUNT(all); i++)
        tests[i + 1] =
            (struct CMUnitTest){all[i].name, agrees_with_plain_c, .initial_state = (void *)&all[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
