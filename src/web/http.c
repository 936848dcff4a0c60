#include "web/http.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/buffer.h"
#include "base/text.h"
#include "image/codec.h"

const char *ws_http_find(ws_http_fields fields, const char *name)
{
    for (int i = 0; i < fields.count; i++)
        if (strcasecmp(fields.items[i].name, name) == 0)
            return fields.items[i].value;
    return NULL;
}

ws_status ws_http_read_json(const ws_http_request *request, json_t **object, ws_error *err)
{
    json_auto_t *body = json_loadb(request->body ? request->body : "", request->body_size, 0, NULL);
    *object = json_is_object(body) ? json_incref(body) : NULL;
    return *object ? WS_OK : WS_FAIL(err, WS_ERR_ARGUMENT, "the request must be a JSON object");
}

ws_status ws_http_send_json(ws_http_response *response, json_t *value, ws_error *err)
{
    free(response->body);
    response->body = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(12));
    json_decref(value);
    response->type = "application/json";
    response->size = response->body ? strlen(response->body) : 0;
    return response->body ? WS_OK : WS_FAIL_MEMORY(err);
}

ws_status ws_http_send_jpeg(ws_http_response *response, const ws_frame *frame, int quality, ws_error *err)
{
    ws_buffer jpeg;
    WS_TRY(ws_buffer_open(&jpeg, err));
    const ws_status status =
        ws_buffer_close(&jpeg, ws_jpeg_put(jpeg.stream, "the picture", frame, quality, err), err);
    response->body = jpeg.bytes;
    response->size = jpeg.size;
    response->type = "image/jpeg";
    return status;
}

json_int_t ws_http_run_number(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (json_int_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool refuse(ws_http_response *response, int code, const char *message)
{
    char safe[WS_TEXT_BYTES];
    ws_http_send_json(response, json_pack("{ss}", "error", ws_text_printable(message, safe, sizeof safe)),
                      NULL);
    response->code = code;
    response->cacheable = false;
    return false;
}

bool ws_site_has_token(const ws_site *site, const char *token)
{
    if (!site->token || !token || strlen(token) != strlen(site->token))
        return false;
    /* Takes the same time wherever they differ. */
    int difference = 0;
    for (size_t i = 0; token[i]; i++)
        difference |= token[i] ^ site->token[i];
    return difference == 0;
}

static bool brings_token(const ws_site *site, const ws_http_request *request)
{
    static const char bearer[] = "Bearer ";
    for (int i = 0; i < request->cookies.count; i++)
        if (ws_site_has_token(site, request->cookies.items[i].value))
            return true;
    const char *header = ws_http_find(request->headers, "Authorization");
    return ws_site_has_token(site, ws_http_find(request->query, "token")) ||
           (header && strncasecmp(header, bearer, strlen(bearer)) == 0 &&
            ws_site_has_token(site, header + strlen(bearer)));
}

/* Another site can point its own name at 127.0.0.1, but its pages then send that name. Any port will do, so
 * that a tunnel works. */
static bool names_loopback(const char *host)
{
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]", NULL};
    for (const char *const *name = names; *name; name++) {
        const size_t length = strlen(*name);
        if (strncasecmp(host, *name, length) != 0)
            continue;
        const char *port = host + length;
        return !*port || (*port == ':' && port[1 + strspn(port + 1, "0123456789")] == 0);
    }
    return false;
}

static bool is_front_page(const ws_http_request *request)
{
    return strcmp(request->method, "GET") == 0 && strcmp(request->path, "/") == 0;
}

/* Browsers set both headers, and pages cannot change them. Other programs send neither. */
static bool from_other_site(const ws_http_request *request, const char *host)
{
    static const char scheme[] = "http://";
    const char *origin = ws_http_find(request->headers, "Origin");
    if (origin &&
        (strncmp(origin, scheme, strlen(scheme)) != 0 || strcasecmp(origin + strlen(scheme), host) != 0))
        return true;
    const char *source = ws_http_find(request->headers, "Sec-Fetch-Site");
    /* A link to the front page may be followed from anywhere. */
    return source && strcmp(source, "same-origin") != 0 && strcmp(source, "none") != 0 &&
           !is_front_page(request);
}

static const ws_http_route *find_route(const ws_site *site, const ws_http_request *request)
{
    for (const ws_http_route *route = site->routes; route < site->routes + site->route_count; route++)
        if (strcmp(route->method, request->method) == 0 && strcmp(route->path, request->path) == 0)
            return route;
    return NULL;
}

bool ws_site_admit(const ws_site *site, const ws_http_request *request, size_t *body_limit,
                   ws_http_response *response)
{
    const char *host = ws_http_find(request->headers, "Host");
    if (!host || (!site->token && !names_loopback(host)))
        return refuse(response, WS_HTTP_FORBIDDEN, "this server answers only as 127.0.0.1 or localhost");
    if (from_other_site(request, host))
        return refuse(response, WS_HTTP_FORBIDDEN, "requests from other sites' pages are ignored");
    if (site->token && !brings_token(site, request))
        return refuse(response, WS_HTTP_FORBIDDEN,
                      "open the whole address that weedsight printed, with its token");
    const ws_http_route *route = find_route(site, request);
    *body_limit = route ? route->body_limit : 0;
    return true;
}

static ws_status send_page(const ws_site *site, const ws_http_request *request, ws_http_response *response,
                           ws_error *err)
{
    ws_page page;
    if (strcmp(request->method, "GET") != 0 || !ws_page_find(site->pages, request->path, &page)) {
        response->code = WS_HTTP_NOT_FOUND;
        return WS_FAIL(err, WS_ERR_ARGUMENT, "there is nothing at this address");
    }
    response->body = strdup(page.text);
    response->size = strlen(page.text);
    response->type = page.type;
    return response->body ? WS_OK : WS_FAIL_MEMORY(err);
}

static int code_for(ws_status status)
{
    if (status == WS_ERR_ARGUMENT)
        return WS_HTTP_BAD_REQUEST;
    return status == WS_ERR_FORMAT || status == WS_ERR_UNSUPPORTED ? WS_HTTP_BAD_FILE : WS_HTTP_FAILED;
}

void ws_site_answer(const ws_site *site, const ws_http_request *request, ws_http_response *response)
{
    size_t body_limit = 0;
    if (!ws_site_admit(site, request, &body_limit, response))
        return;
    if (request->body_size > body_limit) {
        refuse(response, WS_HTTP_TOO_LARGE, "the request is larger than this address takes");
        return;
    }
    const ws_http_route *route = find_route(site, request);
    ws_error err = {0};
    const ws_status status = route ? route->handler(site->context, request, response, &err)
                                   : send_page(site, request, response, &err);
    if (status != WS_OK)
        refuse(response, response->code ? response->code : code_for(status), err.message);
    else if (!response->code)
        response->code = WS_HTTP_OK;
}
