/* Fuzz targets: each gives bytes to one of our readers, uses what that accepts, and stops on a broken
 * promise. */
#ifndef WS_TESTS_FUZZ_TARGETS_H
#define WS_TESTS_FUZZ_TARGETS_H

#include "support/scratch.h"

/* The bytes have no NUL after them, so that reading past their end is seen. */
typedef struct fuzz_input {
    uint8_t *bytes; /* a copy, in which a target may mend a checksum */
    size_t size;
    const char *path; /* of the file that holds them too, or NULL */
} fuzz_input;

typedef struct fuzz_target {
    const char *name; /* its seeds are in seeds/NAME */
    ws_status (*run)(fuzz_input input, ws_error *err);
    const char *path;                  /* where the input is written first, or NULL */
    void (*begin)(void), (*end)(void); /* around all inputs, in the scratch folder; either may be NULL */
} fuzz_target;

/* Each list ends with {0}. */
extern const fuzz_target fuzz_models[], fuzz_labels[], fuzz_settings[], fuzz_streams[], fuzz_sites[],
    fuzz_field_files[];

/* NULL after the last. */
const fuzz_target *fuzz_target_at(int index);

/* Makes a scratch folder the working directory. */
void fuzz_begin(const fuzz_target *target);
/* Whether the input was accepted. If not, test_error says why. */
bool fuzz_feed(const fuzz_target *target, const uint8_t *bytes, size_t size);
void fuzz_end(const fuzz_target *target);

/* Aborts, which unlike cmocka's failures makes libFuzzer keep the input. */
void fuzz_require(bool holds, const char *promise);
#define REQUIRE(condition) fuzz_require((condition), #condition)

#endif
