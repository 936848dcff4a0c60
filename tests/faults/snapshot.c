#include "faults/snapshot.h"

#include <ftw.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "support/scratch.h"

enum { OPEN_FOLDERS = 16 };

static snapshot taking; /* nftw passes no context */

static int take_file(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)place;
    if (type != FTW_F)
        return 0;
    const size_t size = (size_t)info->st_size;
    saved_file *file = ws_region_alloc(&taking.memory, 1, sizeof *file);
    char *text = read_text(path), *bytes = ws_region_alloc(&taking.memory, size + 1, 1);
    *file = (saved_file){ws_region_strdup(&taking.memory, path), memcpy(bytes, text, size), size,
                         strstr(path, ".weedsight-") != NULL, taking.files};
    taking.files = file;
    free(text);
    return 0;
}

snapshot snapshot_take(const char *folder)
{
    taking = (snapshot){0};
    nftw(folder, take_file, OPEN_FOLDERS, FTW_PHYS);
    return taking;
}

void snapshot_restore(const snapshot *saved, const char *folder)
{
    remove_tree(folder);
    assert_ok(ws_make_folder(folder, &test_error));
    for (const saved_file *file = saved->files; file; file = file->next) {
        assert_ok(ws_make_folder(ws_path_folder(file->path).text, &test_error));
        assert_ok(ws_file_write(file->path, file->bytes, file->size, WS_FILE_REMAKEABLE, &test_error));
    }
}

const saved_file *snapshot_find(const snapshot *saved, const char *path)
{
    const saved_file *file = saved->files;
    while (file && strcmp(file->path, path) != 0)
        file = file->next;
    return file;
}
