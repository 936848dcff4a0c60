/* Running something in a child process, in which one allocation or one write goes wrong. */
#ifndef WS_TESTS_TRIAL_H
#define WS_TESTS_TRIAL_H

#include <stdbool.h>

typedef enum fault {
    FAULT_NONE,
    FAULT_MEMORY,    /* that allocation fails */
    FAULT_NO_MEMORY, /* and so do all later ones */
    FAULT_WRITE,     /* that write, sync, rename or new folder finds the disk full */
    FAULT_FULL_DISK, /* the same after half of its bytes, and all later writes fail */
    FAULT_KILL       /* SIGKILL comes just before it, or before a removal */
} fault;

enum { TRIAL_MAX_PLACES = 4096 };

typedef struct trial {
    int status;   /* the exit status, or 128 + the signal */
    bool struck;  /* the child got as far as the fault */
    long changes; /* to the disk */
    /* With FAULT_NONE: the numbers of the allocations from call stacks that no such trial had seen before. */
    long places[TRIAL_MAX_PLACES];
    int place_count;
} trial;

/* The fault strikes call `number`, from 1. Leaves .stdout and .stderr, and in .stack where an allocation
 * failed. The result holds until the next trial. Skips the test if the kernel cannot intercept writes. */
const trial *trial_run(int (*act)(const char *), const char *argument, fault kind, long number);

/* An act: the program itself, on the words of `line`. It is linked in, because loading its libraries anew
 * would take longer than most trials. */
int trial_program(const char *line);

/* Stands for main(), which is the program's. */
int trial_main(void);

#endif
