#include "support/site.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/check.h"

ws_http_response site_ask(const ws_site *site, const char *path, ws_http_field query, const char *body)
{
    const ws_http_request request = {.method = body ? "POST" : "GET",
                                     .path = path,
                                     .query = {&query, query.value != NULL},
                                     .headers = {&(ws_http_field){"Host", "localhost"}, 1},
                                     .body = body,
                                     .body_size = body ? strlen(body) : 0};
    ws_http_response response = {0};
    ws_site_answer(site, &request, &response);
    return response;
}

int site_take_json(ws_http_response response, json_t **answer)
{
    json_decref(*answer);
    *answer = json_loadb(response.body, response.size, 0, NULL);
    free(response.body);
    return response.code;
}

int http_port(const char *text)
{
    const char *url = strstr(text, LOOPBACK_URL);
    assert_non_null(url);
    return (int)strtol(url + strlen(LOOPBACK_URL), NULL, 10);
}

int http_send(int port, const char *line, const char *headers, const char *body)
{
    const struct sockaddr_in at = {
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int link = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(link, (const struct sockaddr *)&at, sizeof at), 0);
    dprintf(link, "%s HTTP/1.0\r\n%s\r\nContent-Length: %zu\r\n\r\n%s", line, headers, strlen(body), body);
    return link;
}

const char *http_receive(int link)
{
    static char answer[4096];
    const ssize_t size = recv(link, answer, sizeof answer - 1, MSG_WAITALL);
    close(link);
    assert_true(size > 0);
    answer[size] = 0;
    return answer;
}
