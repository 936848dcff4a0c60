#include "support/scratch.h"

#include <dirent.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

enum { MAX_FILE_BYTES = 1 << 28, PATIENCE_S = 120 };

static char home[PATH_MAX], scratch[PATH_MAX];

int scratch_enter(void **state)
{
    (void)state;
    const char *parent = getenv("TMPDIR");
    snprintf(scratch, sizeof scratch, "%s/weedsight-test-XXXXXX", parent ? parent : "/tmp");
    return getcwd(home, sizeof home) && mkdtemp(scratch) ? chdir(scratch) : -1;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    return remove(path);
}

int remove_tree(const char *folder)
{
    return nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

int scratch_leave(void **state)
{
    (void)state;
    return chdir(home) == 0 ? remove_tree(scratch) : -1;
}

static uint8_t *read_bytes(const char *path, size_t *size)
{
    uint8_t *bytes = NULL;
    assert_ok(ws_file_read(path, MAX_FILE_BYTES, &bytes, size, &test_error));
    return bytes;
}

char *read_text(const char *path)
{
    size_t size = 0;
    return (char *)read_bytes(path, &size);
}

void write_text(const char *path, const char *text)
{
    assert_ok(ws_file_write(path, text, strlen(text), WS_FILE_REMAKEABLE, &test_error));
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool same_bytes(const char *path, const char *other_path)
{
    size_t size = 0;
    size_t other_size = 0;
    uint8_t *bytes = read_bytes(path, &size);
    uint8_t *other_bytes = read_bytes(other_path, &other_size);
    const bool same = size == other_size && memcmp(bytes, other_bytes, size) == 0;
    free(bytes);
    free(other_bytes);
    return same;
}

int count_entries(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return 0;
    int count = -2; /* . and .. */
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

void await_file(const char *path)
{
    for (const double until_s = ws_clock_s() + PATIENCE_S; !file_exists(path); usleep(1000))
        if (ws_clock_s() > until_s)
            fail_msg("waited in vain for %s", path);
}

void copy_fixture(const char *name, const char *path)
{
    char source[PATH_MAX];
    snprintf(source, sizeof source, "%s/image/fixtures/%s", WS_TESTS_FOLDER, name);
    size_t size = 0;
    uint8_t *data = read_bytes(source, &size);
    assert_ok(ws_file_write(path, data, size, WS_FILE_REMAKEABLE, &test_error));
    free(data);
}

size_t file_size(const char *path)
{
    struct stat info;
    assert_int_equal(stat(path, &info), 0);
    return (size_t)info.st_size;
}

void cut_file(const char *path, size_t size)
{
    assert_int_equal(truncate(path, (off_t)size), 0);
}

void splice_file(const char *path, size_t offset, size_t removed, const void *bytes, size_t count)
{
    size_t size = 0;
    uint8_t *data = read_bytes(path, &size);
    assert_true(offset + removed <= size);
    ws_file file;
    assert_ok(ws_file_begin(&file, path, &test_error));
    fwrite(data, 1, offset, file.stream);
    fwrite(bytes, 1, count, file.stream);
    fwrite(data + offset + removed, 1, size - offset - removed, file.stream);
    assert_ok(ws_file_commit(&file, WS_FILE_REMAKEABLE, &test_error));
    free(data);
}

size_t find_in_file(const char *path, const char *text)
{
    size_t size = 0;
    uint8_t *data = read_bytes(path, &size);
    const uint8_t *found = memmem(data, size, text, strlen(text));
    assert_non_null(found);
    const size_t offset = (size_t)(found - data);
    free(data);
    return offset;
}

static struct rlimit usual_limit;

void fill_disk(size_t bytes)
{
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual_limit), 0);
    const struct rlimit limit = {bytes, usual_limit.rlim_max};
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

void free_disk(void)
{
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual_limit), 0);
}
