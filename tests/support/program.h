/* Running the real program, from within a scratch_test. */
#ifndef WS_TESTS_PROGRAM_H
#define WS_TESTS_PROGRAM_H

#include <sys/types.h>

#include <jansson.h>

#include "support/scratch.h"

/* What the last run left. It holds until the next one ends. */
typedef struct program_output {
    char *out, *err;
    json_t *json; /* standard output, if that is exactly one JSON value */
    long peak_kb;
} program_output;

extern program_output program;

/* Runs a line of shell, with the build folder in $0 and first in PATH and the shipped models in $MODELS, and
 * returns its exit status: program_run("weedsight info %s", path). */
int program_run(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same in two steps, with a pipe to standard input. Begin the line with exec to signal the program. */
pid_t program_start(const char *line, int *input);
int program_wait(pid_t process);
/* Runs a line that begins with exec, and signals the program once the file at `path` is there. */
int program_signal_at(const char *line, const char *path, int signal_number);

/* A number in program.json; the test fails without it. */
double program_number(const char *key);

void check_contains(const char *text, const char *part, const char *file, int line);
#define assert_contains(text, part) check_contains((text), (part), __FILE__, __LINE__)
#define assert_file_contains(path, part) check_file_contains((path), (part), __FILE__, __LINE__)
void check_file_contains(const char *path, const char *part, const char *file, int line);
int count_lines(const char *text);

#endif
