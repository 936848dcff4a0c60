/* A temporary folder for each test. */
#ifndef WS_TESTS_SCRATCH_H
#define WS_TESTS_SCRATCH_H

#include <stdbool.h>

#include "support/check.h"

/* Makes an empty folder the working directory, and removes it with all that it holds. */
int scratch_enter(void **state);
int scratch_leave(void **state);
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

/* 0 on success. */
int remove_tree(const char *folder);

/* The caller frees the text. */
char *read_text(const char *path);
void write_text(const char *path, const char *text);
bool file_exists(const char *path);
bool same_bytes(const char *path, const char *other_path);
/* Entries of a folder, hidden ones too. */
int count_entries(const char *folder);

#endif
