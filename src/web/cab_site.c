#include "web/cab_site.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/num.h"
#include "image/mask.h"
#include "machine/config/arming_checks.h"

#define ARM_WITHIN_S 3.0

enum { COMMAND_BYTES = 256, PICTURE_QUALITY = 70 };

static json_t *problem_json(const char *text)
{
    return *text ? ws_json_text(text) : json_null();
}

static json_t *holds_json(unsigned holds)
{
    json_t *list = json_array();
    for (ws_hold hold = WS_HOLD_DISARMED + 1; hold < WS_HOLD_COUNT; hold++)
        if (holds >> hold & 1)
            json_array_append_new(list, json_pack("{ss ss ss}", "name", ws_hold_name(hold), "text",
                                                  ws_hold_text(hold), "remedy", ws_hold_remedy(hold)));
    return list;
}

static json_t *cameras_json(const ws_machine *machine, const ws_rig_status *now)
{
    json_t *list = json_array();
    for (int i = 0; i < machine->camera_count; i++)
        json_array_append_new(list, json_pack("{sf sf sf so}", "focus", now->control.cameras[i].focus,
                                              "extra_latency_ms", now->control.cameras[i].extra_latency_ms,
                                              "extra_height", now->control.cameras[i].extra_height, "problem",
                                              problem_json(now->camera_problems[i])));
    return list;
}

static json_t *tools_json(const ws_machine *machine, const ws_safety_status *safety)
{
    json_t *list = json_array();
    for (int i = 0; i < machine->tool_count; i++)
        json_array_append_new(list, json_pack("{sf sb sI}", "x_mm", machine->tools[i].x_mm, "on",
                                              safety->tools_on[i], "starts", (json_int_t)safety->starts[i]));
    return list;
}

static json_t *pass_json(const ws_pass_summary *pass)
{
    return json_pack("{sf sf sI sI sf}", "distance_m", pass->distance_m, "missed_m2", pass->missed_m2,
                     "weeds", (json_int_t)pass->weeds, "weeds_treated", (json_int_t)pass->weeds_treated,
                     "litres", pass->litres);
}

static ws_status get_status(void *context, const ws_http_request *request, ws_http_response *response,
                            ws_error *err)
{
    (void)request;
    const ws_cab *cab = context;
    ws_rig_status now;
    ws_rig_describe(cab->rig, &now);
    const ws_safety_status *safety = &now.safety;
    /* All of it or none: the page would go on showing an old reading in place of one that is left out. */
    json_t *status =
        json_pack("{sf sI ss sb ss so so so so so so so sf sf sf so so so}", "time_s", ws_clock_s(),
                  "changes", (json_int_t)safety->changes, "state", ws_arm_state_name(safety->state),
                  "dry_run", !safety->real_outputs, "mode", ws_mode_name(cab->machine->mode), "crop",
                  ws_json_text(cab->machine->crop), "fault", problem_json(safety->fault), "not_ready",
                  problem_json(safety->not_ready), "latch_problem", problem_json(safety->latch_problem),
                  "log_problem", problem_json(now.log_problem), "holds", holds_json(now.control.holds),
                  "warnings", ws_warnings_json(now.control.warnings), "speed_mm_s", now.control.speed_mm_s,
                  "wheel_slip", now.control.wheel_slip, "sensitivity", now.control.sensitivity, "cameras",
                  cameras_json(cab->machine, &now), "tools", tools_json(cab->machine, safety), "pass",
                  pass_json(&now.control.summary));
    WS_JSON_ADD(status, "{sb}", "has_setup", cab->setup_wanted != NULL);
    json_object_set_new(status, "teaching", ws_cab_teaching_json(cab->teaching, &now));
    return ws_http_send_json(response, status, err);
}

static ws_status get_checks(void *context, const ws_http_request *request, ws_http_response *response,
                            ws_error *err)
{
    (void)request;
    const ws_cab *cab = context;
    const ws_machine_file *file = ws_rig_file(cab->rig);
    json_t *checks = ws_arming_checks_json(file);
    json_object_set_new(checks, "warnings", ws_warnings_json(file->unsettled));
    return ws_http_send_json(response, checks, err);
}

/* The classes come coarse. The picture keeps up to twice their detail, which focusing needs. */
static ws_status draw_overlay(const ws_rig_view *view, ws_image *classes, ws_image *overlay, ws_error *err)
{
    const ws_frame *coarse = &view->classes.frame;
    const int zoom = view->frame.frame.width >= 2 * coarse->width ? 2 : 1;
    const int width = zoom * coarse->width, height = zoom * coarse->height;
    WS_TRY(ws_image_reserve(classes, WS_PIXEL_GREY, width, height, err));
    for (int y = 0; y < height; y++) {
        const uint8_t *from = ws_image_row(&view->classes, y / zoom);
        uint8_t *to = ws_image_row(classes, y);
        for (int x = 0; x < width; x++)
            to[x] = from[x >> (zoom - 1)];
    }
    return ws_mask_overlay(&view->frame.frame, classes->pixels, width, height, overlay, err);
}

static ws_status get_view(void *context, const ws_http_request *request, ws_http_response *response,
                          ws_error *err)
{
    const ws_cab *cab = context;
    const char *number = ws_http_find(request->query, "camera");
    char *end = NULL;
    const long camera = strtol(number ? number : "1", &end, 10);
    ws_rig_view view = {0};
    WS_SCOPED(ws_image_free) ws_image classes = {0}, overlay = {0};
    ws_status status = ws_rig_look(
        cab->rig, *end || camera < 1 || camera > WS_MAX_CAMERAS ? -1 : (int)camera - 1, &view, err);
    if (status == WS_OK)
        status = draw_overlay(&view, &classes, &overlay, err);
    if (status == WS_OK)
        status = ws_http_send_jpeg(response, &overlay.frame, PICTURE_QUALITY, err);
    ws_image_free(&view.frame);
    ws_image_free(&view.classes);
    return status;
}

static ws_status read_number(const ws_http_request *request, const char *key, double *number, ws_error *err)
{
    json_auto_t *body = NULL;
    WS_TRY(ws_http_read_json(request, &body, err));
    const bool found = json_unpack(body, "{sF}", key, number) == 0;
    return found ? WS_OK : WS_FAIL(err, WS_ERR_ARGUMENT, "the request lacks the number \"%s\"", key);
}

/* The request names the status that the person saw. One that a poor network has held up must not arm the
 * machine later on, undo a stop that overtook it, or clear a fault that nobody has read. */
static ws_status post_arm(void *context, const ws_http_request *request, ws_http_response *response,
                          ws_error *err)
{
    const ws_cab *cab = context;
    double seen_s = 0, changes = 0;
    WS_TRY(read_number(request, "time_s", &seen_s, err));
    WS_TRY(read_number(request, "changes", &changes, err));
    response->code = WS_HTTP_CONFLICT;
    if (fabs(ws_clock_s() - seen_s) > ARM_WITHIN_S)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the command took too long to arrive; arm again");
    WS_TRY(
        ws_safety_arm(ws_rig_safety(cab->rig), &(uint32_t){(uint32_t)ws_limit(changes, 0, UINT32_MAX)}, err));
    response->code = WS_HTTP_OK;
    return get_status(context, request, response, err);
}

static ws_status post_stop(void *context, const ws_http_request *request, ws_http_response *response,
                           ws_error *err)
{
    const ws_cab *cab = context;
    ws_safety_stop(ws_rig_safety(cab->rig));
    return get_status(context, request, response, err);
}

static ws_status post_sensitivity(void *context, const ws_http_request *request, ws_http_response *response,
                                  ws_error *err)
{
    const ws_cab *cab = context;
    double sensitivity = 0;
    WS_TRY(read_number(request, "sensitivity", &sensitivity, err));
    WS_TRY(ws_rig_set_sensitivity(cab->rig, sensitivity, err));
    return get_status(context, request, response, err);
}

static ws_status post_setup(void *context, const ws_http_request *request, ws_http_response *response,
                            ws_error *err)
{
    const ws_cab *cab = context;
    ws_safety_status now;
    ws_safety_describe(ws_rig_safety(cab->rig), &now);
    if (!cab->setup_wanted || now.state == WS_ARMED)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       cab->setup_wanted ? "stop the machine first" : "start the machine with --setup");
    *cab->setup_wanted = true;
    ws_safety_quit(ws_rig_safety(cab->rig));
    return get_status(context, request, response, err);
}

static ws_status post_teach(void *context, const ws_http_request *request, ws_http_response *response,
                            ws_error *err)
{
    const ws_cab *cab = context;
    WS_TRY(ws_cab_teaching_ask(cab->teaching, cab->rig, request, err));
    return get_status(context, request, response, err);
}

ws_site ws_cab_site(ws_cab *cab)
{
    static const ws_http_route routes[] = {{"GET", "/api/status", get_status, 0},
                                           {"GET", "/api/checks", get_checks, 0},
                                           {"GET", "/api/view", get_view, 0},
                                           {"POST", "/api/setup", post_setup, COMMAND_BYTES},
                                           {"POST", "/api/arm", post_arm, COMMAND_BYTES},
                                           {"POST", "/api/teach", post_teach, COMMAND_BYTES},
                                           {"POST", "/api/stop", post_stop, COMMAND_BYTES},
                                           {"POST", "/api/sensitivity", post_sensitivity, COMMAND_BYTES}};
    return (ws_site){.pages = "cab", .routes = routes, .route_count = WS_COUNT(routes), .context = cab};
}
