#include "web/setup_site.h"

#include <math.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/num.h"

#define ACT_WITHIN_S 3.0

enum { FORM_BYTES = 4096, PICTURE_QUALITY = 80 };

static ws_status get_state(void *context, const ws_http_request *request, ws_http_response *response,
                           ws_error *err)
{
    (void)request;
    ws_setup_page *page = context;
    page->visited_us = ws_clock_us();
    const ws_setup_status now = ws_setup_describe(page->setup);
    return ws_http_send_json(response,
                             json_pack("{sf sI si sb so}", "time_s", ws_clock_s(), "stops",
                                       (json_int_t)now.stops, "armed_tools", now.armed_tools, "done",
                                       now.done, "problem", ws_json_text(page->problem)),
                             err);
}

/* A POST, as it stops the tools and opens every camera. */
static ws_status post_choices(void *context, const ws_http_request *request, ws_http_response *response,
                              ws_error *err)
{
    (void)request;
    json_t *choices = NULL;
    WS_TRY(ws_setup_choices(((ws_setup_page *)context)->setup, &choices, err));
    return ws_http_send_json(response, choices, err);
}

static ws_status get_view(void *context, const ws_http_request *request, ws_http_response *response,
                          ws_error *err)
{
    const char *camera = ws_http_find(request->query, "camera");
    WS_SCOPED(ws_image_free) ws_image picture = {0};
    WS_TRY(ws_setup_look(((ws_setup_page *)context)->setup, camera ? camera : "", &picture, err));
    return ws_http_send_jpeg(response, &picture.frame, PICTURE_QUALITY, err);
}

/* A command that a poor network has held up must not fire a tool later, when somebody may be bent over it. */
static ws_status read_timely(const ws_http_request *request, ws_http_response *response, json_t **body,
                             ws_error *err)
{
    WS_TRY(ws_http_read_json(request, body, err));
    response->code = WS_HTTP_CONFLICT;
    if (fabs(ws_clock_s() - json_number_value(json_object_get(*body, "time_s"))) > ACT_WITHIN_S)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the command took too long to arrive; try again");
    return WS_OK;
}

static ws_status post_arm(void *context, const ws_http_request *request, ws_http_response *response,
                          ws_error *err)
{
    json_auto_t *form = NULL;
    WS_TRY(read_timely(request, response, &form, err));
    const uint32_t seen = (uint32_t)json_integer_value(json_object_get(form, "stops"));
    WS_TRY(ws_setup_arm(((ws_setup_page *)context)->setup, form, seen, err));
    response->code = WS_HTTP_OK;
    return get_state(context, request, response, err);
}

static ws_status post_fire(void *context, const ws_http_request *request, ws_http_response *response,
                           ws_error *err)
{
    json_auto_t *body = NULL;
    WS_TRY(read_timely(request, response, &body, err));
    const double tool = ws_limit(json_number_value(json_object_get(body, "tool")), 0, INT16_MAX);
    WS_TRY(ws_setup_fire(((ws_setup_page *)context)->setup, (int)tool - 1, err));
    response->code = WS_HTTP_OK;
    return get_state(context, request, response, err);
}

static ws_status post_stop(void *context, const ws_http_request *request, ws_http_response *response,
                           ws_error *err)
{
    ws_setup_stop(((ws_setup_page *)context)->setup);
    return get_state(context, request, response, err);
}

static ws_status post_save(void *context, const ws_http_request *request, ws_http_response *response,
                           ws_error *err)
{
    json_auto_t *form = NULL;
    WS_TRY(ws_http_read_json(request, &form, err));
    WS_TRY(ws_setup_save(((ws_setup_page *)context)->setup, form, err));
    return get_state(context, request, response, err);
}

static ws_status post_leave(void *context, const ws_http_request *request, ws_http_response *response,
                            ws_error *err)
{
    WS_TRY(ws_setup_leave(((ws_setup_page *)context)->setup, err));
    return get_state(context, request, response, err);
}

ws_site ws_setup_site(ws_setup_page *page)
{
    static const ws_http_route routes[] = {{"GET", "/api/setup/state", get_state, 0},
                                           {"GET", "/api/setup/view", get_view, 0},
                                           {"POST", "/api/setup/choices", post_choices, FORM_BYTES},
                                           {"POST", "/api/setup/arm", post_arm, FORM_BYTES},
                                           {"POST", "/api/setup/fire", post_fire, FORM_BYTES},
                                           {"POST", "/api/setup/stop", post_stop, FORM_BYTES},
                                           {"POST", "/api/setup/save", post_save, FORM_BYTES},
                                           {"POST", "/api/setup/leave", post_leave, FORM_BYTES}};
    return (ws_site){.pages = "setup", .routes = routes, .route_count = WS_COUNT(routes), .context = page};
}
