/* A site: its routes, its pages, and who may use it. Nothing here touches a socket; server.h does that. */
#ifndef WS_WEB_HTTP_H
#define WS_WEB_HTTP_H

#include <stdbool.h>
#include <stddef.h>

#include <jansson.h>
#include <weedsight/frame.h>

#include "base/error.h"

enum {
    WS_HTTP_OK = 200,
    WS_HTTP_BAD_REQUEST = 400,
    WS_HTTP_FORBIDDEN = 403,
    WS_HTTP_NOT_FOUND = 404,
    WS_HTTP_CONFLICT = 409,
    WS_HTTP_TOO_LARGE = 413,
    WS_HTTP_BAD_FILE = 422,
    WS_HTTP_FAILED = 500
};

typedef struct ws_http_field {
    const char *name, *value;
} ws_http_field;

typedef struct ws_http_fields {
    const ws_http_field *items;
    int count;
} ws_http_fields;

/* The value of the first field of that name, in either case, or NULL. */
const char *ws_http_find(ws_http_fields fields, const char *name);

/* All of it is borrowed, and already unescaped. */
typedef struct ws_http_request {
    const char *method, *path;
    ws_http_fields query, headers, cookies;
    const void *body;
    size_t body_size;
} ws_http_request;

/* Start with {0}, and free `body` afterwards. */
typedef struct ws_http_response {
    int code;
    const char *type; /* a literal */
    char *body;
    size_t size;
    bool cacheable; /* its address will never give anything else */
} ws_http_response;

/* Called from several threads at once. A failure is sent as {"error": MESSAGE}, with the code that the
 * handler has set, or else with one that suits the status. */
typedef ws_status ws_http_handler(void *context, const ws_http_request *request, ws_http_response *response,
                                  ws_error *err);

/* A GET route must change nothing. */
typedef struct ws_http_route {
    const char *method, *path;
    ws_http_handler *handler;
    size_t body_limit; /* bytes */
} ws_http_route;

typedef struct ws_site {
    const char *pages; /* the folder of web/ whose index.html is "/". It and web/shared are served by path. */
    const ws_http_route *routes;
    int route_count;
    void *context;
    /* If not NULL, each request must bring it: as ?token=, in the cookie that the server then sets, or as
     * "Authorization: Bearer". Without one, only requests that are addressed to loopback are answered. */
    const char *token;
} ws_site;

/* Checks a request by all but its body. True, and how long a body it may have; or false, and the refusal. */
bool ws_site_admit(const ws_site *site, const ws_http_request *request, size_t *body_limit,
                   ws_http_response *response);
/* Checks a whole request, and answers it. */
void ws_site_answer(const ws_site *site, const ws_http_request *request, ws_http_response *response);
/* Whether `token`, which may be NULL, is the site's. */
bool ws_site_has_token(const ws_site *site, const char *token);

/* For handlers. The caller releases *object with json_decref. */
ws_status ws_http_read_json(const ws_http_request *request, json_t **object, ws_error *err);
/* Takes over `value`. NULL stands for memory that has run out, so json_pack's result can go straight in. */
ws_status ws_http_send_json(ws_http_response *response, json_t *value, ws_error *err);
ws_status ws_http_send_jpeg(ws_http_response *response, const ws_frame *frame, int quality, ws_error *err);

/* Another number for each run of the program, by which a page can tell that what it holds is from an earlier
 * one. */
json_int_t ws_http_run_number(void);

typedef struct ws_page {
    const char *text, *type;
} ws_page;

/* `path` is "/" for FOLDER/index.html, "/FOLDER/NAME" or "/shared/NAME". */
bool ws_page_find(const char *folder, const char *path, ws_page *page);

#endif
