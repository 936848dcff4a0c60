/* Doing one job again and again, each time with another fault, and judging what it leaves in out/. */
#ifndef WS_TESTS_SWEEP_H
#define WS_TESTS_SWEEP_H

#include "faults/trial.h"

typedef struct job {
    const char *name;
    const char *line;             /* the program's words, or else the argument of `act` */
    const char *earlier;          /* the same, for what fills out/ beforehand */
    int (*act)(const char *line); /* NULL for the program */
    void (*prepare)(void);        /* fills out/ beforehand */
    bool once;                    /* it would not do the same in a folder that it has begun */
    bool all_or_nothing;          /* out/train appears only when all is there */
    bool against_the_clock;       /* no two runs leave the same bytes */
    bool through_gdal;            /* which aborts by design when it cannot allocate */
    bool clears_first; /* rather than mix two sets of files, it removes the old just before it renames the new
                        */
    const char *reopen; /* words that must succeed on a recording that it leaves */
} job;

/* Fails the test unless, whatever the fault:
 * - the job succeeds with the usual results, or names the cause;
 * - no earlier file is lost, and each file is as it was, as it should be, or whole as far as it goes;
 * - doing it again finishes it.
 * Tries a few places for each fault, or as many as WEEDSIGHT_FAULTS says. */
void sweep(const job *work);

#endif
