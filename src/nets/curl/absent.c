#include "nets/curl/download.h"

ws_status ws_download(const char *url, uint8_t *bytes, size_t size, const ws_progress *progress,
                      ws_error *err)
{
    (void)url, (void)bytes, (void)size, (void)progress;
    return WS_FAIL(err, WS_ERR_UNSUPPORTED, "the field build downloads nothing");
}
