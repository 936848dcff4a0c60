#include "image/ffmpeg/library.h"

#include "base/library.h"
#include "base/num.h"
#include "base/thread.h"

ws_av_functions ws_av;

#define ENTRY(name) {#name, &ws_av.name},

/* libavformat brings libavcodec and libavutil with it. */
static bool find_functions(void)
{
    static const ws_library_function format[] = {WS_AV_FUNCTIONS(ENTRY)}, scale[] = {WS_SWS_FUNCTIONS(ENTRY)};
    return ws_library_bind("libavformat.so." AV_STRINGIFY(LIBAVFORMAT_VERSION_MAJOR), format,
                           WS_COUNT(format)) &&
           ws_library_bind("libswscale.so." AV_STRINGIFY(LIBSWSCALE_VERSION_MAJOR), scale, WS_COUNT(scale));
}

ws_status ws_av_load(ws_av_log_fn *log, ws_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool loaded;
    WS_LOCKED(&lock);
    if (loaded)
        return WS_OK;
    if (!find_functions())
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "not JPEG, PNG or Y4M, and FFmpeg's libraries cannot be loaded (%s); install them",
                       dlerror());
    ws_av.av_log_set_callback(log);
    loaded = true;
    return WS_OK;
}
