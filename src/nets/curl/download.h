/* Downloading with libcurl, which is loaded only then: it brings in some thirty other libraries. */
#ifndef WS_NETS_CURL_DOWNLOAD_H
#define WS_NETS_CURL_DOWNLOAD_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/progress.h"

/* Fills `bytes` with a file of exactly `size`, over HTTP or HTTPS. The message gives only the cause. */
ws_status ws_download(const char *url, uint8_t *bytes, size_t size, const ws_progress *progress,
                      ws_error *err);

#endif
