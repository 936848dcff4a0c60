/* What can befall a machine whose tool is on, for the real program on the fake machine. */
#ifndef WS_TESTS_MISHAPS_H
#define WS_TESTS_MISHAPS_H

#include "support/fake_machine.h"

typedef struct mishap {
    const char *name;
    int limit_ms; /* within which every tool must be safe */
    int program_signal, group_signal, guard_signal;
    int64_t (*cause)(void); /* or else this, which returns when the limit's time began */
    const char *fault;      /* that must be latched, or NULL */
} mishap;

enum { MISHAP_COUNT = 11 };

extern const mishap mishaps[MISHAP_COUNT];

/* Starts the program, turns tool 1 on, brings the mishap about, and removes its cause again once the tool is
 * off. Returns the milliseconds that this took on the fake chip. The program is left to the caller to end. */
double mishap_strike(const mishap *m);

#endif
