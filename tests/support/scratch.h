/* A temporary folder for each test, and reading, writing and spoiling the files in it. */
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
/* Fails the test if it does not appear. */
void await_file(const char *path);

/* Copies from tests/image/fixtures. */
void copy_fixture(const char *name, const char *path);
size_t file_size(const char *path);
void cut_file(const char *path, size_t size);
/* Replaces `removed` bytes at `offset` with `count` others. */
void splice_file(const char *path, size_t offset, size_t removed, const void *bytes, size_t count);
size_t find_in_file(const char *path, const char *text);

/* Makes writes beyond `bytes` of a file fail, as on a full disk, until the second call. */
void fill_disk(size_t bytes);
void free_disk(void);

#endif
