#include "web/teach_site.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/num.h"
#include "image/mask.h"

enum { COMMAND_BYTES = 256, PICTURE_QUALITY = 90, OVERLAY_QUALITY = 75 };

static const char *const stage_names[] = {
    [WS_LESSON_STUDYING] = "studying",   [WS_LESSON_ASKING] = "asking",   [WS_LESSON_TRAINING] = "training",
    [WS_LESSON_LAST_LOOK] = "last_look", [WS_LESSON_WRITING] = "writing", [WS_LESSON_DONE] = "done",
    [WS_LESSON_FAILED] = "failed"};

static const char *const answer_names[] = {[WS_ANSWER_NONE] = "",
                                           [WS_ANSWER_CROP] = "crop",
                                           [WS_ANSWER_WEED] = "weed",
                                           [WS_ANSWER_NOT_A_PLANT] = "soil",
                                           [WS_ANSWER_SKIP] = "skip"};

/* One request, while it has the runner to itself. */
typedef struct lesson_visit {
    ws_teach_page *page;
    ws_lesson *lesson; /* NULL during a long stage */
    const ws_lesson_progress *now;
} lesson_visit;

static lesson_visit enter(ws_teach_page *page)
{
    lesson_visit visit = {.page = page};
    page->visited = true;
    visit.lesson = ws_lesson_runner_enter(page->runner, &visit.now);
    return visit;
}

static void leave(const lesson_visit *visit)
{
    ws_lesson_runner_leave(visit->page->runner);
}

static ws_status conflict(ws_http_response *response, const char *message, ws_error *err)
{
    response->code = WS_HTTP_CONFLICT;
    return WS_FAIL(err, WS_ERR_ARGUMENT, "%s", message);
}

static ws_status need_lesson(const lesson_visit *visit, ws_http_response *response, ws_error *err)
{
    return visit->lesson ? WS_OK : conflict(response, "the lesson is not asking now", err);
}

/* Places are shares of the picture's width and height. */
static json_t *plant_json(ws_lesson *lesson, int number)
{
    ws_plant_question plant;
    ws_lesson_picture picture;
    if (!ws_lesson_plant(lesson, number, &plant) ||
        ws_lesson_view(lesson, plant.picture, &picture, NULL) != WS_OK)
        return json_null();
    const double width = picture.full_width, height = picture.full_height;
    return json_pack("{si si so s[ffff] s[ff] ss}", "plant", plant.plant, "picture", plant.picture, "name",
                     ws_json_text(picture.name), "box", plant.box.left / width, plant.box.top / height,
                     plant.box.right / width, plant.box.bottom / height, "point", plant.x / width,
                     plant.y / height, "answer", answer_names[plant.answer]);
}

static json_t *plants_json(const lesson_visit *visit, int wanted)
{
    json_t *plants = json_array();
    ws_plant_question next;
    if (visit->now->stage == WS_LESSON_LAST_LOOK)
        for (int i = 0; i < visit->now->last_look_count; i++)
            json_array_append_new(plants, plant_json(visit->lesson, visit->now->last_look[i]));
    else if (visit->lesson && (wanted >= 0 || ws_lesson_ask(visit->lesson, &next)))
        json_array_append_new(plants, plant_json(visit->lesson, wanted >= 0 ? wanted : next.plant));
    return plants;
}

static json_t *report_json(const lesson_visit *visit)
{
    const ws_teach_report *report = &visit->now->report;
    if (visit->now->stage != WS_LESSON_DONE)
        return json_null();
    return json_pack("{so si si si so}", "model", ws_json_text(visit->page->plan->output), "pictures",
                     report->pictures, "plants", report->plants, "plants_treated", report->plants_treated,
                     "harm", ws_json_text(report->harm));
}

/* Its plants are those of the last look, or else the one that is `wanted`, or else the next question. */
static ws_status send_lesson(const lesson_visit *visit, int wanted, ws_http_response *response, ws_error *err)
{
    const ws_teach_page *page = visit->page;
    const ws_lesson_progress *now = visit->now;
    const ws_lesson_state state = visit->lesson ? ws_lesson_describe(visit->lesson) : (ws_lesson_state){0};
    json_t *notes = json_array();
    for (int i = 0; i < now->note_count; i++)
        json_array_append_new(notes, ws_json_text(now->notes[i]));
    return ws_http_send_json(response,
                             json_pack("{sI si ss so sb sf so so si si sb sb sb so so}", "run", page->run,
                                       "changes", page->changes, "stage", stage_names[now->stage], "crop",
                                       ws_json_text(page->plan->options.crop), "on_machine", page->on_machine,
                                       "fraction", now->fraction, "problem",
                                       ws_json_text(now->problem.message), "notes", notes, "crops",
                                       state.crop_answers, "weeds", state.weed_answers, "can_undo",
                                       state.can_undo, "can_train", state.can_train, "trained", state.trained,
                                       "plants", plants_json(visit, wanted), "report", report_json(visit)),
                             err);
}

static ws_status get_lesson(void *page, const ws_http_request *request, ws_http_response *response,
                            ws_error *err)
{
    (void)request;
    WS_SCOPED(leave) const lesson_visit visit = enter(page);
    return send_lesson(&visit, -1, response, err);
}

/* -1 if it is missing or no number. */
static int query_number(const ws_http_request *request, const char *name)
{
    const char *text = ws_http_find(request->query, name);
    char *end = NULL;
    const long number = text && *text ? strtol(text, &end, 10) : -1;
    return number < 0 || number > INT32_MAX || *end ? -1 : (int)number;
}

static ws_status view_picture(const lesson_visit *visit, int number, ws_lesson_picture *picture,
                              ws_http_response *response, ws_error *err)
{
    WS_TRY(need_lesson(visit, response, err));
    if (number < 0 || number >= ws_lesson_describe(visit->lesson).pictures)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the lesson has no such picture");
    return ws_lesson_view(visit->lesson, number, picture, err);
}

static ws_status get_picture(void *page, const ws_http_request *request, ws_http_response *response,
                             ws_error *err)
{
    WS_SCOPED(leave) const lesson_visit visit = enter(page);
    ws_lesson_picture picture;
    WS_TRY(view_picture(&visit, query_number(request, "picture"), &picture, response, err));
    response->cacheable = true;
    return ws_http_send_jpeg(response, &picture.frame, PICTURE_QUALITY, err);
}

static ws_status get_overlay(void *page, const ws_http_request *request, ws_http_response *response,
                             ws_error *err)
{
    WS_SCOPED(leave) const lesson_visit visit = enter(page);
    ws_lesson_picture picture;
    WS_SCOPED(ws_image_free) ws_image overlay = {0};
    WS_TRY(view_picture(&visit, query_number(request, "picture"), &picture, response, err));
    WS_TRY(ws_mask_overlay(&picture.frame, picture.classes, picture.frame.width, picture.frame.height,
                           &overlay, err));
    return ws_http_send_jpeg(response, &overlay.frame, OVERLAY_QUALITY, err);
}

/* The lesson, with the plant at `x` and `y` thousandths of a picture as its question. A finger is far wider
 * than a seedling, so the nearest will do. */
static ws_status get_nearest(void *page, const ws_http_request *request, ws_http_response *response,
                             ws_error *err)
{
    WS_SCOPED(leave) const lesson_visit visit = enter(page);
    ws_lesson_picture picture;
    const int number = query_number(request, "picture");
    WS_TRY(view_picture(&visit, number, &picture, response, err));
    const float x = (float)query_number(request, "x") / 1000 * (float)picture.full_width;
    const float y = (float)query_number(request, "y") / 1000 * (float)picture.full_height;
    int nearest = ws_lesson_plant_at(visit.lesson, number, x, y);
    float least_px = nearest >= 0 ? 0 : INFINITY;
    ws_plant_question plant;
    for (int i = 0; i < picture.plant_count; i++)
        if (ws_lesson_plant(visit.lesson, picture.first_plant + i, &plant) &&
            hypotf(plant.x - x, plant.y - y) < least_px) {
            least_px = hypotf(plant.x - x, plant.y - y);
            nearest = plant.plant;
        }
    return send_lesson(&visit, nearest, response, err);
}

/* A command names the run and the answers that the person saw. So one that a poor network repeats or holds up
 * undoes nothing twice, and a page from another lesson cannot answer for this one's plants. */
static ws_status read_command(const lesson_visit *visit, const ws_http_request *request, json_t **command,
                              ws_http_response *response, ws_error *err)
{
    json_int_t run = 0, changes = 0;
    WS_TRY(ws_http_read_json(request, command, err));
    if (json_unpack(*command, "{sI sI}", "run", &run, "changes", &changes) != 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "a command needs the numbers \"run\" and \"changes\"");
    if (run != visit->page->run || changes != visit->page->changes)
        return conflict(response, "the lesson has gone on meanwhile; look again", err);
    return WS_OK;
}

/* Which of the names the command has under `key`, or -1. */
static int find_name(const json_t *command, const char *key, const char *const *names, int count)
{
    const char *name = json_string_value(json_object_get(command, key));
    for (int i = 0; name && i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return i;
    return -1;
}

static ws_status post_answer(void *page, const ws_http_request *request, ws_http_response *response,
                             ws_error *err)
{
    WS_SCOPED(leave) const lesson_visit visit = enter(page);
    json_auto_t *command = NULL;
    WS_TRY(read_command(&visit, request, &command, response, err));
    WS_TRY(need_lesson(&visit, response, err));
    const int answer = find_name(command, "answer", answer_names, WS_COUNT(answer_names));
    json_int_t plant = -1;
    json_unpack(command, "{sI}", "plant", &plant);
    if (answer <= WS_ANSWER_NONE || plant < 0 || plant >= ws_lesson_describe(visit.lesson).plants)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "an answer needs a plant's number, and crop, weed, soil or skip");
    WS_TRY(ws_lesson_answer(visit.lesson, (int)plant, (ws_answer)answer, err));
    visit.page->changes++;
    return send_lesson(&visit, -1, response, err);
}

static ws_status post_undo(void *page, const ws_http_request *request, ws_http_response *response,
                           ws_error *err)
{
    WS_SCOPED(leave) const lesson_visit visit = enter(page);
    json_auto_t *command = NULL;
    int plant = -1;
    WS_TRY(read_command(&visit, request, &command, response, err));
    WS_TRY(need_lesson(&visit, response, err));
    WS_TRY(ws_lesson_undo(visit.lesson, &plant, err));
    visit.page->changes++;
    return send_lesson(&visit, plant, response, err);
}

static ws_status post_stage(void *page, const ws_http_request *request, ws_http_response *response,
                            ws_error *err)
{
    WS_SCOPED(leave) lesson_visit visit = enter(page);
    json_auto_t *command = NULL;
    WS_TRY(read_command(&visit, request, &command, response, err));
    const int stage = find_name(command, "stage", stage_names, WS_COUNT(stage_names));
    if (stage != WS_LESSON_ASKING && stage != WS_LESSON_TRAINING && stage != WS_LESSON_WRITING)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the stage must be asking, training or writing");
    WS_TRY(ws_lesson_runner_go(visit.page->runner, (ws_lesson_stage)stage, err));
    if (stage != WS_LESSON_ASKING)
        visit.lesson = NULL;
    return send_lesson(&visit, -1, response, err);
}

static ws_status post_leave(void *page, const ws_http_request *request, ws_http_response *response,
                            ws_error *err)
{
    WS_SCOPED(leave) const lesson_visit visit = enter(page);
    json_auto_t *command = NULL;
    WS_TRY(read_command(&visit, request, &command, response, err));
    const bool accepts = json_is_true(json_object_get(command, "accept"));
    if (accepts && visit.now->stage != WS_LESSON_DONE)
        return conflict(response, "there is no new model yet", err);
    if (visit.page->ending == WS_LESSON_OPEN)
        visit.page->ending = accepts ? WS_LESSON_ACCEPTED : WS_LESSON_LEFT;
    return send_lesson(&visit, -1, response, err);
}

ws_site ws_teach_site(ws_teach_page *page)
{
    static const ws_http_route routes[] = {{"GET", "/api/lesson", get_lesson, 0},
                                           {"GET", "/api/lesson/picture", get_picture, 0},
                                           {"GET", "/api/lesson/overlay", get_overlay, 0},
                                           {"GET", "/api/lesson/nearest", get_nearest, 0},
                                           {"POST", "/api/lesson/answer", post_answer, COMMAND_BYTES},
                                           {"POST", "/api/lesson/undo", post_undo, COMMAND_BYTES},
                                           {"POST", "/api/lesson/stage", post_stage, COMMAND_BYTES},
                                           {"POST", "/api/lesson/leave", post_leave, COMMAND_BYTES}};
    page->run = ws_http_run_number();
    return (ws_site){.pages = "teach", .routes = routes, .route_count = WS_COUNT(routes), .context = page};
}
