/* Within a trial's child: the two ways of going wrong. */
#ifndef WS_TESTS_FAULTS_H
#define WS_TESTS_FAULTS_H

#include "faults/trial.h"

enum { SEEN_STACKS = 1 << 16 };

/* `seen_stacks` is a table of SEEN_STACKS hashes, which the trials share. */
void watch_allocations(trial *outcome, unsigned long *seen_stacks, fault fault_kind, long number);
/* False if the kernel has no seccomp notifications. */
bool watch_disk(trial *outcome, fault fault_kind, long number);

/* Set before a trial, it keeps the libraries' allocations from failing. */
extern bool only_own_allocations;

#endif
