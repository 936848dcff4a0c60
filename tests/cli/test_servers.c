/* The two pages' servers, asked over loopback on several connections at once. For ThreadSanitizer above all.
 */
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/num.h"
#include "base/path.h"
#include "label/worksheet.h"
#include "support/colour_model.h"
#include "support/fake_machine.h"
#include "support/labelled.h"
#include "support/site.h"

typedef struct request {
    const char *path, *body; /* a GET has no body */
} request;

static int port;
static const char *answer;

static void await_port(void)
{
    machine_await_words(LOOPBACK_URL);
    char *said = read_text(".stderr");
    port = http_port(said);
    free(said);
}

static int send_request(request asked)
{
    const ws_path line = ws_path_of("%s /api/%s", asked.body ? "POST" : "GET", asked.path);
    return http_send(port, line.text, "Host: localhost", asked.body ? asked.body : "");
}

/* Returns the code, and leaves the start in `answer`. */
static int receive(int link)
{
    answer = http_receive(link);
    return (int)strtol(answer + strlen("HTTP/1.1 "), NULL, 10);
}

static void ask_together(const request *requests, int count)
{
    int links[16];
    for (int i = 0; i < count; i++)
        links[i] = send_request(requests[i]);
    for (int i = 0; i < count; i++)
        if (receive(links[i]) != 200)
            fail_msg("%s: %s", requests[i].path, answer);
}

/* The caller frees it. It may be sent again, since a repeat of the stored sheet is no conflict. */
static char *confirmation(void)
{
    char root[PATH_MAX];
    json_t *rows = json_array();
    for (int y = 0; y < 64; y++)
        json_array_append_new(rows, json_string("s32c32w32"));
    assert_int_equal(receive(send_request((request){.path = "sheet?name=0"})), 200);
    const json_int_t revision = strtoll(strstr(answer, "\"revision\":") + strlen("\"revision\":"), NULL, 10);
    json_t *save = json_pack("{ss ss sI s{si s[] so}}", "root", realpath("set", root), "kind", "confirm",
                             "revision", revision, "sheet", "version", 1, "plants", "rows", rows);
    char *text = json_dumps(save, 0);
    json_decref(save);
    return text;
}

static void labelling_goes_on_while_a_model_is_tuned(void **state)
{
    (void)state;
    labelled_part_write("set", 4);
    assert_int_equal(unlink("set/masks/3.png"), 0);
    colour_model_write("colour.onnx");
    int input = -1;
    /* Tuning is timed, and the simulated clock would stand still while it runs. */
    machine_command(FAKE_CLOCK_VARIABLE "=", "label set -m colour.onnx --minutes 0.002 --port 0", &input);
    await_port();
    char *save = confirmation();
    const request requests[] = {{"sheet?name=0", save}, {"sheet?name=0", save},    {"sheet?name=0", NULL},
                                {"queue", NULL},        {"proposal?name=3", NULL}, {"proposal?name=2", NULL},
                                {"folder", NULL},       {"picture?name=1", NULL},  {"status", NULL}};
    ask_together(requests, WS_COUNT(requests));
    ask_together((request[]){{"tune", "{}"}, {"tune", "{}"}}, 2);
    const double since_s = machine_real_s();
    do {
        assert_true(machine_real_s() - since_s < 600); /* only a hang takes so long */
        ask_together(requests, WS_COUNT(requests));
        usleep(30000);
    } while (strstr(answer, "\"running\":true"));
    assert_true(file_exists("set/labelling/model.onnx"));
    free(save);

    char *huge = calloc(WS_WORKSHEET_BYTES + 2, 1);
    assert_non_null(huge);
    memset(huge, ' ', WS_WORKSHEET_BYTES + 1);
    assert_int_equal(receive(send_request((request){"sheet?name=0", huge})), 413);
    free(huge);
    assert_int_equal(machine_end(SIGINT), 0);
    close(input);
}

static void the_cab_answers_while_the_machine_runs(void **state)
{
    (void)state;
    static const request requests[] = {{"status", NULL},
                                       {"view?camera=1", NULL},
                                       {"view?camera=1", NULL},
                                       {"sensitivity", "{\"sensitivity\":0.7}"},
                                       {"status", NULL}};
    machine_start("", "--record --arm");
    await_port();
    machine_await_words("Armed");
    for (int round = 0; round < 5; round++) {
        ask_together(requests, WS_COUNT(requests));
        machine_pause(0.03);
    }
    ask_together((request[]){{"stop", "{}"}, {"status", NULL}}, 2);
    assert_int_equal(machine_end(SIGINT), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {machine_test(labelling_goes_on_while_a_model_is_tuned),
                                       machine_test(the_cab_answers_while_the_machine_runs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
