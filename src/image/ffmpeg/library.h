/* FFmpeg's functions, loaded when the first file needs them. Its libraries bring in over a hundred others,
 * and linking to them would cost every run several times as long as segmenting a photo. */
#ifndef WS_IMAGE_FFMPEG_LIBRARY_H
#define WS_IMAGE_FFMPEG_LIBRARY_H

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

#include "base/error.h"

/* FFmpeg 6.1 moved a stream's side data, and deprecated the old way to it. */
#define WS_AV_CODED_SIDE_DATA (LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 16, 100))
#if WS_AV_CODED_SIDE_DATA
#define WS_AV_SIDE_DATA_FUNCTION(X) X(av_packet_side_data_get)
#else
#define WS_AV_SIDE_DATA_FUNCTION(X) X(av_stream_get_side_data)
#endif

/* clang-format off */
#define WS_AV_FUNCTIONS(X) \
    X(av_dict_get) X(av_find_best_stream) X(av_frame_alloc) X(av_frame_free) X(av_frame_unref) \
    X(av_log_set_callback) X(av_match_list) X(av_packet_alloc) X(av_packet_free) X(av_packet_unref) \
    X(av_pix_fmt_desc_get) X(av_probe_input_buffer) X(av_read_frame) X(av_strdup) X(av_strerror) \
    X(avcodec_alloc_context3) X(avcodec_find_decoder) X(avcodec_free_context) X(avcodec_get_name) \
    X(avcodec_open2) X(avcodec_parameters_to_context) X(avcodec_receive_frame) X(avcodec_send_packet) \
    X(avformat_alloc_context) X(avformat_close_input) X(avformat_find_stream_info) X(avformat_open_input) \
    X(avio_closep) X(avio_feof) X(avio_open) X(avio_rl32) X(avio_seek) X(avio_size) \
    WS_AV_SIDE_DATA_FUNCTION(X)
#define WS_SWS_FUNCTIONS(X) \
    X(sws_freeContext) X(sws_getCoefficients) X(sws_getContext) X(sws_scale_frame) X(sws_setColorspaceDetails)
/* clang-format on */

#define WS_AV_POINTER(name) __typeof__(name) *(name);
typedef struct ws_av_functions {
    WS_AV_FUNCTIONS(WS_AV_POINTER)
    WS_SWS_FUNCTIONS(WS_AV_POINTER)
} ws_av_functions;

/* For a thread that has had a successful ws_av_load. */
extern ws_av_functions ws_av;

typedef void ws_av_log_fn(void *source, int level, const char *format, va_list arguments);

/* From any thread. The first success also hands FFmpeg's log to `log`. */
ws_status ws_av_load(ws_av_log_fn *log, ws_error *err);

#endif
