/* One run of one kernel at one instruction level. A kernel's check makes a random case, and calls the kernel
 * on it. Every level gets the same case, so a check says nothing of the right answer: that is plain C's. */
#ifndef TESTS_KERNELS_TRIAL_H
#define TESTS_KERNELS_TRIAL_H

#include "base/clock.h"
#include "base/memory.h"
#include "base/num.h"
#include "base/random.h"
#include "kernels/kernels.h"

typedef enum output_kind {
    FLOAT_OUTPUT, /* compared within the trial's tolerance */
    EXACT_OUTPUT,
    CELL_OUTPUT, /* bytes in the level's stored form */
    SCRATCH      /* only its guards are checked */
} output_kind;

typedef struct output {
    uint8_t *bytes;
    size_t size, spill; /* the kernel may spoil `spill` bytes after it */
    output_kind kind;
} output;

typedef struct trial {
    const ws_kernels *kernels;
    ws_random random;
    bool timed; /* then every size is its largest */
    float tolerance;
    double seconds; /* of one call, if timed */
    output *outputs;
    int output_count;
    ws_region memory;
} trial;

typedef void check_fn(trial *t);

/* A kernel without a check has a NULL here, and fails its test. */
#define DECLARE_CHECK(name, parameters) __attribute__((weak)) check_fn check_##name;
WS_KERNELS(DECLARE_CHECK)

/* Both include `high`. */
int any(trial *t, int low, int high);
int any_size(trial *t, int low, int high);
/* From -4 to 4 in 32nds, so that ties happen, and a fused multiply-add rounds as the two steps do. */
float any_float(trial *t);
/* That of a Relu, or none. */
float any_floor(trial *t);
ws_epilogue any_epilogue(trial *t);
/* Every level must get the same case, so bf16 is left out where one of them could not run it. */
bool all_run_bf16(void);
bool any_bf16(trial *t);

/* Inputs have WS_KERNEL_SLACK bytes of NaN on either side. */
float *random_floats(trial *t, int count);
uint8_t *random_bytes(trial *t, int count);
void *random_cells(trial *t, int count);
void *zeros(trial *t, int count, size_t size);

/* Zeros, between guard bytes. */
void *new_output(trial *t, output_kind kind, size_t size, size_t spill);

static inline float *float_output(trial *t, int count)
{
    return new_output(t, FLOAT_OUTPUT, (size_t)count * WS_CELL, 0);
}

static inline void *cell_output(trial *t, int count)
{
    return new_output(t, CELL_OUTPUT, (size_t)count * WS_CELL, 0);
}

/* Keeps the least time of several rounds. */
#define CALL(t, name, ...)                                                                                   \
    for (int round_ = 0, calls_ = (t)->timed ? 200 : 1; round_ < ((t)->timed ? 10 : 1); round_++) {          \
        const double start_ = ws_clock_s();                                                                  \
        for (int call_ = 0; call_ < calls_; call_++)                                                         \
            (t)->kernels->name(__VA_ARGS__);                                                                 \
        (t)->seconds = fmin((t)->seconds, (ws_clock_s() - start_) / calls_);                                 \
    }

trial trial_run(check_fn *check, const ws_kernels *kernels, int seed, bool timed);
void trial_free(trial *t);
/* NULL if `got` wrote only where it may, and what `want` did. The text holds until the next call. */
const char *trial_fault(const trial *got, const trial *want);

#endif
