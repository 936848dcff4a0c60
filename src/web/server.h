/* Serves a site over HTTP, on threads of its own. */
#ifndef WS_WEB_SERVER_H
#define WS_WEB_SERVER_H

#include "web/http.h"

enum { WS_MIN_TOKEN = 8, WS_MAX_TOKEN = 64 };

typedef struct ws_server ws_server;

/* Zeros are the defaults. */
typedef struct ws_server_options {
    const char *address; /* IPv4; NULL for 127.0.0.1, and "0.0.0.0" for every network */
    int port;            /* 0 for any that is free */
} ws_server_options;

/* What ws_server_start checks first, for those that must know sooner. `token` may be NULL. */
ws_status ws_server_check(const ws_server_options *options, const char *token, ws_error *err);

/* Reads the token in a file's first line. A file that is missing is made, with a random one that only this
 * user can read. */
ws_status ws_token_file_read(const char *path, char token[WS_MAX_TOKEN + 1], ws_error *err);

/* Copies `site`, whose context must outlive the server. On any address but 127.0.0.1, a site without a token
 * gets a random one. A token has only letters, digits, '-' and '_'. */
ws_status ws_server_start(const ws_site *site, const ws_server_options *options, ws_server **server,
                          ws_error *err);
/* Waits for the handlers that are running. Harmless on NULL. */
void ws_server_stop(ws_server *server);

/* What to open in a browser, with the token if there is one. Belongs to the server. */
const char *ws_server_url(const ws_server *server);
/* For a later server that the same browser is to reach. The token is "" if there is none. */
int ws_server_port(const ws_server *server);
const char *ws_server_token(const ws_server *server);

#endif
