#include "data/sampling/soft_labels.h"

#include <errno.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/num.h"
#include "base/path.h"
#include "base/stamp.h"
#include "image/codec.h"

enum {
    VERSION = 1,
    CERTAIN = 255,
    MAX_CELLS = 1 << 24,
    DEFLATE_LEVEL = 6,
    JPEG_QUALITY = 92,
    CAMERA_SIDE = 480
};

/* Little-endian. Two deflated planes of bytes follow, crop and weed; soil is the rest. */
typedef struct soft_header {
    char magic[16];
    uint32_t version;
    uint32_t checksum; /* CRC-32 of the rest of the file */
    uint64_t stamp;
    uint64_t picture; /* the checksum of the stored picture, or 0 */
    int32_t columns, rows;
    float covered_columns, covered_rows;
} soft_header;

static const char MAGIC[16] = "weedsight soft";

typedef struct labels {
    soft_header head;
    uint8_t *planes;
} labels;

/* A stored picture is not called .jpg, so that no search for inputs finds it. */
static ws_path path_of(const char *folder, const ws_soft_frame *frame, bool picture)
{
    return ws_path_of("%s/%016" PRIx64 ".%s", folder, frame->key, picture ? "frame" : "soft");
}

int ws_soft_short_side(int working_size)
{
    return ws_clamp(CAMERA_SIDE, working_size, 2 * working_size);
}

static size_t cells_of(const soft_header *head)
{
    return (size_t)head->columns * (size_t)head->rows;
}

static uint32_t checksum_of(const uint8_t *file, size_t size)
{
    return libdeflate_crc32(0, file + offsetof(soft_header, stamp), size - offsetof(soft_header, stamp));
}

static bool unpack(const uint8_t *file, size_t size, uint64_t stamp, labels *out)
{
    soft_header *head = &out->head;
    if (size < sizeof *head)
        return false;
    memcpy(head, file, sizeof *head);
    if (memcmp(head->magic, MAGIC, sizeof MAGIC) != 0 || head->version != VERSION || head->stamp != stamp ||
        head->checksum != checksum_of(file, size) || head->rows < 1 || head->columns < 1 ||
        head->columns > MAX_CELLS / head->rows || !(head->covered_columns > 0 && head->covered_rows > 0) ||
        head->covered_columns > (float)head->columns || head->covered_rows > (float)head->rows)
        return false;
    out->planes = malloc(2 * cells_of(head));
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    const bool sound =
        out->planes && inflater &&
        libdeflate_deflate_decompress(inflater, file + sizeof *head, size - sizeof *head, out->planes,
                                      2 * cells_of(head), NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return sound;
}

/* The caller frees out->planes, on failure too. */
static ws_status read_labels(const char *folder, const ws_soft_frame *frame, labels *out, ws_error *err)
{
    *out = (labels){0};
    const ws_path name = path_of(folder, frame, false);
    uint8_t *file = NULL;
    size_t size = 0;
    WS_TRY(ws_file_read(name.text, 4 * (size_t)MAX_CELLS, &file, &size, err));
    errno = 0;
    const bool sound = unpack(file, size, frame->stamp, out), starved = errno == ENOMEM;
    free(file);
    if (!sound && starved)
        return WS_FAIL_MEMORY(err);
    return sound ? WS_OK
                 : WS_FAIL(err, WS_ERR_FORMAT,
                           "%s: these soft labels are damaged, or another run replaced them; run the same "
                           "command again",
                           name.text);
}

bool ws_soft_present(const char *folder, const ws_soft_frame *frame)
{
    labels found;
    ws_status status = read_labels(folder, frame, &found, NULL);
    free(found.planes);
    uint64_t picture = 0;
    if (status == WS_OK && !frame->image)
        status = ws_file_checksum(path_of(folder, frame, true).text, &picture, NULL);
    return status == WS_OK && picture == found.head.picture;
}

static ws_status write_picture(const char *name, const ws_frame *pixels, int working_size, uint64_t *checksum,
                               ws_error *err)
{
    const ws_image whole = {.frame = *pixels, .full_width = pixels->width, .full_height = pixels->height};
    ws_picture picture = {0};
    ws_status status =
        ws_picture_fit(&picture, &whole, name, working_size, ws_soft_short_side(working_size), err);
    if (status == WS_OK)
        status = ws_jpeg_write(name, &picture.image.frame, JPEG_QUALITY, err);
    ws_image_free(&picture.image);
    return status == WS_OK ? ws_file_checksum(name, checksum, err) : status;
}

static ws_status write_labels(const char *name, soft_header head, const float *values, ws_region *memory,
                              ws_error *err)
{
    const size_t cells = cells_of(&head);
    const size_t room = libdeflate_deflate_compress_bound(NULL, 2 * cells);
    uint8_t *planes = ws_region_alloc(memory, 2, cells);
    uint8_t *file = ws_region_alloc(memory, 1, sizeof head + room);
    struct libdeflate_compressor *deflater =
        planes && file ? libdeflate_alloc_compressor(DEFLATE_LEVEL) : NULL;
    if (!deflater)
        return WS_FAIL_MEMORY(err);
    for (size_t i = 0; i < 2 * cells; i++)
        planes[i] = (uint8_t)lrintf(CERTAIN * values[WS_CROP * cells + i]);
    const size_t size =
        sizeof head + libdeflate_deflate_compress(deflater, planes, 2 * cells, file + sizeof head, room);
    libdeflate_free_compressor(deflater);
    memcpy(file, &head, sizeof head);
    head.checksum = checksum_of(file, size);
    memcpy(file, &head, sizeof head);
    return ws_file_write(name, file, size, WS_FILE_REMAKEABLE, err);
}

ws_status ws_soft_write(const char *folder, const ws_soft_frame *frame, const ws_frame *pixels,
                        int working_size, const ws_probabilities *probabilities, ws_error *err)
{
    soft_header head = {.version = VERSION,
                        .stamp = frame->stamp,
                        .columns = probabilities->columns,
                        .rows = probabilities->rows,
                        .covered_columns = probabilities->covered_columns,
                        .covered_rows = probabilities->covered_rows};
    memcpy(head.magic, MAGIC, sizeof MAGIC);
    if (!frame->image)
        WS_TRY(write_picture(path_of(folder, frame, true).text, pixels, working_size, &head.picture, err));
    ws_region memory = {0};
    const ws_status status =
        write_labels(path_of(folder, frame, false).text, head, probabilities->values, &memory, err);
    ws_region_free(&memory);
    return status;
}

/* A pixel takes the probabilities of the cell that it lies in: they are that cell's areas, and rendering
 * blends neighbours anyway. The thresholds are the R2 sequence, which is even over any small patch, however
 * that is turned. */
static void dither(const labels *from, uint32_t shift, const ws_image *mask)
{
    const soft_header *head = &from->head;
    const int width = mask->frame.width, height = mask->frame.height;
    const uint64_t step_x = (uint64_t)ldexp((double)head->covered_columns / width, 32);
    for (int y = 0; y < height; y++) {
        const uint8_t *crop =
            from->planes + (size_t)((y + 0.5) * head->covered_rows / height) * (size_t)head->columns;
        const uint8_t *weed = crop + cells_of(head);
        uint8_t *row = ws_image_row(mask, y);
        uint32_t phase = shift + (uint32_t)y * 0x91E10DA5U;
        for (int x = 0; x < width; x++, phase += 0xC13FA9A9U) {
            const size_t cell = (size_t)((step_x * (uint64_t)x + step_x / 2) >> 32);
            const int threshold = (int)((uint64_t)phase * CERTAIN >> 32);
            row[x] = (uint8_t)((threshold < crop[cell] + weed[cell]) + (threshold < weed[cell]));
        }
    }
}

static ws_status read_picture(const char *name, int working_size, ws_image *scratch, ws_picture *picture,
                              ws_error *err)
{
    const int short_side = ws_soft_short_side(working_size);
    WS_TRY(ws_image_read(name, short_side, scratch, err));
    WS_TRY(ws_picture_fit(picture, scratch, name, working_size, short_side, err));
    return ws_image_reserve(scratch, WS_PIXEL_GREY, picture->image.frame.width, picture->image.frame.height,
                            err);
}

ws_status ws_soft_read(const char *folder, const ws_soft_frame *frame, int working_size, uint32_t shift,
                       ws_picture *picture, ws_error *err)
{
    const ws_path stored = path_of(folder, frame, true);
    labels soft;
    ws_image mask = {0};
    ws_status status = read_labels(folder, frame, &soft, err);
    if (status == WS_OK)
        status = read_picture(frame->image ? frame->image : stored.text, working_size, &mask, picture, err);
    if (status == WS_OK) {
        dither(&soft, shift, &mask);
        ws_picture_label(picture, &mask);
    }
    free(soft.planes);
    ws_image_free(&mask);
    return status;
}
