#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "base/path.h"
#include "support/program.h"
#include "support/site.h"
#include "web/server.h"

static ws_status echo(void *calls, const ws_http_request *request, ws_http_response *response, ws_error *err)
{
    ++*(int *)calls;
    json_t *object = NULL;
    WS_TRY(ws_http_read_json(request, &object, err));
    return ws_http_send_json(response, object, err);
}

static ws_status complain(void *calls, const ws_http_request *request, ws_http_response *response,
                          ws_error *err)
{
    (void)response;
    ++*(int *)calls;
    return WS_FAIL(err, WS_ERR_FORMAT, "%s: damaged", ws_http_find(request->query, "name"));
}

static int calls;
static const ws_http_route routes[] = {{"POST", "/echo", echo, 16}, {"GET", "/complain", complain, 0}};
static const ws_site open_site = {"none", routes, WS_COUNT(routes), &calls, NULL};

static int code_of(const ws_site *site, const char *method, const char *path, const char *host,
                   const char *header, const char *value)
{
    const ws_http_field headers[] = {{header, value}, {"host", host}};
    const bool post = strcmp(method, "POST") == 0;
    const ws_http_request request = {
        .method = method, .path = path, .headers = {headers, 2}, .body = "{}", .body_size = post ? 2 : 0};
    ws_http_response response = {0};
    ws_site_answer(site, &request, &response);
    free(response.body);
    return response.code;
}

static void other_sites_never_reach_a_handler(void **state)
{
    (void)state;
    static const char *const refused[][3] = {{"other.example:80", "Origin", "http://other.example:80"},
                                             {"localhost.other.example", "Accept", "*/*"},
                                             {"127.0.0.1:80@other.example", "Accept", "*/*"},
                                             {NULL, "Accept", "*/*"},
                                             {"localhost:80", "Origin", "http://localhost:81"},
                                             {"localhost:80", "Origin", "null"},
                                             {"localhost:80", "Sec-Fetch-Site", "cross-site"},
                                             {"localhost:80", "Sec-Fetch-Site", "same-site"}};
    calls = 0;
    for (int i = 0; i < WS_COUNT(refused); i++)
        assert_int_equal(code_of(&open_site, "POST", "/echo", refused[i][0], refused[i][1], refused[i][2]),
                         403);
    assert_int_equal(calls, 0);
    assert_int_equal(code_of(&open_site, "POST", "/echo", "localhost:80", "Origin", "http://localhost:80"),
                     200);
    assert_int_equal(code_of(&open_site, "POST", "/echo", "127.0.0.1", "Sec-Fetch-Site", "same-origin"), 200);
    assert_int_equal(calls, 2);
}

static void only_embedded_pages_are_served(void **state)
{
    (void)state;
    assert_int_equal(code_of(&open_site, "GET", "/shared/http.js", "localhost", "Accept", "*/*"), 200);
    static const char *const absent[] = {"/shared/../shared/http.js", "/shared/", "", "/echo",
                                         "/label/main.js"};
    for (int i = 0; i < WS_COUNT(absent); i++)
        assert_int_equal(code_of(&open_site, "GET", absent[i], "localhost", "Accept", "*/*"), 404);
}

static int port_of(const ws_server *server)
{
    return http_port(ws_server_url(server));
}

static const char *ask(const ws_server *server, const char *line, const char *headers, const char *body)
{
    return http_receive(http_send(port_of(server), line, headers, body));
}

static void a_server_takes_bodies_up_to_the_limit(void **state)
{
    (void)state;
    ws_server *server = NULL, *second = NULL;
    assert_ok(ws_server_start(&open_site, &(ws_server_options){0}, &server, &test_error));
    assert_contains(ask(server, "POST /echo", "Host: localhost", "{\"a\":\"12345678\"}"),
                    "{\"a\":\"12345678\"}");
    assert_contains(ask(server, "POST /echo", "Host: localhost", "{\"a\":\"123456789\"}"), " 413 ");
    assert_contains(ask(server, "POST /echo", "Host: localhost", "[1]"), " 400 ");
    const char *answer = ask(server, "GET /complain?name=a%22%FF", "Host: localhost", "");
    assert_contains(answer, " 422 ");
    assert_contains(answer, "frame-ancestors 'none'");
    assert_contains(answer, "{\"error\":\"a\\\"\\\\x");
    answer = ask(server, "HEAD /shared/http.js", "Host: localhost", "");
    assert_contains(answer, " 200 ");
    assert_string_equal(strstr(answer, "\r\n\r\n"), "\r\n\r\n");
    const ws_server_options taken = {.port = port_of(server)};
    assert_fails(ws_server_start(&open_site, &taken, &second, &test_error), "choose another port");
    ws_server_stop(server);
}

static void a_token_is_asked_of_every_request(void **state)
{
    (void)state;
    ws_site site = open_site;
    ws_server *server = NULL;
    site.token = "a;b=c d e";
    assert_fails(ws_server_start(&site, &(ws_server_options){0}, &server, &test_error), "letters, digits");
    site.token = "open-sesame";
    assert_ok(ws_server_start(&site, &(ws_server_options){0}, &server, &test_error));
    assert_contains(ws_server_url(server), "/?token=open-sesame");
    assert_contains(ask(server, "GET /shared/http.js", "Host: localhost", ""), " 403 ");
    assert_contains(ask(server, "GET /shared/http.js?token=open-sesamf", "Host: pi", ""), " 403 ");
    /* A browser keeps one set of cookies for all of a computer's ports. */
    assert_contains(ask(server, "GET /shared/http.js?token=open-sesame", "Host: pi", ""),
                    ws_path_of("Set-Cookie: weedsight-%d=open-sesame;", port_of(server)).text);
    assert_contains(
        ask(server, "POST /echo", "Host: pi\r\nCookie: weedsight-1=another; weedsight-2=open-sesame", "{}"),
        " 200 ");
    assert_contains(ask(server, "POST /echo", "Host: pi\r\nAuthorization: Bearer open-sesame", "{}"),
                    " 200 ");
    assert_contains(
        ask(server, "POST /echo", "Host: pi\r\nCookie: weedsight-2=open-sesame\r\nOrigin: http://pi:81", ""),
        " 403 ");
    ws_server_stop(server);
}

static void any_other_address_gets_a_token(void **state)
{
    (void)state;
    ws_server *server = NULL;
    assert_ok(
        ws_server_start(&open_site, &(ws_server_options){.address = "127.0.0.2"}, &server, &test_error));
    assert_contains(ws_server_url(server), "?token=");
    ws_server_stop(server);
    assert_fails(ws_server_start(&open_site, &(ws_server_options){.address = "pi"}, &server, &test_error),
                 "not an address");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(other_sites_never_reach_a_handler),
                                       cmocka_unit_test(only_embedded_pages_are_served),
                                       cmocka_unit_test(a_server_takes_bodies_up_to_the_limit),
                                       cmocka_unit_test(a_token_is_asked_of_every_request),
                                       cmocka_unit_test(any_other_address_gets_a_token)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
