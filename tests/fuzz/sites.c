/* The HTTP handlers, without a socket. An input is requests with form feeds between them, each of the form
 * "METHOD PATH?NAME=VALUE&...\nHEADER=VALUE&...\nBODY". It counts as accepted if all are. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "fuzz/targets.h"
#include "machine/controls/owl_remote.h"
#include "machine/setup/form.h"
#include "support/colour_model.h"
#include "web/cab_site.h"
#include "web/label_site.h"

enum { MOST_FIELDS = 8 };

static ws_http_fields split_fields(char *text, ws_http_field fields[MOST_FIELDS])
{
    int count = 0;
    for (char *value; count < MOST_FIELDS && (value = strsep(&text, "&")); count++) {
        fields[count].name = strsep(&value, "=");
        fields[count].value = value ? value : "";
    }
    return (ws_http_fields){fields, count};
}

/* The caller releases the answer, which is NULL unless it is JSON. */
static json_t *ask(const ws_site *site, const ws_http_request *request, int *code, ws_error *err)
{
    ws_http_response response = {0};
    ws_site_answer(site, request, &response);
    json_t *answer = json_loadb(response.body, response.size, 0, NULL);
    *code = response.code;
    if (*code != WS_HTTP_OK)
        ws_error_set(err, WS_ERR_ARGUMENT, "%d: %.*s", *code, (int)response.size, response.body);
    REQUIRE(*code != WS_HTTP_FAILED);
    REQUIRE(*code == WS_HTTP_OK || json_is_string(json_object_get(answer, "error")));
    REQUIRE(answer || strcmp(response.type, "application/json") != 0);
    free(response.body);
    return answer;
}

static json_t *get(const ws_site *site, const char *path)
{
    const ws_http_request request = {"GET", path, .query = {&(ws_http_field){"name", "a"}, 1},
                                     .headers = {&(ws_http_field){"Host", "localhost"}, 1}};
    int code = 0;
    json_t *answer = ask(site, &request, &code, &test_error);
    REQUIRE(code == WS_HTTP_OK);
    return answer;
}

/* A member such as "root": "/api/folder" gets the value that the page would have learnt there. The caller
 * frees the result, which is NULL if the body is no JSON object. */
static char *fill_in(const ws_site *site, const char *body, const char *const *sources)
{
    json_t *object = json_loads(body, 0, NULL);
    for (; *sources; sources++) {
        json_t *known = get(site, *sources);
        for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
            const char *text = json_string_value(json_object_iter_value(at));
            if (text && strcmp(text, *sources) == 0)
                json_object_iter_set(object, at, json_object_get(known, json_object_iter_key(at)));
        }
        json_decref(known);
    }
    char *filled = json_dumps(object, 0);
    json_decref(object);
    return filled;
}

/* `slow` is a path that is not asked. */
static bool send_one(const ws_site *site, char *text, const char *const *sources, const char *slow,
                     ws_error *err)
{
    ws_http_field query[MOST_FIELDS], headers[MOST_FIELDS];
    char *line = strsep(&text, "\n");
    ws_http_request request = {.method = strsep(&line, " ")};
    request.path = line ? strsep(&line, "?") : "";
    request.query = split_fields(line, query);
    request.cookies = request.headers = split_fields(strsep(&text, "\n"), headers);
    if (strcmp(request.path, slow) == 0)
        return true;
    char *filled = text && *text == '{' ? fill_in(site, text, sources) : NULL;
    request.body = filled ? filled : text;
    request.body_size = request.body ? strlen(request.body) : 0;
    int code = 0;
    json_decref(ask(site, &request, &code, err));
    free(filled);
    return code == WS_HTTP_OK;
}

static ws_status send_all(const ws_site *site, fuzz_input input, const char *const *sources, const char *slow,
                          ws_error *err)
{
    char *text = strndup((const char *)input.bytes, input.size);
    bool accepted = true;
    for (char *rest = text, *request; (request = strsep(&rest, "\f"));)
        accepted &= send_one(site, request, sources, slow, err);
    free(text);
    return accepted ? WS_OK : WS_ERR_ARGUMENT;
}

static void write_picture(void)
{
    assert_ok(ws_make_folder("set/images", &test_error));
    colour_picture_write("set/images/a.png", 16, 2);
}

static ws_site open_labeller(ws_labeller **labeller)
{
    static const ws_labelling labelling = {.dir = "set", .vegetation = true, .threads = 1};
    REQUIRE(ws_labeller_open(&labelling, labeller, &test_error) == WS_OK);
    return ws_labeller_site(*labeller);
}

/* Each input starts on an unlabelled folder. Whatever it stores must open again. */
static ws_status ask_labeller(fuzz_input input, ws_error *err)
{
    static const char *const sources[] = {"/api/folder", "/api/sheet", NULL};
    static const char *const stored[] = {"set/masks/a.png", "set/annotations.json", "set/weights.csv",
                                         "set/labelling/drafts/a.json", NULL};
    for (const char *const *path = stored; *path; path++)
        unlink(*path);
    ws_labeller *labeller = NULL;
    ws_site site = open_labeller(&labeller);
    const ws_status status = send_all(&site, input, sources, "/api/tune", err);
    ws_labeller_free(labeller);
    site = open_labeller(&labeller);
    json_decref(get(&site, "/api/sheet"));
    ws_labeller_free(labeller);
    return status;
}

static ws_machine_file *machine_file;
static ws_cab cab;

/* A dry run, whose film is one picture. */
static void start_rig(void)
{
    assert_ok(ws_make_folder("film", &test_error));
    colour_picture_write("film/a.png", 96, 96);
    colour_model_write("colour.onnx");
    write_text("machine.ini",
               "[machine]\nmode = fallow\nmodel = colour.onnx\n"
               "[camera]\nsource = video\npath = film\nsize = 96x96\nheight = 400 mm\nview_width = 128 mm\n"
               "[tools]\nkind = nozzle\nx = 0 mm\ndistance = 500 mm\nwidth = 40 mm\n");
    assert_ok(ws_machine_file_read("machine.ini", &machine_file, &test_error));
    cab.machine = &machine_file->machine;
    assert_ok(ws_rig_start(machine_file, &(ws_rig_options){.threads = 1}, &cab.rig, &test_error));
}

static void finish_rig(void)
{
    assert_ok(ws_rig_finish(cab.rig, &(ws_pass_result){0}, &test_error));
    ws_machine_file_free(machine_file);
}

static ws_status ask_cab(fuzz_input input, ws_error *err)
{
    static const char *const sources[] = {"/api/status", NULL};
    const ws_site site = ws_cab_site(&cab);
    return send_all(&site, input, sources, "/api/view", err);
}

static void drop_message(void *context, const char *topic, json_t *message, bool retain)
{
    (void)context, (void)topic, (void)retain;
    REQUIRE(json_is_object(message));
    json_decref(message);
}

static ws_status command_owl(fuzz_input input, ws_error *err)
{
    ws_owl_remote remote = {machine_file, cab.rig, .publish = drop_message};
    json_auto_t *message = json_loadb((const char *)input.bytes, input.size, 0, NULL);
    ws_owl_remote_take(&remote, "gps", message, false, err);
    const ws_status status = ws_owl_remote_take(&remote, "commands", message, false, err);
    ws_owl_remote_report(&remote);
    return status;
}

/* Whatever it accepts leads to no other file than the layout's. */
static ws_status read_form(fuzz_input input, ws_error *err)
{
    json_auto_t *form = json_loadb((const char *)input.bytes, input.size, 0, NULL);
    WS_SCOPED(ws_machine_file_free_at) ws_machine_file *file = NULL;
    WS_TRY(ws_form_read("new.ini", form, NULL, &file, err));
    REQUIRE(strcmp(file->state_path, "new.ini.state") == 0 && !*file->machine.model &&
            file->machine.camera_count == 1);
    return WS_OK;
}

const fuzz_target fuzz_sites[] = {{"setup-form", .run = read_form},
                                  {"owl-command", command_owl, .begin = start_rig, .end = finish_rig},
                                  {"label-site", ask_labeller, .begin = write_picture},
                                  {"cab-site", ask_cab, .begin = start_rig, .end = finish_rig},
                                  {0}};
