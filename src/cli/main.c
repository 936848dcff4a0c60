/* Finds the command, runs it, and turns its status into output and an exit code. */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include <weedsight/version.h>

#include "base/cpu.h"
#include "base/pool.h"
#include "cli/common/console.h"
#include "cli/common/launch.h"
#include "cli/common/options.h"

enum { EXIT_USAGE = 2 };

#define ADDRESS(name) &cli_##name,
static const cli_command *const commands[] = {CLI_COMMANDS(ADDRESS)};

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

/* How many of `words`, which end with NULL, spell the command's name: 0 if they do not. */
static int match(const cli_command *command, char **words)
{
    const size_t length = strcspn(command->name, " ");
    if (strncmp(command->name, words[0], length) != 0 || words[0][length])
        return 0;
    if (!command->name[length])
        return 1;
    /* "train --help" shows the first kind of training. */
    if (words[1] && words[1][0] == '-' && is_help(words[1]))
        return 1;
    return words[1] && strcmp(command->name + length + 1, words[1]) == 0 ? 2 : 0;
}

static ws_status find_command(char **words, const cli_command **command, int *word_count, ws_error *err)
{
    ws_guess guess = {.typed = words[0]};
    const char *kinds[WS_COUNT(commands) + 1] = {0};
    const size_t length = strlen(words[0]);
    for (int i = 0, count = 0; i < WS_COUNT(commands); i++) {
        *word_count = match(commands[i], words);
        if (*word_count > 0) {
            *command = commands[i];
            return WS_OK;
        }
        ws_guess_consider(&guess, commands[i]->name);
        if (strncmp(commands[i]->name, words[0], length) == 0 && commands[i]->name[length] == ' ')
            kinds[count++] = commands[i]->name + length + 1;
    }
    char list[256];
    if (kinds[0])
        return WS_FAIL(err, WS_ERR_ARGUMENT, "after '%s' comes %s", words[0],
                       ws_list_choices(kinds, list, sizeof list));
    if (words[0][0] == '-')
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the command comes first, before %s", words[0]);
    if (guess.best)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "unknown command '%s'; did you mean '%s'?", words[0],
                       guess.best);
    return WS_FAIL(err, WS_ERR_ARGUMENT, "unknown command '%s'", words[0]);
}

static ws_status run_parsed(const cli_command *command, const void *settings, const cli_common *common,
                            const cli_launch *launch, cli_call *call, ws_error *err)
{
    const ws_ranks *ranks = launch->ranks;
    int cores = launch->cores;
    if (ranks && command->uses_ranks) {
        call->ranks = ranks;
        call->stamp = cli_options_stamp(command, settings);
        json_object_set_new(call->result, "ranks", json_integer(ranks->count));
    } else if (ranks && ranks->count > 1) {
        if (!ws_ranks_lead(ranks))
            return WS_OK;
        cli_warn("%s cannot be spread, so only one of the %d ranks runs it", command->name, ranks->count);
        cores = ws_cpu_count();
    }
    call->threads = common->threads ? common->threads : ws_min(cores, WS_MAX_THREADS);
    if (call->ranks)
        json_object_set_new(call->result, "threads", json_integer(call->threads));
    WS_TRY(ws_processor_choose(common->processor, err));
    return command->run(call, settings, err);
}

static ws_status run_command(const cli_command *command, int argc, char **argv, bool help,
                             const cli_launch *launch, cli_call *call, ws_error *err)
{
    void *settings = WS_TRY_ALLOC(ws_region_alloc(&call->memory, 1, command->settings_size + 1), err);
    cli_common common = {.help = help};
    WS_TRY(cli_parse(command, argc, argv, settings, &common, call, err));
    call->json = common.json && !common.help;
    if (!common.help)
        return run_parsed(command, settings, &common, launch, call, err);
    cli_help(command);
    return WS_OK;
}

static void advise_on_memory(const cli_command *command)
{
    static const char *const costly[] = {"batch", "crop-size", "size", "alpha", "threads"};
    char list[128] = "";
    for (int i = 0, length = 0; i < WS_COUNT(costly); i++)
        for (int k = 0; k < cli_option_count(command); k++)
            if (strcmp(cli_option_at(command, k)->name, costly[i]) == 0)
                length += snprintf(list + length, sizeof list - (size_t)length, " --%s", costly[i]);
    cli_note("To need less, lower any of:%s", list);
}

static int finish(const cli_command *command, const cli_call *call, ws_status status, const ws_error *err)
{
    cli_progress_end();
    if (status != WS_OK) {
        cli_drop_empty_output();
        json_object_set_new(call->result, "error", ws_json_text(err->message));
    }
    if (status != WS_OK && !call->failure_told)
        cli_note("weedsight: %s", err->message);
    if (status == WS_ERR_MEMORY && command)
        advise_on_memory(command);
    if (status == WS_ERR_ARGUMENT)
        cli_note("See 'weedsight %s%s--help'.", command ? command->name : "", command ? " " : "");
    if (call->json) {
        json_dumpf(call->result, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(8));
        putchar('\n');
    }
    if (status != WS_OK)
        return status == WS_ERR_ARGUMENT ? EXIT_USAGE : EXIT_FAILURE;
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cli_note("weedsight: cannot write to standard output: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

/* False unless `word` asks for one of these texts. The build installs the last two. */
static bool print_about(const char *word)
{
    if (strcmp(word, "--version") == 0)
        puts("weedsight " WS_VERSION);
    else if (strcmp(word, "--man-page") == 0)
        cli_man_page(commands, WS_COUNT(commands));
    else if (strcmp(word, "--bash-completion") == 0)
        cli_bash_completion(commands, WS_COUNT(commands));
    else
        return false;
    return true;
}

/* Leaves the command's status in `err`. */
static int run_program(int argc, char **argv, const cli_launch *launch, ws_error *err)
{
    const bool help = argc > 1 && is_help(argv[1]);
    int first = help ? 2 : 1;
    if (first >= argc) {
        if (ws_ranks_lead(launch->ranks))
            cli_overview(commands, WS_COUNT(commands), help ? stdout : stderr);
        return help ? EXIT_SUCCESS : EXIT_USAGE;
    }
    if (print_about(argv[first]))
        return EXIT_SUCCESS;
    /* A file size limit then fails the write, as a full disk does, and is reported. */
    signal(SIGXFSZ, SIG_IGN);

    /* A script gets its JSON even if the arguments turn out to be wrong. */
    cli_call call = {0};
    for (int i = 1; i < argc; i++)
        call.json |= strcmp(argv[i], "--json") == 0;
    cli_json_needs_memory(call.json);
    call.result = json_object();

    const cli_command *command = NULL;
    int word_count = 0;
    ws_status status = find_command(argv + first, &command, &word_count, err);
    if (status == WS_OK) {
        first += word_count - 1;
        status = run_command(command, argc - first, argv + first, help, launch, &call, err);
    }
    err->status = status;
    const int code = finish(command, &call, status, err);
    json_decref(call.result);
    ws_region_free(&call.memory);
    return code;
}

/* Each thread reserves 8 MB for its stack and 64 MB for its own heap. They stay almost unused, but count in
 * full against `ulimit -v`, which clusters set. */
static void fit_address_space(void)
{
    enum { STACK_BYTES = 2 << 20, BYTES_PER_HEAP = 1 << 30 };
    struct rlimit cap;
    if (getrlimit(RLIMIT_AS, &cap) != 0 || cap.rlim_cur == RLIM_INFINITY)
        return;
    mallopt(M_ARENA_MAX, ws_max((int)(cap.rlim_cur / BYTES_PER_HEAP), 1));
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

int main(int argc, char **argv)
{
    fit_address_space();
    ws_error err = {0};
    cli_launch launch;
    int code = EXIT_FAILURE;
    if (cli_launch_begin(argc, argv, &launch, &err) != WS_OK) {
        cli_note("weedsight: %s", err.message);
    } else if (ws_ranks_lead(launch.ranks)) {
        code = run_program(argc, argv, &launch, &err);
    } else {
        /* The leader tells this rank's failure too, and its exit status is the job's. */
        cli_mute();
        run_program(argc, argv, &launch, &err);
        code = EXIT_SUCCESS;
    }
    fflush(stdout);
    cli_launch_end(&err);
    return code;
}
