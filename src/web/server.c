#include "web/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <microhttpd.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/num.h"
#include "base/text.h"

enum {
    MAX_FIELDS = 64,
    MAX_CONNECTIONS = 64,
    IDLE_TIMEOUT_S = 60,
    RANDOM_TOKEN = 16,
    TOKEN_FILE_BYTES = 4096
};

struct ws_server {
    ws_site site;
    struct MHD_Daemon *daemon;
    int port;
    char token[WS_MAX_TOKEN + 1];
    char url[HOST_NAME_MAX + WS_MAX_TOKEN + 32];
};

typedef struct field_list {
    ws_http_field items[MAX_FIELDS];
    int count;
} field_list;

/* One request, from its head to its answer. */
typedef struct exchange {
    ws_http_request request;
    field_list query, headers, cookies;
    ws_buffer body;
    size_t body_limit;
} exchange;

static enum MHD_Result add_field(void *context, enum MHD_ValueKind kind, const char *name, const char *value)
{
    (void)kind;
    field_list *list = context;
    list->items[list->count++] = (ws_http_field){name, value ? value : ""};
    return list->count < MAX_FIELDS ? MHD_YES : MHD_NO;
}

static ws_http_fields gather(struct MHD_Connection *connection, enum MHD_ValueKind kind, field_list *list)
{
    MHD_get_connection_values(connection, kind, add_field, list);
    return (ws_http_fields){list->items, list->count};
}

static enum MHD_Result reply(const ws_server *server, struct MHD_Connection *connection,
                             const ws_http_request *request, const ws_http_response *response)
{
    struct MHD_Response *sent =
        MHD_create_response_from_buffer(response->size, response->body, MHD_RESPMEM_MUST_FREE);
    if (!sent) {
        free(response->body);
        return MHD_NO;
    }
    const ws_http_field headers[] = {
        {"Content-Type", response->type ? response->type : "text/plain"},
        {"Cache-Control", response->cacheable ? "private, max-age=86400" : "no-store"},
        {"Content-Security-Policy", "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Referrer-Policy", "same-origin"},
        {"X-Content-Type-Options", "nosniff"}};
    bool whole = true;
    for (int i = 0; i < WS_COUNT(headers); i++)
        whole &= MHD_add_response_header(sent, headers[i].name, headers[i].value) == MHD_YES;
    if (ws_site_has_token(&server->site, ws_http_find(request->query, "token"))) {
        /* All ports share a browser's cookies, and the labelling page's must not replace the cab's. */
        char cookie[WS_MAX_TOKEN + 64];
        snprintf(cookie, sizeof cookie, "weedsight-%d=%s; Path=/; HttpOnly; SameSite=Strict", server->port,
                 server->token);
        whole &= MHD_add_response_header(sent, "Set-Cookie", cookie) == MHD_YES;
    }
    const enum MHD_Result result =
        whole ? MHD_queue_response(connection, (unsigned)response->code, sent) : MHD_NO;
    MHD_destroy_response(sent);
    return result;
}

/* Past the limit it only counts, so that the sender gets to hear the refusal. */
static bool add_to_body(exchange *under_way, const char *data, size_t size)
{
    ws_http_request *request = &under_way->request;
    const size_t needed = request->body_size + size;
    if (needed > under_way->body_limit) {
        request->body_size = under_way->body_limit + 1;
        return true;
    }
    if (!ws_buffer_add(&under_way->body, data, size))
        return false;
    request->body = under_way->body.bytes;
    request->body_size = needed;
    return true;
}

/* Called with the head, with each piece of the body, and once more at the end. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *data, size_t *size,
                                  void **state)
{
    (void)version;
    const ws_server *server = context;
    exchange *under_way = *state;
    ws_http_response response = {0};
    if (!under_way) {
        *state = under_way = calloc(1, sizeof *under_way);
        if (!under_way)
            return MHD_NO;
        /* libmicrohttpd leaves the body out of the answer to HEAD. */
        under_way->request =
            (ws_http_request){.method = strcmp(method, "HEAD") == 0 ? "GET" : method,
                              .path = path,
                              .query = gather(connection, MHD_GET_ARGUMENT_KIND, &under_way->query),
                              .headers = gather(connection, MHD_HEADER_KIND, &under_way->headers),
                              .cookies = gather(connection, MHD_COOKIE_KIND, &under_way->cookies)};
        /* Headers that are not seen could not be checked. */
        if (under_way->headers.count == MAX_FIELDS)
            return MHD_NO;
        if (ws_site_admit(&server->site, &under_way->request, &under_way->body_limit, &response))
            return MHD_YES;
    } else if (*size > 0) {
        const bool added = add_to_body(under_way, data, *size);
        *size = 0;
        return added ? MHD_YES : MHD_NO;
    } else {
        ws_site_answer(&server->site, &under_way->request, &response);
    }
    return reply(server, connection, &under_way->request, &response);
}

static void on_end(void *context, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode reason)
{
    (void)context, (void)connection, (void)reason;
    exchange *under_way = *state;
    if (under_way)
        free(under_way->body.bytes);
    free(under_way);
}

/* The first 32 are hard to misread, and make the random tokens. */
static const char letters[] = "abcdefghijkmnpqrstuvwxyz23456789lo01ABCDEFGHIJKLMNOPQRSTUVWXYZ-_";

ws_status ws_server_check(const ws_server_options *options, const char *token, ws_error *err)
{
    if (options->address && inet_pton(AF_INET, options->address, &(struct in_addr){0}) != 1)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "'%s' is not an address such as 127.0.0.1, or 0.0.0.0 for every network",
                       options->address);
    const size_t length = token ? strspn(token, letters) : 0;
    if (token && (token[length] || length < WS_MIN_TOKEN || length > WS_MAX_TOKEN))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the token must be %d to %d letters, digits, '-' or '_'",
                       WS_MIN_TOKEN, WS_MAX_TOKEN);
    return WS_OK;
}

static ws_status make_token(char token[WS_MAX_TOKEN + 1], ws_error *err)
{
    unsigned char bytes[RANDOM_TOKEN];
    if (getentropy(bytes, sizeof bytes) != 0)
        return WS_FAIL(err, WS_ERR_IO, "cannot make a token: %s", strerror(errno));
    for (int i = 0; i < RANDOM_TOKEN; i++)
        token[i] = letters[bytes[i] % 32];
    token[RANDOM_TOKEN] = 0;
    return WS_OK;
}

ws_status ws_token_file_read(const char *path, char token[WS_MAX_TOKEN + 1], ws_error *err)
{
    if (access(path, F_OK) != 0 && errno == ENOENT) {
        WS_TRY(make_token(token, err));
        ws_file file;
        WS_TRY(ws_file_begin(&file, path, err));
        fchmod(fileno(file.stream), 0600);
        fprintf(file.stream, "%s\n", token);
        return ws_file_commit(&file, WS_FILE_DURABLE, err);
    }
    WS_SCOPED_MEMORY char *text = NULL;
    WS_TRY(ws_file_read_text(path, TOKEN_FILE_BYTES, &text, err));
    ws_text_plain_spaces(text);
    char *rest = text;
    const char *line = ws_next_line(&rest, &(int){0});
    WS_TRY(WS_WITHIN(ws_server_check(&(ws_server_options){0}, line ? line : "", err), err, "%s", path));
    snprintf(token, WS_MAX_TOKEN + 1, "%s", line ? line : "");
    return WS_OK;
}

static ws_status choose_token(ws_server *server, bool needed, ws_error *err)
{
    const char *given = server->site.token;
    if (given)
        snprintf(server->token, sizeof server->token, "%s", given);
    else if (needed)
        WS_TRY(make_token(server->token, err));
    server->site.token = *server->token ? server->token : NULL;
    return WS_OK;
}

/* Not left to libmicrohttpd, which does not tell why it fails. */
static ws_status listen_on(struct sockaddr_in *at, const char *address, int *listener, ws_error *err)
{
    const int yes = 1;
    socklen_t size = sizeof *at;
    *listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*listener >= 0 && setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
        bind(*listener, (struct sockaddr *)at, size) == 0 && listen(*listener, MAX_CONNECTIONS) == 0 &&
        getsockname(*listener, (struct sockaddr *)at, &size) == 0)
        return WS_OK;
    ws_error_set(err, WS_ERR_IO, "cannot listen on %s, port %d: %s; choose another %s", address,
                 ntohs(at->sin_port), strerror(errno), errno == EADDRNOTAVAIL ? "address" : "port");
    if (*listener >= 0)
        close(*listener);
    return WS_ERR_IO;
}

static ws_status start(ws_server *server, const ws_server_options *options, ws_error *err)
{
    const char *address = options->address ? options->address : "127.0.0.1";
    struct sockaddr_in at = {.sin_family = AF_INET, .sin_port = htons((uint16_t)options->port)};
    WS_TRY(ws_server_check(options, server->site.token, err));
    inet_pton(AF_INET, address, &at.sin_addr);
    WS_TRY(choose_token(server, at.sin_addr.s_addr != htonl(INADDR_LOOPBACK), err));
    int listener = -1;
    WS_TRY(listen_on(&at, address, &listener, err));
    server->port = ntohs(at.sin_port);
    char own_name[HOST_NAME_MAX + 1];
    if (at.sin_addr.s_addr == htonl(INADDR_ANY) && gethostname(own_name, sizeof own_name) == 0)
        address = own_name;
    snprintf(server->url, sizeof server->url, "http://%s:%d/%s%s", address, server->port,
             *server->token ? "?token=" : "", server->token);
    /* A thread for each connection, so that a slow handler holds up no other. */
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request,
        server, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_NOTIFY_COMPLETED, on_end, NULL,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_TIMEOUT_S, MHD_OPTION_END);
    return server->daemon ? WS_OK : WS_FAIL(err, WS_ERR_IO, "cannot start the web server");
}

ws_status ws_server_start(const ws_site *site, const ws_server_options *options, ws_server **server,
                          ws_error *err)
{
    *server = NULL;
    *server = WS_TRY_ALLOC(calloc(1, sizeof **server), err);
    (*server)->site = *site;
    const ws_status status = start(*server, options, err);
    if (status != WS_OK) {
        free(*server);
        *server = NULL;
    }
    return status;
}

void ws_server_stop(ws_server *server)
{
    if (server)
        MHD_stop_daemon(server->daemon);
    free(server);
}

const char *ws_server_url(const ws_server *server)
{
    return server->url;
}

int ws_server_port(const ws_server *server)
{
    return server->port;
}

const char *ws_server_token(const ws_server *server)
{
    return server->token;
}
