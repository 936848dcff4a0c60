/* What sensors and cameras send, and recordings of it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <weedsight/rgbd.h>

#include "device/camera_search.h"
#include "device/receiver.h"
#include "fuzz/targets.h"
#include "image/samples.h"
#include "image/y4m.h"
#include "machine/log/recording.h"

static ws_status accept_if(bool understood, ws_error *err)
{
    return understood ? WS_OK : WS_FAIL(err, WS_ERR_FORMAT, "nothing was understood");
}

/* A checksum of "??" is made right, or few changed sentences would get past it. */
static void mend_sentence(char *sentence)
{
    char *star = strstr(sentence, "*??");
    unsigned char sum = 0;
    for (const char *at = sentence + 1; star && at < star; at++)
        sum ^= (unsigned char)*at;
    if (star)
        snprintf(star + 1, 3, "%02X", sum);
}

static ws_status read_nmea(fuzz_input input, ws_error *err)
{
    ws_line line = {0};
    ws_receiver receiver;
    ws_receiver_init(&receiver, 90, 0);
    bool fixed = false;
    for (size_t i = 0; i < input.size; i++) {
        if (!ws_line_add(&line, (char)input.bytes[i]))
            continue;
        ws_fix fix = WS_NO_FIX;
        mend_sentence(line.text);
        fixed |= ws_nmea_parse(line.text, &fix);
        for (size_t k = 0; k <= strlen(line.text); k++)
            ws_receiver_add(&receiver, line.text[k] ? (uint8_t)line.text[k] : '\n', (double)i / 100, &fix);
        /* NaN passes, since it stands for what is not given. */
        REQUIRE(!(fabs(fix.latitude_deg) > 90 || fabs(fix.longitude_deg) > 180 || fix.speed_mm_s < 0));
        REQUIRE(!(fix.heading_deg < 0 || fix.heading_deg > 360));
    }
    return accept_if(fixed, err);
}

static ws_status read_range(fuzz_input input, ws_error *err)
{
    ws_range_reader readers[] = {{.protocol = WS_RANGE_TEXT}, {.protocol = WS_RANGE_TFMINI}};
    bool measured = false;
    for (size_t i = 0; i < 2 * input.size; i++) {
        double range = 0;
        if (ws_range_add(&readers[i % 2], input.bytes[i / 2], &range)) {
            REQUIRE(range >= 0 && isfinite(range));
            measured = true;
        }
    }
    return accept_if(measured, err);
}

static ws_status read_agopengps(fuzz_input input, ws_error *err)
{
    if (input.size > 0 && input.bytes[input.size - 1] == '?') /* as for NMEA */ {
        input.bytes[input.size - 1] = 0;
        for (size_t i = 2; i < input.size - 1; i++)
            input.bytes[input.size - 1] += input.bytes[i];
    }
    ws_sections sections = {0};
    const bool understood = ws_agopengps_parse(input.bytes, input.size, &sections);
    REQUIRE((sections.on & ~sections.known) == 0);
    uint8_t answer[WS_AGIO_ANSWER_BYTES];
    const size_t answered = ws_agio_answer(input.bytes, input.size, &(ws_agio_module){0}, answer);
    return accept_if(understood || answered > 0, err);
}

static ws_status read_camera_listing(fuzz_input input, ws_error *err)
{
    static ws_found_cameras found;
    char *text = strndup((const char *)input.bytes, input.size);
    found.count = 0;
    ws_cameras_from_listing(text, &found);
    free(text);
    for (int i = 0; i < found.count; i++)
        REQUIRE(found.items[i].source.height >= 96 && found.items[i].source.height % 2 == 0);
    return accept_if(found.count > 0, err);
}

/* Reads every pixel. */
static void touch(const ws_frame *frame)
{
    uint8_t *copy = malloc(ws_frame_packed_bytes(frame->format, frame->width, frame->height));
    if (copy)
        ws_frame_pack(frame, copy);
    free(copy);
}

static ws_status read_y4m(fuzz_input input, ws_error *err)
{
    ws_y4m y4m = {.stream = fopen(input.path, "rbe")};
    const ws_frame *frame = NULL;
    ws_status status = ws_y4m_start(&y4m, err);
    while (status == WS_OK && (status = ws_y4m_next(&y4m, &frame, err)) == WS_OK && frame)
        touch(frame);
    fclose(y4m.stream);
    ws_y4m_free(&y4m);
    return status;
}

static ws_status read_rgbd(fuzz_input input, ws_error *err)
{
    ws_rgbd_stream *stream = NULL;
    WS_TRY(ws_rgbd_open(input.path, &stream, err));
    const ws_rgbd_frame *frame = NULL;
    ws_status status = WS_OK;
    while ((status = ws_rgbd_next(stream, &frame, err)) == WS_OK && frame) {
        touch(&frame->colour);
        REQUIRE(frame->depth.width == frame->colour.width && frame->depth.height == frame->colour.height);
    }
    ws_rgbd_close(stream);
    return status;
}

static ws_status read_recording(fuzz_input input, ws_error *err)
{
    ws_recording recording;
    ws_pass_step step;
    bool found = false;
    ws_status status = ws_recording_open(input.path, &recording, err);
    while (status == WS_OK && (status = ws_recording_next(&recording, &step, &found, err)) == WS_OK && found)
        if (step.kind == WS_STEP_INPUT && step.input.kind == WS_INPUT_FRAME)
            touch(&step.input.frame.colour);
    ws_recording_close(&recording);
    return status;
}

static ws_status read_npy(fuzz_input input, ws_error *err)
{
    WS_SCOPED(ws_float_picture_free) ws_float_picture numbers = {0};
    return ws_npy_decode(input.bytes, input.size, &numbers, err);
}

const fuzz_target fuzz_streams[] = {{"nmea", .run = read_nmea},
                                    {"range", .run = read_range},
                                    {"camera-listing", .run = read_camera_listing},
                                    {"agopengps", .run = read_agopengps},
                                    {"npy", .run = read_npy},
                                    {"y4m", read_y4m, .path = "film.y4m"},
                                    {"rgbd", read_rgbd, .path = "film.rgbd"},
                                    {"recording", read_recording, .path = WS_RECORDING_NAME},
                                    {0}};
