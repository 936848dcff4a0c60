#include "image/ffmpeg/convert.h"

#include <stdlib.h>
#include <string.h>

#include "base/num.h"

/* 4:2:2, which USB cameras give, is 4:2:0 to a reader that skips every other row of chroma. */
static const struct {
    enum AVPixelFormat theirs;
    ws_pixel_format ours;
    size_t chroma_row_step;
} shared_formats[] = {
    {AV_PIX_FMT_YUV420P, WS_PIXEL_YUV420, 1}, {AV_PIX_FMT_YUVJ420P, WS_PIXEL_YUV420, 1},
    {AV_PIX_FMT_YUV422P, WS_PIXEL_YUV420, 2}, {AV_PIX_FMT_YUVJ422P, WS_PIXEL_YUV420, 2},
    {AV_PIX_FMT_NV12, WS_PIXEL_NV12, 1},      {AV_PIX_FMT_RGB24, WS_PIXEL_RGB, 0},
    {AV_PIX_FMT_BGR24, WS_PIXEL_BGR, 0},      {AV_PIX_FMT_RGBA, WS_PIXEL_RGBX, 0},
    {AV_PIX_FMT_GRAY8, WS_PIXEL_GREY, 0},
};

static bool is_jpeg_yuv(const AVPixFmtDescriptor *format)
{
    return strncmp(format->name, "yuvj", 4) == 0;
}

/* Grey has the full range unless it says otherwise, as the image decoders take for granted. */
static bool has_full_range(const AVFrame *picture)
{
    const AVPixFmtDescriptor *format = ws_av.av_pix_fmt_desc_get(picture->format);
    return picture->color_range == AVCOL_RANGE_JPEG || is_jpeg_yuv(format) ||
           (format->nb_components < 3 && picture->color_range != AVCOL_RANGE_MPEG);
}

/* Of the two matrices that a frame can have, BT.709's is the nearer to BT.2020's. */
static bool has_hd_colours(const AVFrame *picture)
{
    return picture->colorspace == AVCOL_SPC_BT709 || picture->colorspace == AVCOL_SPC_BT2020_NCL;
}

static ws_colour_code colours_of(const AVFrame *picture)
{
    return (ws_colour_code){(int)picture->color_primaries, (int)picture->color_trc};
}

/* Sets all but the range and the matrix. */
static bool borrow(const AVFrame *picture, ws_frame *frame)
{
    for (int i = 0; i < WS_COUNT(shared_formats); i++) {
        if (picture->format != shared_formats[i].theirs || picture->linesize[0] < 0)
            continue;
        *frame =
            (ws_frame){.format = shared_formats[i].ours, .width = picture->width, .height = picture->height};
        for (int p = 0; p < 3; p++) {
            frame->planes[p] = picture->data[p];
            frame->strides[p] =
                (size_t)picture->linesize[p] * (p > 0 ? shared_formats[i].chroma_row_step : 1);
        }
        return true;
    }
    return false;
}

/* Deep video stays YUV, whose colours are far cheaper to convert once the picture is small. */
static enum AVPixelFormat converted_format(const AVFrame *picture)
{
    const AVPixFmtDescriptor *format = ws_av.av_pix_fmt_desc_get(picture->format);
    return format->log2_chroma_w > 0 && !is_jpeg_yuv(format) &&
                   !ws_colour_code_needs_mapping(colours_of(picture))
               ? AV_PIX_FMT_YUV420P
               : AV_PIX_FMT_RGBA;
}

static ws_status plan_scaler(ws_converter *c, const AVFrame *picture, ws_error *err)
{
    const AVPixFmtDescriptor *format = ws_av.av_pix_fmt_desc_get(picture->format);
    const int width = picture->width, height = picture->height;
    ws_av.av_frame_unref(c->converted);
    c->converted->width = width;
    c->converted->height = height;
    c->converted->format = converted_format(picture);
    ws_av.sws_freeContext(c->scaler);
    c->scaler = ws_av.sws_getContext(width, height, picture->format, width, height, c->converted->format,
                                     SWS_BILINEAR | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT, NULL, NULL, NULL);
    c->scaler_format = picture->format;
    return c->scaler ? WS_OK
                     : WS_FAIL(err, WS_ERR_UNSUPPORTED, "pixel format %s is not supported", format->name);
}

/* swscale allocates the result, with the alignment and padding that its SIMD code needs. */
static ws_status convert(ws_converter *c, const AVFrame *picture, ws_frame *frame, ws_error *err)
{
    if (!c->converted && !(c->converted = ws_av.av_frame_alloc()))
        return WS_FAIL_MEMORY(err);
    if (!c->scaler || picture->format != c->scaler_format || picture->width != c->converted->width ||
        picture->height != c->converted->height || converted_format(picture) != c->converted->format)
        WS_TRY(plan_scaler(c, picture, err));
    if (c->converted->format == AV_PIX_FMT_RGBA) {
        const int *matrix =
            ws_av.sws_getCoefficients(picture->colorspace == AVCOL_SPC_BT2020_NCL ? SWS_CS_BT2020
                                      : has_hd_colours(picture)                   ? SWS_CS_ITU709
                                                                                  : SWS_CS_ITU601);
        ws_av.sws_setColorspaceDetails(c->scaler, matrix, has_full_range(picture), matrix, 1, 0, 1 << 16,
                                       1 << 16);
    }
    const int code = ws_av.sws_scale_frame(c->scaler, c->converted, picture);
    if (code == AVERROR(ENOMEM))
        return WS_FAIL_MEMORY(err);
    if (code < 0 || !borrow(c->converted, frame))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "FFmpeg cannot convert the picture's colours");
    if (!ws_colour_code_needs_mapping(colours_of(picture)))
        return WS_OK;
    return ws_colour_map_run(&c->colours, colours_of(picture), c->converted->data[0], frame->width,
                             frame->height, frame->strides[0], err);
}

static const int32_t *display_matrix(const AVStream *stream)
{
#if WS_AV_CODED_SIDE_DATA
    const AVPacketSideData *side = ws_av.av_packet_side_data_get(
        stream->codecpar->coded_side_data, stream->codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
    return side ? (const int32_t *)side->data : NULL;
#else
    return (const int32_t *)ws_av.av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, NULL);
#endif
}

/* As in EXIF. A video's matrix takes (x, y) to (m0 x + m3 y, m1 x + m4 y), and a WebP image has the tag. */
static int find_orientation(const AVStream *stream, const AVFrame *picture)
{
    static const int straight[2][2] = {{1, 4}, {2, 3}}, turned[2][2] = {{5, 6}, {8, 7}};
    const int32_t *m = display_matrix(stream);
    if (m)
        return llabs(m[0]) >= llabs(m[1]) ? straight[m[0] < 0][m[4] < 0] : turned[m[1] < 0][m[3] < 0];
    const AVDictionaryEntry *tag = ws_av.av_dict_get(picture->metadata, "Orientation", NULL, 0);
    return tag && stream->codecpar->codec_id == AV_CODEC_ID_WEBP ? (int)strtol(tag->value, NULL, 10) : 1;
}

ws_status ws_converter_run(ws_converter *converter, const AVStream *stream, const AVFrame *picture,
                           ws_frame *frame, ws_error *err)
{
    WS_TRY(ws_size_check(picture->width, picture->height, err));
    if (ws_colour_code_needs_mapping(colours_of(picture)) || !borrow(picture, frame))
        WS_TRY(convert(converter, picture, frame, err));
    frame->full_range = has_full_range(picture);
    frame->bt709 = has_hd_colours(picture);
    const int orientation = find_orientation(stream, picture);
    if (ws_orientation_moves(orientation)) {
        WS_TRY(ws_image_orient(frame, orientation, &converter->upright, err));
        *frame = converter->upright.frame;
    }
    return WS_OK;
}

void ws_converter_free(ws_converter *converter)
{
    ws_av.sws_freeContext(converter->scaler);
    ws_av.av_frame_free(&converter->converted);
    ws_colour_map_free(&converter->colours);
    ws_image_free(&converter->upright);
}
