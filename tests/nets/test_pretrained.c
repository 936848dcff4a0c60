/* Fetching weights into the cache, from a hub that the test serves on loopback. */
#include "support/program.h"

#include <dlfcn.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/num.h"
#include "nets/pretrained.h"
#include "support/site.h"

#define FOLDER "cache/weedsight/maker/net"
#define CACHED FOLDER "/model.safetensors"
#define ANSWER(length, body) "HTTP/1.0 200 OK\r\nContent-Length: " #length "\r\n\r\n" body

/* The file is "abc". */
static const ws_pretrained model = {"maker/net",
                                    "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad", 3};

static int hub;
static ws_path path;

/* The hub has a port, which refuses connections until a test listens on it. */
static int enter(void **state)
{
    scratch_enter(state);
    struct sockaddr_in at = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    hub = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(hub, (struct sockaddr *)&at, sizeof at), 0);
    assert_int_equal(getsockname(hub, (struct sockaddr *)&at, &(socklen_t){sizeof at}), 0);
    setenv("HF_ENDPOINT", ws_path_of(LOOPBACK_URL "%d/mirror/", ntohs(at.sin_port)).text, 1);
    setenv("no_proxy", "*", 1);
    assert_non_null(getcwd(path.text, sizeof path.text));
    setenv("XDG_CACHE_HOME", ws_path_join(path.text, "cache").text, 1);
    return 0;
}

static int leave(void **state)
{
    close(hub);
    return scratch_leave(state);
}

#define hub_test(test) cmocka_unit_test_setup_teardown(test, enter, leave)

static ws_status fetch(void)
{
    return ws_pretrained_fetch(&model, NULL, &path, &test_error);
}

static void a_file_that_was_brought_needs_no_hub_and_no_libcurl(void **state)
{
    (void)state;
    assert_ok(ws_make_folder(FOLDER, &test_error));
    write_text(CACHED, "abc");
    assert_ok(fetch());
    assert_true(same_bytes(path.text, CACHED));
    assert_null(dlopen("libcurl.so.4", RTLD_LAZY | RTLD_NOLOAD));
}

static void an_installed_file_comes_before_the_cache_if_it_is_the_right_one(void **state)
{
    (void)state;
    assert_ok(ws_make_folder("share/weedsight/pretrained/maker/net", &test_error));
    setenv("XDG_DATA_DIRS", ws_path_of("/nowhere::%s/share", path.text).text, 1);
    write_text("share/weedsight/pretrained/maker/net/model.safetensors", "abd");
    assert_fails(fetch(), "cannot download");
    write_text("share/weedsight/pretrained/maker/net/model.safetensors", "abc");
    assert_ok(fetch());
    assert_contains(path.text, "/share/weedsight/pretrained/");
    unsetenv("XDG_DATA_DIRS");
}

static void offline_the_message_says_what_to_bring_and_where(void **state)
{
    (void)state;
    assert_fails(fetch(), "/mirror/maker/net/resolve/main/model.safetensors: ");
    assert_contains(test_error.message, "bring that file and save it as /");
    assert_contains(test_error.message, CACHED);
    assert_int_equal(count_entries("."), 0);
    setenv("XDG_CACHE_HOME", "relative", 1);
    setenv("HOME", "/home/grower", 1);
    assert_fails(fetch(), "save it as /home/grower/.cache/weedsight/maker/net/model.safetensors");
    unsetenv("HOME");
    assert_fails(fetch(), "set HOME or XDG_CACHE_HOME");
}

#ifdef WS_HAVE_CURL
static atomic_bool stop;
static bool stops; /* once a part has come */

static void record_progress(double fraction, const char *text)
{
    if (fraction > 0)
        write_text(fraction < 1 ? "part" : "whole", text);
    stop = stops && fraction > 0;
}

static void record_note(const char *text)
{
    write_text("note", text);
}

/* The child leaves its progress, its note and its error in files. */
static pid_t start_fetching(void)
{
    assert_int_equal(listen(hub, 2), 0);
    const pid_t child = fork();
    if (child != 0)
        return child;
    const ws_status status =
        ws_pretrained_fetch(&model, &(ws_progress){record_progress, record_note, &stop}, &path, &test_error);
    write_text("error", status == WS_OK ? "" : test_error.message);
    _exit((int)status);
}

static int status_of(pid_t child)
{
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* Returns the connection, still open. */
static int answer(const char *request_line, const char *text)
{
    char request[1024] = "";
    const int link = accept(hub, NULL, NULL);
    for (size_t size = 0; !strstr(request, "\r\n\r\n"); size++)
        assert_int_equal(read(link, request + size, 1), 1);
    assert_contains(request, request_line);
    dprintf(link, "%s", text);
    return link;
}

#define REQUEST "GET /mirror/maker/net/resolve/main/model.safetensors HTTP"

static void a_download_follows_a_redirect_replaces_a_wrong_file_and_happens_once(void **state)
{
    (void)state;
    assert_ok(ws_make_folder(FOLDER, &test_error));
    write_text(CACHED, "abd");
    const pid_t child = start_fetching();
    close(answer(REQUEST, "HTTP/1.0 302 Found\r\nLocation: /storage\r\n\r\n"));
    close(answer("GET /storage HTTP", ANSWER(3, "abc")));
    assert_int_equal(status_of(child), WS_OK);
    assert_file_contains(CACHED, "abc");
    assert_file_contains("note", "not the right one");
    assert_true(file_exists("whole"));
    assert_int_equal(count_entries(FOLDER), 1);
    assert_int_equal(shutdown(hub, SHUT_RDWR), 0);
    assert_ok(fetch());
}

static void a_broken_or_wrong_download_leaves_nothing(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {ANSWER(3, "abd"), "its SHA-256 is not ba7816bf"},
        {ANSWER(3, "ab"), "bring that file"},
        {ANSWER(2, "ab"), "not the 3 bytes expected"},
        {ANSWER(20, "<html>Log in</html>\n"), "not the 3 bytes expected"},
        {"HTTP/1.0 404 Not Found\r\n\r\nabc", "404"},
        {"", "bring that file"},
    };
    for (int i = 0; i < WS_COUNT(cases); i++) {
        const pid_t child = start_fetching();
        close(answer(REQUEST, cases[i][0]));
        assert_true(status_of(child) > WS_OK);
        assert_file_contains("error", cases[i][1]);
        assert_false(file_exists("cache"));
    }
}

static void a_stopped_or_killed_download_leaves_nothing(void **state)
{
    (void)state;
    for (int kills = 0; kills < 2; kills++) {
        stops = !kills;
        const pid_t child = start_fetching();
        const int link = answer(REQUEST, ANSWER(3, "a"));
        await_file("part");
        if (kills)
            kill(child, SIGKILL);
        assert_int_equal(status_of(child), kills ? -1 : WS_ERR_INTERRUPTED);
        assert_false(file_exists("cache"));
        close(link);
        unlink("part");
    }
}

static void a_full_disk_leaves_nothing(void **state)
{
    (void)state;
    assert_int_equal(listen(hub, 1), 0);
    const pid_t server = fork();
    if (server == 0)
        _exit(close(answer(REQUEST, ANSWER(3, "abc"))));
    fill_disk(1);
    const ws_status status = fetch();
    free_disk();
    assert_fails(status, "cannot write");
    assert_int_equal(count_entries(FOLDER), 0);
    assert_int_equal(status_of(server), 0);
}

static void two_processes_may_download_at_once(void **state)
{
    (void)state;
    const pid_t children[2] = {start_fetching(), start_fetching()};
    const int links[2] = {answer(REQUEST, ANSWER(3, "ab")), answer(REQUEST, ANSWER(3, "ab"))};
    for (int i = 0; i < 2; i++)
        dprintf(links[i], "c");
    for (int i = 0; i < 2; i++)
        assert_int_equal(status_of(children[i]), WS_OK);
    close(links[0]), close(links[1]);
    assert_file_contains(CACHED, "abc");
    assert_int_equal(count_entries(FOLDER), 1);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        hub_test(a_file_that_was_brought_needs_no_hub_and_no_libcurl),
        hub_test(an_installed_file_comes_before_the_cache_if_it_is_the_right_one),
        hub_test(offline_the_message_says_what_to_bring_and_where),
#ifdef WS_HAVE_CURL
        hub_test(a_download_follows_a_redirect_replaces_a_wrong_file_and_happens_once),
        hub_test(a_broken_or_wrong_download_leaves_nothing),
        hub_test(a_stopped_or_killed_download_leaves_nothing),
        hub_test(a_full_disk_leaves_nothing),
        hub_test(two_processes_may_download_at_once),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
