#include "nets/pretrained.h"

#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "nets/curl/download.h"

static bool is_right_file(const ws_pretrained *model, const uint8_t *bytes, size_t size)
{
    struct sha256_ctx hash;
    uint8_t digest[SHA256_DIGEST_SIZE];
    char text[BASE16_ENCODE_LENGTH(SHA256_DIGEST_SIZE) + 1] = "";
    sha256_init(&hash);
    sha256_update(&hash, size, bytes);
    sha256_digest(&hash, sizeof digest, digest);
    base16_encode_update(text, sizeof digest, digest);
    return strcmp(text, model->sha256) == 0;
}

static bool is_cached(const ws_pretrained *model, const char *path)
{
    WS_SCOPED_MEMORY uint8_t *bytes = NULL;
    size_t size = 0;
    return ws_file_read(path, model->bytes, &bytes, &size, NULL) == WS_OK &&
           is_right_file(model, bytes, size);
}

static bool is_installed(const ws_pretrained *model, ws_path *path)
{
    const char *folders = getenv("XDG_DATA_DIRS");
    for (const char *at = folders && *folders ? folders : "/usr/local/share:/usr/share"; *at;
         at += *at == ':') {
        const int length = (int)strcspn(at, ":");
        *path = ws_path_of("%.*s/weedsight/pretrained/%s/" WS_WEIGHTS_FILE, length, at, model->repository);
        if (*at == '/' && is_cached(model, path->text))
            return true;
        at += length;
    }
    return false;
}

/* The XDG rules say to ignore a relative XDG_CACHE_HOME. */
static ws_status find_cache(const ws_pretrained *model, ws_path *path, ws_error *err)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    const bool named = cache && *cache == '/';
    if (!named && !(home && *home))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "there is no cache for %s; set HOME or XDG_CACHE_HOME",
                       model->repository);
    *path = ws_path_of("%s/weedsight/%s/" WS_WEIGHTS_FILE, named ? cache : ws_path_join(home, ".cache").text,
                       model->repository);
    return WS_OK;
}

/* The download stays in memory until it is checked, so even a killed process leaves no part of it. */
static ws_status download(const ws_pretrained *model, const char *url, const char *path,
                          const ws_progress *progress, ws_error *err)
{
    WS_SCOPED_MEMORY uint8_t *bytes = malloc(model->bytes);
    if (!bytes)
        return WS_FAIL_MEMORY(err);
    ws_progress_note(progress, "Downloading %s (%.0f MB) to %s%s", model->repository,
                     (double)model->bytes / 1e6, path,
                     ws_is_file(path) ? ", where the file is not the right one" : "");
    ws_error cause;
    ws_status status = ws_download(url, bytes, model->bytes, progress, &cause);
    if (status == WS_OK && !is_right_file(model, bytes, model->bytes))
        status = WS_FAIL(&cause, WS_ERR_FORMAT, "its SHA-256 is not %s", model->sha256);
    if (status != WS_OK)
        return WS_FAIL(err, status, "cannot download %s: %s; %sbring that file and save it as %s", url,
                       cause.message, status == WS_ERR_UNSUPPORTED ? "" : "try again, or ", path);
    WS_TRY(ws_make_folder(ws_path_folder(path).text, err));
    return ws_file_write(path, bytes, model->bytes, WS_FILE_DURABLE, err);
}

ws_status ws_pretrained_fetch(const ws_pretrained *model, const ws_progress *progress, ws_path *path,
                              ws_error *err)
{
    if (is_installed(model, path))
        return WS_OK;
    WS_TRY(find_cache(model, path, err));
    if (is_cached(model, path->text))
        return WS_OK;
    const char *hub = getenv("HF_ENDPOINT");
    const ws_path repository = ws_path_join(hub && *hub ? hub : "https://huggingface.co", model->repository);
    const ws_path url = ws_path_join(repository.text, "resolve/main/" WS_WEIGHTS_FILE);
    return download(model, url.text, path->text, progress, err);
}
