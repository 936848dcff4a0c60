/* Asking a site, directly or over loopback. */
#ifndef WS_TESTS_SITE_H
#define WS_TESTS_SITE_H

#include "web/http.h"

/* A POST if there is a body. A `query` without a value is left out. The caller frees the response's body. */
ws_http_response site_ask(const ws_site *site, const char *path, ws_http_field query, const char *body);
/* Frees the body, and replaces `answer` with its JSON, or with NULL. Returns the code. */
int site_take_json(ws_http_response response, json_t **answer);

#define LOOPBACK_URL "http://127.0.0.1:"

/* Of the first LOOPBACK_URL in `text`. */
int http_port(const char *text);
/* Returns the connection. `line` is a method and a path. */
int http_send(int port, const char *line, const char *headers, const char *body);
/* Closes the connection, and returns the start of the answer, which holds until the next. */
const char *http_receive(int link);

#endif
