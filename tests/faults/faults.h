/* Within a trial's child: the two ways of going wrong. */
#ifndef WS_TESTS_FAULTS_H
#define WS_TESTS_FAULTS_H

#include "faults/trial.h"

enum { SEEN_STACKS = 1 << 16 };

/* `seen` is a table of SEEN_STACKS hashes, which the trials share. */
void watch_allocations(trial *report, unsigned long *seen, fault kind, long number);
/* False if the kernel has no seccomp notifications. */
bool watch_disk(trial *report, fault kind, long number);

#endif
