#include "support/scratch.h"

#include <dirent.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

enum { MAX_FILE_BYTES = 1 << 28 };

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
