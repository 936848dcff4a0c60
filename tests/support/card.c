#include "support/card.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/num.h"
#include "image/resample.h"

const uint8_t *card_colour(int x, int y, int width, int height)
{
    static const uint8_t colours[2][2][3] = {{{200, 40, 40}, {40, 180, 60}},
                                             {{50, 60, 200}, {220, 210, 190}}};
    return colours[y >= height / 2][x >= width / 2];
}

void card_draw(int width, int height, ws_image *image)
{
    assert_ok(ws_image_reserve(image, WS_PIXEL_RGB, width, height, &test_error));
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            memcpy(ws_image_row(image, y) + 3 * (size_t)x, card_colour(x, y, width, height), 3);
}

int card_error(const ws_frame *frame)
{
    const int width = frame->width, height = frame->height;
    ws_image rgbx = {0};
    assert_ok(ws_image_resize(frame, width, height, &rgbx, &test_error));
    int error = 0;
    for (int y = height / 4; y < height; y += height / 2)
        for (int x = width / 4; x < width; x += width / 2)
            for (int c = 0; c < 3; c++)
                error = ws_max(error,
                               abs(ws_image_row(&rgbx, y)[4 * x + c] - card_colour(x, y, width, height)[c]));
    ws_image_free(&rgbx);
    return error;
}

static uint8_t *read_bytes(const char *path, size_t *size)
{
    uint8_t *data = NULL;
    assert_ok(ws_file_read(path, 1 << 26, &data, size, &test_error));
    return data;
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
