#include "image/y4m.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/num.h"

#define MAKE_Y4M "ffmpeg -i INPUT -pix_fmt yuv420p -f yuv4mpegpipe -"

enum { LINE_BYTES = 1024 };

typedef struct sampling {
    const char *name;
    ws_pixel_format format;
    int chroma_step; /* for those that become YUYV: pixels to a stored chroma sample */
} sampling;

static const sampling samplings[] = {
    {"420", WS_PIXEL_YUV420, 0},      {"420jpeg", WS_PIXEL_YUV420, 0}, {"420mpeg2", WS_PIXEL_YUV420, 0},
    {"420paldv", WS_PIXEL_YUV420, 0}, {"mono", WS_PIXEL_GREY, 0},      {"422", WS_PIXEL_YUYV, 2},
    {"444", WS_PIXEL_YUYV, 1},
};

typedef struct y4m_header {
    int64_t width, height;
    const sampling *sampling;
    bool full_range;
} y4m_header;

static ws_status parse_sampling(const char *name, y4m_header *h, ws_error *err)
{
    for (int i = 0; i < WS_COUNT(samplings); i++)
        if (strcmp(name, samplings[i].name) == 0) {
            h->sampling = &samplings[i];
            return WS_OK;
        }
    return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                   "Y4M colour format %.20s is not supported; convert with: " MAKE_Y4M, name);
}

static ws_status parse_header(char *fields, y4m_header *h, ws_error *err)
{
    *h = (y4m_header){.sampling = &samplings[0]};
    char *rest = NULL;
    for (char *field = strtok_r(fields, " \n", &rest); field; field = strtok_r(NULL, " \n", &rest)) {
        if (field[0] == 'W')
            h->width = strtoll(field + 1, NULL, 10);
        else if (field[0] == 'H')
            h->height = strtoll(field + 1, NULL, 10);
        else if (field[0] == 'C')
            WS_TRY(parse_sampling(field + 1, h, err));
        else if (strcmp(field, "XCOLORRANGE=FULL") == 0)
            h->full_range = true;
    }
    return ws_size_check(h->width, h->height, err);
}

static ws_status fail_short_read(FILE *stream, ws_error *err)
{
    if (ferror(stream))
        return WS_FAIL(err, errno == EINTR ? WS_ERR_INTERRUPTED : WS_ERR_IO, "cannot read: %s",
                       strerror(errno));
    return WS_FAIL(err, WS_ERR_FORMAT, "the Y4M stream is truncated");
}

static int64_t count_frames(const ws_y4m *y4m)
{
    struct stat info;
    if (fstat(fileno(y4m->stream), &info) != 0 || !S_ISREG(info.st_mode))
        return 0;
    return (info.st_size - ftello(y4m->stream)) / (int64_t)(strlen("FRAME\n") + y4m->frame_bytes);
}

ws_status ws_y4m_start(ws_y4m *y4m, ws_error *err)
{
    static const char mark[] = "YUV4MPEG2 ";
    char line[LINE_BYTES];
    if (!fgets(line, sizeof line, y4m->stream) || strncmp(line, mark, strlen(mark)) != 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "not a Y4M stream; make one with: " MAKE_Y4M);
    if (!strchr(line, '\n'))
        return fail_short_read(y4m->stream, err);
    y4m_header h;
    WS_TRY(parse_header(line + strlen(mark), &h, err));
    const int width = (int)h.width, height = (int)h.height;
    WS_TRY(ws_image_reserve(&y4m->image, h.sampling->format, width, height, err));
    y4m->image.frame.full_range = h.full_range;
    y4m->frame_bytes = ws_frame_packed_bytes(h.sampling->format, width, height);
    if (h.sampling->chroma_step > 0) {
        y4m->chroma_width = ws_div_up(width, h.sampling->chroma_step);
        y4m->frame_bytes = (size_t)(width + 2 * y4m->chroma_width) * (size_t)height;
        /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): an empty picture was refused above */
        y4m->planar = WS_TRY_ALLOC(malloc(y4m->frame_bytes), err);
    }
    y4m->frame_count = count_frames(y4m);
    return WS_OK;
}

static void interleave(ws_y4m *y4m)
{
    const int width = y4m->image.frame.width, height = y4m->image.frame.height;
    const size_t chroma_plane = (size_t)y4m->chroma_width * (size_t)height;
    const int shift = y4m->chroma_width < width;
    for (int y = 0; y < height; y++) {
        const uint8_t *luma = y4m->planar + (size_t)y * (size_t)width;
        const uint8_t *u =
            y4m->planar + (size_t)width * (size_t)height + (size_t)y * (size_t)y4m->chroma_width;
        const uint8_t *v = u + chroma_plane;
        uint8_t *out = ws_image_row(&y4m->image, y);
        for (int left = 0; left < width; left += 2, out += 4) {
            const int right = ws_min(left + 1, width - 1);
            out[0] = luma[left];
            out[1] = (uint8_t)((u[left >> shift] + u[right >> shift] + 1) / 2);
            out[2] = luma[right];
            out[3] = (uint8_t)((v[left >> shift] + v[right >> shift] + 1) / 2);
        }
    }
}

ws_status ws_y4m_next(ws_y4m *y4m, const ws_frame **frame, ws_error *err)
{
    *frame = NULL;
    char line[LINE_BYTES];
    if (!fgets(line, sizeof line, y4m->stream))
        return ferror(y4m->stream) ? fail_short_read(y4m->stream, err) : WS_OK;
    if (feof(y4m->stream))
        return fail_short_read(y4m->stream, err);
    if (strncmp(line, "FRAME", strlen("FRAME")) != 0 || !strchr(line, '\n'))
        return WS_FAIL(err, WS_ERR_FORMAT, "the Y4M stream is damaged: a frame does not start with FRAME");
    if (fread(y4m->planar ? y4m->planar : y4m->image.pixels, 1, y4m->frame_bytes, y4m->stream) !=
        y4m->frame_bytes)
        return fail_short_read(y4m->stream, err);
    if (y4m->planar)
        interleave(y4m);
    *frame = &y4m->image.frame;
    return WS_OK;
}

void ws_y4m_free(ws_y4m *y4m)
{
    ws_image_free(&y4m->image);
    free(y4m->planar);
    y4m->planar = NULL;
}
