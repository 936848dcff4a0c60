#include "image/ffmpeg/convert.h"

#include <stdlib.h>

#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

#include "base/num.h"

static const struct {
    enum AVPixelFormat theirs;
    ws_pixel_format ours;
} shared_formats[] = {
    {AV_PIX_FMT_YUV420P, WS_PIXEL_YUV420}, {AV_PIX_FMT_YUVJ420P, WS_PIXEL_YUV420},
    {AV_PIX_FMT_NV12, WS_PIXEL_NV12},      {AV_PIX_FMT_RGB24, WS_PIXEL_RGB},
    {AV_PIX_FMT_BGR24, WS_PIXEL_BGR},      {AV_PIX_FMT_RGBA, WS_PIXEL_RGBX},
    {AV_PIX_FMT_GRAY8, WS_PIXEL_GREY},
};

static bool borrow(const AVFrame *picture, ws_frame *frame)
{
    for (int i = 0; i < WS_COUNT(shared_formats); i++) {
        if (picture->format != shared_formats[i].theirs || picture->linesize[0] < 0)
            continue;
        *frame = (ws_frame){.format = shared_formats[i].ours,
                            .width = picture->width,
                            .height = picture->height,
                            .full_range = picture->color_range == AVCOL_RANGE_JPEG ||
                                          picture->format == AV_PIX_FMT_YUVJ420P,
                            .bt709 = picture->colorspace == AVCOL_SPC_BT709};
        for (int p = 0; p < 3; p++) {
            frame->planes[p] = picture->data[p];
            frame->strides[p] = (size_t)picture->linesize[p];
        }
        return true;
    }
    return false;
}

static ws_status convert(ws_converter *c, const AVFrame *picture, ws_frame *frame, ws_error *err)
{
    const int width = picture->width, height = picture->height;
    WS_TRY(ws_image_reserve(&c->rgbx, WS_PIXEL_RGBX, width, height, err));
    c->scaler =
        sws_getCachedContext(c->scaler, width, height, picture->format, width, height, AV_PIX_FMT_RGBA,
                             SWS_BILINEAR | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT, NULL, NULL, NULL);
    if (!c->scaler)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "pixel format %s is not supported",
                       av_get_pix_fmt_name(picture->format));
    const int *matrix = sws_getCoefficients((int)picture->colorspace);
    sws_setColorspaceDetails(c->scaler, matrix, picture->color_range == AVCOL_RANGE_JPEG, matrix, 1, 0,
                             1 << 16, 1 << 16);
    uint8_t *planes[4] = {c->rgbx.pixels};
    const int strides[4] = {4 * width};
    sws_scale(c->scaler, (const uint8_t *const *)picture->data, picture->linesize, 0, height, planes,
              strides);
    *frame = c->rgbx.frame;
    return WS_OK;
}

static const int32_t *display_matrix(const AVStream *stream)
{
#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 16, 100)
    const AVPacketSideData *side = av_packet_side_data_get(
        stream->codecpar->coded_side_data, stream->codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
    return side ? (const int32_t *)side->data : NULL;
#else
    return (const int32_t *)av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, NULL);
#endif
}

/* As in EXIF. A video's matrix takes (x, y) to (m0 x + m3 y, m1 x + m4 y), and a WebP image has the tag. */
static int find_orientation(const AVStream *stream, const AVFrame *picture)
{
    static const int straight[2][2] = {{1, 4}, {2, 3}}, turned[2][2] = {{5, 6}, {8, 7}};
    const int32_t *m = display_matrix(stream);
    if (m)
        return llabs(m[0]) >= llabs(m[1]) ? straight[m[0] < 0][m[4] < 0] : turned[m[1] < 0][m[3] < 0];
    const AVDictionaryEntry *tag = av_dict_get(picture->metadata, "Orientation", NULL, 0);
    return tag && stream->codecpar->codec_id == AV_CODEC_ID_WEBP ? (int)strtol(tag->value, NULL, 10) : 1;
}

ws_status ws_converter_run(ws_converter *converter, const AVStream *stream, const AVFrame *picture,
                           ws_frame *frame, ws_error *err)
{
    WS_TRY(ws_size_check(picture->width, picture->height, err));
    if (!borrow(picture, frame))
        WS_TRY(convert(converter, picture, frame, err));
    const int orientation = find_orientation(stream, picture);
    if (orientation >= 2 && orientation <= 8) {
        WS_TRY(ws_image_orient(frame, orientation, &converter->upright, err));
        *frame = converter->upright.frame;
    }
    return WS_OK;
}

void ws_converter_free(ws_converter *converter)
{
    sws_freeContext(converter->scaler);
    ws_image_free(&converter->rgbx);
    ws_image_free(&converter->upright);
}
