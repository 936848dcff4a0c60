#include "nets/curl/download.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <string.h>

#include <weedsight/version.h>

enum { PATIENCE_S = 60, MOST_REDIRECTS = 10 };

typedef struct transfer {
    uint8_t *bytes;
    size_t size, received;
    const ws_progress *progress;
} transfer;

static size_t receive(const char *data, size_t one, size_t count, void *context)
{
    (void)one;
    transfer *t = context;
    if (count > t->size - t->received)
        return 0;
    memcpy(t->bytes + t->received, data, count);
    t->received += count;
    return count;
}

/* libcurl calls this at least once a second, even while nothing arrives. */
static int show_progress(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    const transfer *t = context;
    ws_progress_show(t->progress, (double)t->received / (double)t->size, "downloading");
    return ws_progress_stopped(t->progress);
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): declares `name` */
#define FUNCTION(name) __typeof__(curl_easy_##name) *name = dlsym(library, "curl_easy_" #name)

ws_status ws_download(const char *url, uint8_t *bytes, size_t size, const ws_progress *progress,
                      ws_error *err)
{
    void *library = dlopen("libcurl.so.4", RTLD_LAZY); /* it stays for the life of the process */
    if (!library)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "libcurl is not installed (%s)", dlerror());
    FUNCTION(init);
    FUNCTION(setopt);
    FUNCTION(perform);
    FUNCTION(cleanup);
    CURL *curl = init();
    if (!curl)
        return WS_FAIL_MEMORY(err);
    transfer t = {bytes, size, 0, progress};
    char cause[CURL_ERROR_SIZE] = "the transfer failed";
    setopt(curl, CURLOPT_URL, url);
    setopt(curl, CURLOPT_USERAGENT, "weedsight/" WS_VERSION);
    setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    setopt(curl, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
    setopt(curl, CURLOPT_FAILONERROR, 1L);
    setopt(curl, CURLOPT_NOSIGNAL, 1L);
    setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)PATIENCE_S);
    setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)PATIENCE_S);
    setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    setopt(curl, CURLOPT_ERRORBUFFER, cause);
    setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    setopt(curl, CURLOPT_WRITEDATA, &t);
    setopt(curl, CURLOPT_XFERINFOFUNCTION, show_progress);
    setopt(curl, CURLOPT_XFERINFODATA, &t);
    setopt(curl, CURLOPT_NOPROGRESS, 0L);
    const CURLcode code = perform(curl);
    cleanup(curl);
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped");
    if (code == CURLE_WRITE_ERROR || (code == CURLE_OK && t.received != size))
        return WS_FAIL(err, WS_ERR_FORMAT, "what came is not the %zu bytes expected", size);
    return code == CURLE_OK ? WS_OK : WS_FAIL(err, WS_ERR_IO, "%s", cause);
}
