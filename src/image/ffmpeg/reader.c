#include "image/ffmpeg.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "image/ffmpeg/convert.h"
#include "image/resample.h"

struct ws_ffmpeg {
    AVIOContext *file;
    AVFormatContext *container;
    const AVStream *stream;
    AVCodecContext *decoder;
    AVPacket *packet;
    AVFrame *picture;
    ws_converter converter;
    ws_frame frame;
    bool started;   /* a frame has been decoded */
    bool cut_short; /* to be reported once the decoder has given up the frames that it holds */
};

/* The first error that FFmpeg logged on this thread. For some damage the log is the only sign. */
static _Thread_local struct {
    const void *source;
    char text[160];
} complaint;

__attribute__((format(printf, 3, 0))) static void note_complaint(void *source, int level, const char *format,
                                                                 va_list arguments)
{
    if (level > AV_LOG_ERROR || complaint.text[0])
        return;
    complaint.source = source;
    vsnprintf(complaint.text, sizeof complaint.text, format, arguments);
    complaint.text[strcspn(complaint.text, "\n")] = 0;
}

static void forget_complaint(void)
{
    complaint.source = NULL;
    complaint.text[0] = 0;
}

static ws_status fail_decoding(int code, ws_error *err)
{
    char meaning[AV_ERROR_MAX_STRING_SIZE];
    ws_av.av_strerror(code, meaning, sizeof meaning);
    const char *cause = complaint.text[0] ? complaint.text : meaning;
    if (code == AVERROR(ENOMEM))
        return WS_FAIL_MEMORY(err);
    if (strstr(cause, "Picture size") == cause)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "empty or above the limit of %d megapixels (%s)",
                       WS_MAX_PIXELS / 1000000, cause);
    return WS_FAIL(err, WS_ERR_FORMAT, "the file is truncated or damaged (%s)", cause);
}

/* Without memory FFmpeg may blame the file, or give a wrong picture and no error. Clear errno beforehand. */
static ws_status unless_starved(ws_status status, ws_error *err)
{
    return errno == ENOMEM ? WS_FAIL_MEMORY(err) : status;
}

/* FFmpeg gets an open file without a name, so it goes by content, and no protocol, so a playlist cannot
 * make it open anything else. */
static ws_status open_container(ws_ffmpeg *r, const char *path, const char *expected, ws_error *err)
{
    forget_complaint();
    int code = ws_av.avio_open(&r->file, ws_path_of("file:%s", path).text, AVIO_FLAG_READ);
    if (code < 0)
        return WS_FAIL(err, WS_ERR_IO, "cannot open: %s", strerror(AVUNERROR(code)));
    const AVInputFormat *format = NULL;
    if (ws_av.av_probe_input_buffer(r->file, &format, "", NULL, 0, 0) < 0 ||
        ws_av.av_match_list(format->name, "hls,dash,concat,imf,sdp", ','))
        return WS_FAIL(err, WS_ERR_FORMAT, "not %s of a known type", expected);

    r->container = ws_av.avformat_alloc_context();
    if (!r->container || !(r->container->protocol_whitelist = ws_av.av_strdup("none")))
        return WS_FAIL_MEMORY(err);
    r->container->pb = r->file;
    code = ws_av.avformat_open_input(&r->container, "", format, NULL);
    return code < 0 ? fail_decoding(code, err) : WS_OK;
}

/* One thread: frame threads would hide which frame is damaged, and take cores from the network. */
static ws_status open_decoder(ws_ffmpeg *r, const AVStream *stream, ws_error *err)
{
    const AVCodec *codec = ws_av.avcodec_find_decoder(stream->codecpar->codec_id);
    if (!codec)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "this FFmpeg cannot decode %s",
                       ws_av.avcodec_get_name(stream->codecpar->codec_id));
    r->stream = stream;
    r->decoder = ws_av.avcodec_alloc_context3(codec);
    r->packet = ws_av.av_packet_alloc();
    r->picture = ws_av.av_frame_alloc();
    if (!r->decoder || !r->packet || !r->picture ||
        ws_av.avcodec_parameters_to_context(r->decoder, stream->codecpar) < 0)
        return WS_FAIL_MEMORY(err);
    r->decoder->max_pixels = WS_MAX_PIXELS;
    if (codec->id == AV_CODEC_ID_MJPEG) /* which otherwise passes half a frame off as whole */
        r->decoder->err_recognition = AV_EF_EXPLODE;
    const int code = ws_av.avcodec_open2(r->decoder, codec, NULL);
    return code < 0 ? fail_decoding(code, err) : WS_OK;
}

static ws_status check_declared_sizes(const AVFormatContext *container, ws_error *err)
{
    for (unsigned i = 0; i < container->nb_streams; i++) {
        const AVCodecParameters *declared = container->streams[i]->codecpar;
        if (declared->width > 0 && declared->height > 0)
            WS_TRY(ws_size_check(declared->width, declared->height, err));
    }
    return WS_OK;
}

static ws_status open_video(ws_ffmpeg *r, const char *path, ws_error *err)
{
    WS_TRY(open_container(r, path, "a video", err));
    WS_TRY(check_declared_sizes(r->container, err));
    const int code = ws_av.avformat_find_stream_info(r->container, NULL);
    if (code < 0)
        return fail_decoding(code, err);
    r->cut_short =
        complaint.source == r->container && ws_av.avio_feof(r->file); /* a short file was read whole */
    const int index = ws_av.av_find_best_stream(r->container, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
    if (index < 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "the file holds no video");
    for (unsigned i = 0; i < r->container->nb_streams; i++) /* sound and telemetry are then not even read */
        if (i != (unsigned)index)
            r->container->streams[i]->discard = AVDISCARD_ALL;
    return open_decoder(r, r->container->streams[index], err);
}

ws_status ws_ffmpeg_open(const char *path, ws_ffmpeg **reader, ws_error *err)
{
    *reader = NULL;
    WS_TRY(ws_av_load(note_complaint, err));
    ws_ffmpeg *r = *reader = WS_TRY_ALLOC(calloc(1, sizeof *r), err);
    errno = 0;
    return unless_starved(open_video(r, path, err), err);
}

static void release(ws_ffmpeg *r)
{
    ws_converter_free(&r->converter);
    ws_av.av_frame_free(&r->picture);
    ws_av.av_packet_free(&r->packet);
    ws_av.avcodec_free_context(&r->decoder);
    ws_av.avformat_close_input(&r->container);
    ws_av.avio_closep(&r->file);
}

void ws_ffmpeg_close(ws_ffmpeg *reader)
{
    if (reader)
        release(reader);
    free(reader);
}

/* FFmpeg does not notice when an AVI file is cut between frames. One written to a pipe has no length. */
static bool is_cut_avi(const ws_ffmpeg *r)
{
    if (strcmp(r->container->iformat->name, "avi") != 0 || ws_av.avio_seek(r->file, 4, SEEK_SET) < 0)
        return false;
    const uint32_t length = ws_av.avio_rl32(r->file);
    return length != UINT32_MAX && length > ws_av.avio_size(r->file);
}

/* Sends the stream's next packet to the decoder, or tells it that there is no more. An empty packet, which
 * stands for a repeated frame, would be taken for the end. */
static int feed_decoder(ws_ffmpeg *r)
{
    int code = 0;
    do {
        ws_av.av_packet_unref(r->packet);
        forget_complaint();
        code = ws_av.av_read_frame(r->container, r->packet);
    } while (code >= 0 && (r->packet->stream_index != r->stream->index || r->packet->size == 0));
    if (code >= 0 && !(r->packet->flags & AV_PKT_FLAG_CORRUPT))
        return ws_av.avcodec_send_packet(r->decoder, r->packet);
    r->cut_short |= code != AVERROR_EOF || complaint.source == r->container || is_cut_avi(r);
    return ws_av.avcodec_send_packet(r->decoder, NULL);
}

static int decode_picture(ws_ffmpeg *r, bool skip_bad_start)
{
    for (;;) {
        int code = ws_av.avcodec_receive_frame(r->decoder, r->picture);
        if (code >= 0 && (r->picture->decode_error_flags || r->picture->flags & AV_FRAME_FLAG_CORRUPT))
            return AVERROR_INVALIDDATA;
        if (code != AVERROR(EAGAIN))
            return code;
        code = feed_decoder(r);
        if (code < 0 && !(code == AVERROR_INVALIDDATA && skip_bad_start))
            return code;
    }
}

static ws_status next_frame(ws_ffmpeg *reader, const ws_frame **frame, ws_error *err)
{
    /* A recording may start between key frames, with packets that nothing can decode. */
    const int code = decode_picture(reader, !reader->started);
    if (code == AVERROR_EOF)
        return reader->cut_short ? WS_FAIL(err, WS_ERR_FORMAT, "the file is truncated or damaged") : WS_OK;
    if (code < 0)
        return fail_decoding(code, err);
    reader->started = true;
    WS_TRY(ws_converter_run(&reader->converter, reader->stream, reader->picture, &reader->frame, err));
    *frame = &reader->frame;
    return WS_OK;
}

ws_status ws_ffmpeg_next(ws_ffmpeg *reader, const ws_frame **frame, ws_error *err)
{
    const ws_frame *next = NULL;
    errno = 0;
    const ws_status status = unless_starved(next_frame(reader, &next, err), err);
    *frame = status == WS_OK ? next : NULL;
    return status;
}

int64_t ws_ffmpeg_frame_count(const ws_ffmpeg *reader)
{
    return reader->stream->nb_frames;
}

static ws_status decode_image(ws_ffmpeg *r, const char *path, ws_error *err)
{
    WS_TRY(open_container(r, path, "an image", err));
    const char *type = r->container->iformat->name;
    if (r->container->nb_streams != 1 || !(strstr(type, "_pipe") || strcmp(type, "gif") == 0))
        return WS_FAIL(err, WS_ERR_FORMAT, "not an image of a known type");
    WS_TRY(check_declared_sizes(r->container, err));
    WS_TRY(open_decoder(r, r->container->streams[0], err));
    /* The image decoders fill in what is missing, and only say so in the log. */
    const int code = decode_picture(r, false);
    return code < 0 || complaint.text[0] ? fail_decoding(code, err) : WS_OK;
}

static ws_status read_image(ws_ffmpeg *r, const char *path, ws_image *image, ws_error *err)
{
    WS_TRY(decode_image(r, path, err));
    WS_TRY(ws_converter_run(&r->converter, r->stream, r->picture, &r->frame, err));
    WS_TRY(ws_image_resize(&r->frame, r->frame.width, r->frame.height, image, err));
    image->one_band = ws_av.av_pix_fmt_desc_get(r->picture->format)->nb_components < 3 &&
                      r->picture->format != AV_PIX_FMT_PAL8;
    return WS_OK;
}

ws_status ws_ffmpeg_read_image(const char *path, ws_image *image, ws_error *err)
{
    WS_TRY(ws_av_load(note_complaint, err));
    WS_SCOPED(release) ws_ffmpeg reader = {0};
    errno = 0;
    return unless_starved(read_image(&reader, path, image, err), err);
}

/* Renderers write one number into red, green and blue alike. */
static ws_status read_numbers(ws_ffmpeg *r, const char *path, ws_float_picture *numbers, ws_error *err)
{
    WS_TRY(decode_image(r, path, err));
    const AVFrame *picture = r->picture;
    const AVPixFmtDescriptor *format = ws_av.av_pix_fmt_desc_get(picture->format);
    const int bytes = format->comp[0].step, bands = format->nb_components;
    ws_sample_type type;
    numbers->fractions = format->flags & AV_PIX_FMT_FLAG_FLOAT;
    bool alike = (bands == 1 || numbers->fractions) && bytes > 1 && !(format->flags & AV_PIX_FMT_FLAG_BE) &&
                 ws_sample_type_of(numbers->fractions ? 'f' : 'u', bytes, &type);
    WS_TRY(ws_float_picture_reserve(numbers, picture->width, picture->height, err));
    const size_t width = (size_t)picture->width;
    for (ptrdiff_t y = 0; alike && y < picture->height; y++) {
        const uint8_t *row = picture->data[0] + y * picture->linesize[0];
        ws_samples_to_floats(row, type, 1, width, numbers->values + (size_t)y * width);
        alike =
            bands < 3 || memcmp(row, picture->data[2] + y * picture->linesize[2], width * (size_t)bytes) == 0;
    }
    return alike ? WS_OK
                 : WS_FAIL(err, WS_ERR_FORMAT, "not one number of 16 bits or more for each pixel, but %s",
                           format->name);
}

ws_status ws_ffmpeg_read_numbers(const char *path, ws_float_picture *numbers, ws_error *err)
{
    WS_TRY(ws_av_load(note_complaint, err));
    WS_SCOPED(release) ws_ffmpeg reader = {0};
    errno = 0;
    return unless_starved(read_numbers(&reader, path, numbers, err), err);
}
