#include "image/ffmpeg/library.h"

#include <dlfcn.h>
#include <string.h>

#include "base/num.h"
#include "base/thread.h"

ws_av_functions ws_av;

#define ENTRY(name) {#name, &ws_av.name},
static const struct {
    const char *name;
    void *pointer;
} entries[] = {WS_AV_FUNCTIONS(ENTRY)};

/* The libraries stay for the life of the process. libavformat brings libavcodec and libavutil with it. */
static bool find_functions(void)
{
    void *format = dlopen("libavformat.so." AV_STRINGIFY(LIBAVFORMAT_VERSION_MAJOR), RTLD_LAZY);
    void *scale = format ? dlopen("libswscale.so." AV_STRINGIFY(LIBSWSCALE_VERSION_MAJOR), RTLD_LAZY) : NULL;
    void *address = scale;
    for (int i = 0; address && i < WS_COUNT(entries); i++) {
        address = dlsym(strncmp(entries[i].name, "sws_", 4) == 0 ? scale : format, entries[i].name);
        memcpy(entries[i].pointer, &address, sizeof address);
    }
    return address != NULL;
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
