#include "cli/common/console.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum { BAR_CELLS = 24, LINE_BYTES = 4096 };

static const double REDRAW_S = 0.1;
/* One Ctrl-C can arrive twice, from the terminal and passed on by a wrapper such as `timeout`. */
static const double ECHO_S = 0.5;

static struct {
    bool started, visible;
    double start_s, start_fraction, drawn_s;
} bar; /* `visible` is guarded by the lock of stderr */

static bool muted;

void cli_mute(void)
{
    /* Standard error stays open, for MPI's own messages. */
    muted = true;
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nowhere, STDOUT_FILENO);
    close(nowhere);
}

static void wipe_bar(void)
{
    if (bar.visible)
        fputs("\r\033[K", stderr);
    bar.visible = false;
}

__attribute__((format(printf, 3, 0))) static void say(FILE *stream, const char *prefix, const char *format,
                                                      va_list args)
{
    if (muted)
        return;
    char line[LINE_BYTES];
    char safe[WS_TEXT_BYTES];
    vsnprintf(line, sizeof line, format, args);
    flockfile(stderr);
    wipe_bar();
    funlockfile(stderr);
    fprintf(stream, "%s%s\n", prefix, ws_text_printable(line, safe, sizeof safe));
    fflush(stream);
}

void cli_print(const cli_call *call, const char *format, ...)
{
    if (call->json)
        return;
    va_list args;
    va_start(args, format);
    say(stdout, "", format, args);
    va_end(args);
}

void cli_note(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(stderr, "", format, args);
    va_end(args);
}

void cli_warn(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(stderr, "weedsight: warning: ", format, args);
    va_end(args);
}

static void draw_bar(double fraction, const char *text, double now_s)
{
    char gauge[BAR_CELLS + 16] = "";
    char left[48] = "";
    if (fraction >= 0) {
        const int filled = (int)(fraction * BAR_CELLS);
        snprintf(gauge, sizeof gauge, "[%-*.*s] %3d%%  ", BAR_CELLS, filled, "########################",
                 (int)(fraction * 100));
    }
    /* A resumed job starts part of the way along, so the pace is that of this run alone. */
    const double gained = fraction - bar.start_fraction;
    if (gained > 0 && now_s - bar.start_s > 1) {
        const int left_s = (int)fmin((1 - fraction) / gained * (now_s - bar.start_s), 1e8);
        snprintf(left, sizeof left, "%d:%02d left  ", left_s / 60, left_s % 60);
    }
    /* A line that wraps could not be wiped. */
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    char line[512];
    char safe[256];
    snprintf(line, sizeof line, "%s%s%s", gauge, left, text);
    ws_text_printable(line, safe, (size_t)ws_min(window.ws_col ? window.ws_col : 80, sizeof safe));
    fprintf(stderr, "\r%s\033[K", safe);
    bar.visible = true;
}

void cli_progress(double fraction, const char *format, ...)
{
    const double now_s = ws_clock_s();
    if (!bar.started) {
        bar.started = true;
        bar.start_s = now_s;
        bar.start_fraction = fmax(fraction, 0);
    }
    if (now_s - bar.drawn_s < REDRAW_S)
        return;
    bar.drawn_s = now_s;
    if (muted || !isatty(STDERR_FILENO))
        return;
    char text[256];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    flockfile(stderr);
    draw_bar(fmin(fraction, 1), text, now_s);
    funlockfile(stderr);
}

void cli_progress_end(void)
{
    flockfile(stderr);
    wipe_bar();
    funlockfile(stderr);
    bar.started = false;
}

json_t *cli_json_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static bool ends_with_json;

static void *allocate_or_end(size_t size)
{
    void *block = malloc(size);
    if (block)
        return block;
    static const char last_words[] = "{\"error\": \"out of memory\"}\n";
    const char *path = ws_json_reading();
    cli_note("weedsight: %s%sout of memory", path ? path : "", path ? ": " : "");
    if (ends_with_json)
        (void)!write(STDOUT_FILENO, last_words, sizeof last_words - 1);
    _exit(EXIT_FAILURE);
}

void cli_json_needs_memory(bool json_output)
{
    ends_with_json = json_output;
    json_set_alloc_funcs(allocate_or_end, free);
}

static atomic_bool interrupted;

static void on_interrupt(int number)
{
    static double first_s;
    if (!atomic_exchange(&interrupted, true)) {
        first_s = ws_clock_s();
    } else if (ws_clock_s() - first_s > ECHO_S) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

const atomic_bool *cli_catch_interrupt(void)
{
    /* Without SA_RESTART, so that a read from a silent pipe returns. */
    struct sigaction action = {.sa_handler = on_interrupt};
    sigfillset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    return &interrupted;
}

static void show_progress(double fraction, const char *text)
{
    static double last;
    if (fraction < last)
        cli_progress_end();
    last = fraction;
    cli_progress(fraction, "%s", text);
}

static void show_note(const char *text)
{
    cli_note("%s", text);
}

ws_progress cli_follow(void)
{
    return (ws_progress){show_progress, show_note, cli_catch_interrupt()};
}

static char fresh[64];

void cli_drop_empty_output(void)
{
    if (!*fresh)
        return;
    rmdir(fresh);
    rmdir("runs");
}

ws_status cli_output_folder(const char *chosen, const char *command, const char **folder, ws_error *err)
{
    *folder = chosen ? chosen : fresh;
    WS_TRY(ws_make_folder(chosen ? chosen : "runs", err));
    /* mkdir both tests and claims a name, so two runs at once never share one. */
    for (int number = 1; !chosen; number++) {
        snprintf(fresh, sizeof fresh, "runs/%s-%d", command, number);
        if (mkdir(fresh, 0777) == 0)
            break;
        if (errno != EEXIST)
            return WS_FAIL(err, WS_ERR_IO, "%s: cannot create the folder: %s; choose another with -o", fresh,
                           strerror(errno));
    }
    return WS_OK;
}
