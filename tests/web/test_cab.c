/* The cab page's routes, on a running machine with a fake camera. tests/oracle has the page itself. */
#include <stdlib.h>
#include <string.h>

#include "support/fake_machine.h"
#include "support/site.h"
#include "web/cab_site.h"

static ws_site site;
static json_t *answer;

/* A GET without `command`, which it takes over. Returns the code. */
static int ask(const char *path, json_t *command, const char *camera)
{
    char *body = command ? json_dumps(command, 0) : NULL;
    const ws_http_response response = site_ask(&site, path, (ws_http_field){"camera", camera}, body);
    const bool jpeg = response.size > 2 && memcmp(response.body, "\xFF\xD8", 2) == 0;
    const int code = site_take_json(response, &answer);
    assert_true(answer || jpeg);
    free(body);
    json_decref(command);
    return code;
}

static json_t *arm_command(double age_s)
{
    assert_int_equal(ask("/api/status", NULL, NULL), 200);
    return json_pack("{sf sO}", "time_s", json_number_value(json_object_get(answer, "time_s")) - age_s,
                     "changes", json_object_get(answer, "changes"));
}

static const char *text_of(const char *key)
{
    return json_string_value(json_object_get(answer, key));
}

static void only_a_fresh_command_arms(void **state)
{
    (void)state;
    ws_machine_file *file = NULL;
    assert_ok(ws_machine_file_read("machine.ini", &file, &test_error));
    file->outputs = WS_OUTPUTS_DRY_RUN;
    ws_cab cab = {.machine = &file->machine};
    assert_ok(ws_rig_start(file, &(ws_rig_options){.threads = 1}, &cab.rig, &test_error));
    site = ws_cab_site(&cab);
    machine_pause(0.2);
    assert_int_equal(ask("/api/view", NULL, "1"), 200);
    assert_int_equal(ask("/api/arm", arm_command(0), NULL), 200);

    json_t *overtaken = arm_command(0);
    assert_int_equal(ask("/api/stop", json_object(), NULL), 200);
    assert_int_equal(ask("/api/arm", overtaken, NULL), 409);
    assert_int_equal(ask("/api/arm", arm_command(4), NULL), 409);
    assert_contains(text_of("error"), "too long");
    assert_int_equal(ask("/api/arm", json_pack("{ss}", "time_s", "now"), NULL), 400);
    assert_int_equal(ask("/api/arm", NULL, NULL), 404);
    assert_int_equal(ask("/api/sensitivity", json_pack("{sf}", "sensitivity", 1.5), NULL), 400);
    static const char *const no_cameras[] = {"0", "2", "1x", "", "99999999999999999999"};
    for (int i = 0; i < 5; i++)
        assert_int_equal(ask("/api/view", NULL, no_cameras[i]), 400);
    assert_int_equal(ask("/api/sensitivity", json_pack("{si}", "sensitivity", 1), NULL), 200);
    assert_true(json_number_value(json_object_get(answer, "sensitivity")) == 1);
    assert_string_not_equal(text_of("state"), "armed");

    json_decref(answer);
    assert_ok(ws_rig_finish(cab.rig, &(ws_pass_result){0}, &test_error));
    ws_machine_file_free(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {machine_test(only_a_fresh_command_arms)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
