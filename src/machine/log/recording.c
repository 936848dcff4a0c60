/* Stored as these structs, which have one layout on every little-endian processor. */
#include "machine/log/recording.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <weedsight/version.h>

#include "base/random.h"

#define MARK "weedsight pass "
#define FORMAT_1_WRITER "0.1.0"

enum { STEP_MARK = 0x70657473, FULL_RANGE = 1, BT709 = 2, HAS_DEPTH = 4, HAS_HEADING = 8, LARGEST_PX = 8192 };

typedef struct stored_header {
    char mark[15], format; /* '1', or '2', which added poses and `writer` */
    int64_t start_us;
    char folder[4096];
    char writer[32]; /* the version of Weedsight */
} stored_header;

/* A frame's packed pixels follow it, and then its depth. */
typedef struct stored_step {
    uint32_t mark, kind, input_kind;
    int32_t camera;
    uint32_t format, width, height, flags;
    int64_t time_us;
    uint64_t whole;
    double reals[4];
} stored_step;

_Static_assert(sizeof(stored_step) == 80 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the stored layout");

static uint64_t mix(uint64_t digest, uint64_t value)
{
    return ws_random_bits(&(ws_random){digest ^ value});
}

uint64_t ws_plan_digest(const ws_plan *plan)
{
    uint64_t digest = 0;
    for (int tool = 0; tool < plan->tool_count; tool++)
        for (int i = 0; i < plan->tools[tool].count; i++) {
            const ws_pulse *pulse = &plan->tools[tool].pulses[i];
            digest = mix(mix(mix(digest, (uint64_t)tool), (uint64_t)pulse->on_us), (uint64_t)pulse->off_us);
            digest = mix(digest, (uint64_t)(pulse->duty * 1e6F));
        }
    return digest;
}

size_t ws_recording_header_bytes(void)
{
    return sizeof(stored_header);
}

void ws_recording_put_header(int64_t start_us, const char *folder, void *bytes)
{
    stored_header *header = bytes;
    *header = (stored_header){.format = '2', .start_us = start_us, .writer = WS_VERSION};
    memcpy(header->mark, MARK, sizeof header->mark);
    snprintf(header->folder, sizeof header->folder, "%s", folder);
}

static bool is_frame(const ws_pass_step *step)
{
    return step->kind == WS_STEP_INPUT && step->input.kind == WS_INPUT_FRAME;
}

/* Both flags are one byte of the union. */
static bool is_flag(const ws_control_input *input)
{
    return input->kind == WS_INPUT_ARM || input->kind == WS_INPUT_LIFTED;
}

static size_t colour_bytes(const ws_frame *frame)
{
    return ws_frame_packed_bytes(frame->format, frame->width, frame->height);
}

static size_t depth_bytes(const ws_frame *frame)
{
    return sizeof(uint16_t) * (size_t)frame->width * (size_t)frame->height;
}

size_t ws_recording_step_bytes(const ws_pass_step *step)
{
    if (!is_frame(step))
        return sizeof(stored_step);
    const ws_frame *colour = &step->input.frame.colour;
    return sizeof(stored_step) + colour_bytes(colour) + (step->input.frame.depth ? depth_bytes(colour) : 0);
}

static void put_frame(const ws_control_input *input, stored_step *stored)
{
    const ws_frame *colour = &input->frame.colour;
    stored->format = colour->format;
    stored->width = (uint32_t)colour->width;
    stored->height = (uint32_t)colour->height;
    stored->flags =
        colour->full_range * FULL_RANGE | colour->bt709 * BT709 | !!input->frame.depth * HAS_DEPTH;
    stored->reals[0] = input->frame.depth_unit_mm;
    uint8_t *pixels = (uint8_t *)(stored + 1);
    ws_frame_pack(colour, pixels);
    if (input->frame.depth)
        memcpy(pixels + colour_bytes(colour), input->frame.depth, depth_bytes(colour));
}

static void put_fix(const ws_fix *fix, stored_step *stored)
{
    memcpy(stored->reals, fix, sizeof stored->reals);
    memcpy(&stored->whole, &fix->heading_deg, sizeof stored->whole);
    stored->flags = HAS_HEADING;
}

void ws_recording_put_step(const ws_pass_step *step, void *bytes)
{
    const ws_control_input *input = &step->input;
    stored_step *stored = bytes;
    *stored = (stored_step){STEP_MARK, step->kind, input->kind, input->camera, .time_us = input->time_us};
    if (is_frame(step))
        put_frame(input, stored);
    else if (step->kind == WS_STEP_FIX)
        put_fix(&step->fix, stored);
    else if (step->kind != WS_STEP_INPUT)
        stored->whole = step->plan_digest;
    else if (input->kind == WS_INPUT_POSE)
        memcpy(stored->reals, &input->pose, sizeof input->pose);
    else if (is_flag(input))
        stored->whole = input->armed;
    else /* the other values are all eight bytes of one union */
        stored->whole = input->sections;
}

static bool is_time(int64_t time_us)
{
    return time_us >= -WS_LATEST_US && time_us <= WS_LATEST_US;
}

ws_status ws_recording_open(const char *path, ws_recording *recording, ws_error *err)
{
    *recording = (ws_recording){.path = ws_path_of("%s", path), .stream = fopen(path, "rbe")};
    struct stat info;
    if (!recording->stream || fstat(fileno(recording->stream), &info) != 0)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot open: %s; 'weedsight run --record' makes it", path,
                       strerror(errno));
    stored_header header = {.writer = FORMAT_1_WRITER};
    if (fread(&header, offsetof(stored_header, writer), 1, recording->stream) != 1 ||
        memcmp(header.mark, MARK, sizeof header.mark) != 0 || header.format < '1')
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: not a recording of Weedsight", path);
    if (header.format > '2')
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: a later version recorded it; update Weedsight", path);
    if ((header.format == '2' && fread(header.writer, sizeof header.writer, 1, recording->stream) != 1) ||
        !is_time(header.start_us) || header.writer[sizeof header.writer - 1] ||
        header.writer[strspn(header.writer, "0123456789.")])
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: its header is damaged", path);
    memcpy(recording->writer.version, header.writer, sizeof header.writer);
    recording->writer.order = header.format == '1' ? -1 : strverscmp(header.writer, WS_VERSION);
    recording->size = info.st_size;
    recording->start_us = header.start_us;
    recording->folder = ws_path_of("%.*s", (int)sizeof header.folder, header.folder);
    return WS_OK;
}

void ws_recording_close(ws_recording *recording)
{
    if (recording->stream)
        fclose(recording->stream);
    ws_image_free(&recording->colour);
    ws_depth_free(&recording->depth);
}

static ws_status read_frame(ws_recording *r, const stored_step *stored, ws_control_input *input, bool *found,
                            ws_error *err)
{
    WS_TRY(ws_image_reserve(&r->colour, (ws_pixel_format)stored->format, (int)stored->width,
                            (int)stored->height, err));
    ws_frame *colour = &input->frame.colour;
    *colour = r->colour.frame;
    colour->full_range = stored->flags & FULL_RANGE;
    colour->bt709 = stored->flags & BT709;
    *found = fread(r->colour.pixels, colour_bytes(colour), 1, r->stream) == 1;
    if (stored->flags & HAS_DEPTH) {
        WS_TRY(ws_depth_reserve(&r->depth, colour->width, colour->height, stored->reals[0], err));
        *found &= fread(r->depth.values, depth_bytes(colour), 1, r->stream) == 1;
        input->frame.depth = r->depth.values;
    }
    input->frame.depth_unit_mm = stored->reals[0];
    return WS_OK;
}

ws_status ws_recording_next(ws_recording *recording, ws_pass_step *step, bool *found, ws_error *err)
{
    stored_step stored;
    /* A power cut may leave zeros after the last step. */
    *found = fread(&stored, sizeof stored, 1, recording->stream) == 1 && stored.mark != 0;
    if (!*found)
        return ferror(recording->stream)
                   ? WS_FAIL(err, WS_ERR_IO, "%s: cannot read: %s", recording->path.text, strerror(errno))
                   : WS_OK;
    if (stored.mark != STEP_MARK || stored.kind >= WS_STEP_KINDS || stored.input_kind > WS_INPUT_LIFTED ||
        stored.format > WS_PIXEL_YUYV || stored.width > LARGEST_PX || stored.height > LARGEST_PX ||
        !is_time(stored.time_us))
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: damaged before byte %lld", recording->path.text,
                       (long long)ftello(recording->stream));
    *step = (ws_pass_step){.kind = (ws_pass_step_kind)stored.kind,
                           .input = {.kind = (ws_input_kind)stored.input_kind,
                                     .time_us = stored.time_us,
                                     .camera = stored.camera},
                           .plan_digest = stored.whole};
    step->fix = (ws_fix){stored.reals[0], stored.reals[1], stored.reals[2], stored.reals[3], NAN};
    if (stored.flags & HAS_HEADING)
        memcpy(&step->fix.heading_deg, &stored.whole, sizeof stored.whole);
    if (is_frame(step))
        return read_frame(recording, &stored, &step->input, found, err);
    if (step->input.kind == WS_INPUT_POSE)
        memcpy(&step->input.pose, stored.reals, sizeof step->input.pose);
    else if (is_flag(&step->input))
        step->input.armed = stored.whole != 0;
    else
        step->input.sections = stored.whole;
    return WS_OK;
}
