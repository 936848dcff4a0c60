#include "cli/common/options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/pool.h"
#include "base/stamp.h"

enum { MAX_OPTIONS = 64, FIRST_LONG_CODE = 256 };

static const char *const devices[] = {"auto", "cpu", "cuda", NULL};
static const cli_option common_options[] = {
    {.name = "threads",
     .value = "N",
     CLI_FIELD(cli_common, threads),
     .max = WS_MAX_THREADS,
     .help = "threads to use (default: one per core)"},
    {.name = "device",
     .value = "NAME",
     CLI_CHOICE_FIELD(cli_common, processor, devices),
     .help = "where float networks are trained and run (default: auto)"},
    {.name = "json", CLI_FIELD(cli_common, json), .help = "print the result as one JSON object"},
    {.name = "help", .letter = 'h', CLI_FIELD(cli_common, help), .help = "show this text"},
};

static bool declares(const cli_command *command, const char *name)
{
    for (int i = 0; i < command->option_count; i++)
        if (strcmp(command->options[i].name, name) == 0)
            return true;
    return false;
}

/* Option `index` of those that go into the command's settings. Past the last it gives NULL, and lowers
 * `index` by their number. */
static const cli_option *own_option(const cli_command *command, int *index)
{
    const cli_command *level = command;
    do {
        for (int i = 0; i < level->option_count; i++) {
            const cli_option *option = &level->options[i];
            const cli_command *first = command;
            while (first != level && !declares(first, option->name))
                first = first->base;
            if (first == level && (*index)-- == 0)
                return option;
        }
        level = level->base;
    } while (level);
    return NULL;
}

int cli_own_option_count(const cli_command *command)
{
    int index = INT_MAX;
    own_option(command, &index);
    return INT_MAX - index;
}

int cli_option_count(const cli_command *command)
{
    return cli_own_option_count(command) + WS_COUNT(common_options);
}

const cli_option *cli_option_at(const cli_command *command, int index)
{
    const cli_option *option = own_option(command, &index);
    return option ? option : &common_options[index];
}

/* Reads a whole number within the option's range from the start of *text, and steps past it. */
static bool take_int(const cli_option *option, const char **text, int *value)
{
    char *end = NULL;
    const long long number = strtoll(*text, &end, 10);
    const bool valid = end != *text && (double)number >= option->min && (double)number <= option->max;
    *value = valid ? (int)number : 0;
    *text = end;
    return valid;
}

static bool read_value(const cli_option *option, const char *text, void *field)
{
    char *end = NULL;
    switch (option->type) {
    case CLI_FLAG:
        *(bool *)field = true;
        return true;
    case CLI_INT:
        return take_int(option, &text, field) && !*text;
    case CLI_NUMBER:
        *(double *)field = strtod(text, &end);
        return end != text && !*end && *(double *)field >= option->min && *(double *)field <= option->max;
    case CLI_SEED:
        errno = 0;
        *(uint64_t *)field = strtoull(text, &end, 10);
        return isdigit((unsigned char)*text) && !*end && errno == 0;
    case CLI_SIZE:
        if (!take_int(option, &text, &((cli_size *)field)->width) || tolower((unsigned char)*text++) != 'x')
            return false;
        return take_int(option, &text, &((cli_size *)field)->height) && !*text;
    case CLI_LIST:
    case CLI_TEXT:
        if (option->type == CLI_TEXT)
            *(const char **)field = text;
        /* "-o --json" is a forgotten value, not a folder. */
        return *text && strncmp(text, "--", 2) != 0;
    case CLI_CHOICE:
        for (int i = 0; option->choices[i]; i++) {
            *(int *)field = i;
            if (strcmp(text, option->choices[i]) == 0)
                return true;
        }
    }
    return false;
}

static const char *describe_value(const cli_option *option, char *out, size_t size)
{
    static const char *const ranged[] = {
        [CLI_INT] = "a whole number", [CLI_NUMBER] = "a number", [CLI_SIZE] = "WIDTHxHEIGHT, each"};
    if (option->type == CLI_CHOICE)
        return ws_list_choices(option->choices, out, size);
    if (option->type == CLI_SEED)
        return "a whole number from 0 up";
    if (option->type == CLI_TEXT || option->type == CLI_LIST)
        return "a value";
    snprintf(out, size, "%s from %.10g to %.10g", ranged[option->type], option->min, option->max);
    return out;
}

typedef struct option_parser {
    const cli_command *command;
    void *settings;
    cli_common *common;
    bool given[MAX_OPTIONS];
    struct option long_forms[MAX_OPTIONS + 1];
    char short_forms[2 * MAX_OPTIONS + 2];
} option_parser;

static ws_status set_option(const option_parser *p, int index, const char *text, ws_error *err)
{
    const cli_option *option = cli_option_at(p->command, index);
    char *fields = index < cli_own_option_count(p->command) ? p->settings : (void *)p->common;
    char wanted[256];
    if (read_value(option, text, fields + option->offset))
        return WS_OK;
    return WS_FAIL(err, WS_ERR_ARGUMENT, "--%s needs %s, not '%s'", option->name,
                   describe_value(option, wanted, sizeof wanted), text);
}

/* Builds getopt's tables and applies the defaults. */
static ws_status prepare(option_parser *p, ws_error *err)
{
    char *letters = p->short_forms;
    *letters++ = ':';
    for (int i = 0; i < cli_option_count(p->command); i++) {
        const cli_option *option = cli_option_at(p->command, i);
        const bool has_value = option->type != CLI_FLAG;
        p->long_forms[i] = (struct option){option->name, has_value, NULL, FIRST_LONG_CODE + i};
        if (option->letter)
            *letters++ = option->letter;
        if (option->letter && has_value)
            *letters++ = ':';
        if (option->tells_absence && option->type == CLI_NUMBER)
            *(double *)((char *)p->settings + option->offset) = NAN;
        else if (option->tells_absence)
            *(int *)((char *)p->settings + option->offset) = -1;
        if (option->preset)
            WS_TRY(set_option(p, i, option->preset, err));
    }
    return WS_OK;
}

/* Takes getopt's value and the words after it. */
static ws_status extend_list(cli_list *list, int argc, char **argv, ws_region *memory, ws_error *err)
{
    if (!list->items)
        list->items = WS_TRY_ALLOC(ws_region_alloc(memory, (size_t)argc, sizeof *list->items), err);
    list->items[list->count++] = optarg;
    while (optind < argc && (argv[optind][0] != '-' || !argv[optind][1]))
        list->items[list->count++] = argv[optind++];
    return WS_OK;
}

static int index_of_code(const cli_command *command, int code)
{
    for (int i = 0; code > 0 && i < cli_option_count(command); i++) {
        if (code == FIRST_LONG_CODE + i || code == cli_option_at(command, i)->letter)
            return i;
    }
    return -1;
}

/* `word` is the last argument that getopt finished with. */
static ws_status refuse_option(const cli_command *command, const char *word, ws_error *err)
{
    const int index = index_of_code(command, optopt);
    char text[256];
    if (index >= 0) {
        const cli_option *option = cli_option_at(command, index);
        if (option->type == CLI_FLAG)
            return WS_FAIL(err, WS_ERR_ARGUMENT, "--%s takes no value", option->name);
        return WS_FAIL(err, WS_ERR_ARGUMENT, "--%s needs %s", option->name,
                       describe_value(option, text, sizeof text));
    }
    if (optopt != 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "unknown option -%c", optopt);
    snprintf(text, sizeof text, "%.*s", (int)strcspn(word, "="), word);
    ws_guess guess = {.typed = text + strspn(text, "-")};
    for (int i = 0; i < cli_option_count(command); i++)
        ws_guess_consider(&guess, cli_option_at(command, i)->name);
    if (guess.best)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "unknown option %s; did you mean --%s?", text, guess.best);
    return WS_FAIL(err, WS_ERR_ARGUMENT, "unknown option %s", text);
}

static ws_status check_complete(const option_parser *p, const cli_call *call, ws_error *err)
{
    const cli_command *command = p->command;
    int fewest = 0, most = 0;
    for (const char *word = command->operands; word; word = strchr(word + 1, ' ')) {
        fewest += word[*word == ' '] != '[';
        most++;
    }
    if (most > 0 && strstr(command->operands, "..."))
        most = command->max_operands ? command->max_operands : INT_MAX;
    if (call->operand_count < fewest && !command->finds_operands)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%s needs %s, as in: %s", command->name, command->operands,
                       command->example);
    if (call->operand_count > most)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "unexpected argument '%s'", call->operands[most]);
    for (int i = 0; i < command->option_count; i++) {
        if (command->options[i].required && !p->given[i])
            return WS_FAIL(err, WS_ERR_ARGUMENT, "%s needs --%s %s", command->name, command->options[i].name,
                           command->options[i].value);
    }
    return WS_OK;
}

ws_status cli_parse(const cli_command *command, int argc, char **argv, void *settings, cli_common *common,
                    cli_call *call, ws_error *err)
{
    if (cli_option_count(command) > MAX_OPTIONS)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s declares more than %d options", command->name,
                       MAX_OPTIONS);
    option_parser p = {.command = command, .settings = settings, .common = common};
    WS_TRY(prepare(&p, err));
    optind = 0; /* starts afresh, after an earlier call too */
    /* getopt_long would read "-output DIR" as -o with the folder "utput". */
    for (int code; (code = getopt_long_only(argc, argv, p.short_forms, p.long_forms, NULL)) != -1;) {
        const int index = index_of_code(command, code);
        if (index < 0)
            return refuse_option(command, argv[optind - 1], err);
        WS_TRY(set_option(&p, index, optarg ? optarg : "", err));
        const cli_option *option = cli_option_at(command, index);
        if (option->type == CLI_LIST)
            WS_TRY(extend_list((void *)((char *)settings + option->offset), argc, argv, &call->memory, err));
        p.given[index] = true;
    }
    call->operands = (const char **)argv + optind;
    call->operand_count = argc - optind;
    return common->help ? WS_OK : check_complete(&p, call, err);
}

static uint64_t stamp_value(uint64_t stamp, const cli_option *option, const void *field)
{
    static const size_t sizes[] = {
        [CLI_FLAG] = sizeof(bool),     [CLI_INT] = sizeof(int),       [CLI_NUMBER] = sizeof(double),
        [CLI_SEED] = sizeof(uint64_t), [CLI_SIZE] = sizeof(cli_size), [CLI_CHOICE] = sizeof(int)};
    if (sizes[option->type] > 0)
        return ws_stamp_bytes(stamp, field, sizes[option->type]);
    const cli_list texts =
        option->type == CLI_LIST ? *(const cli_list *)field : (cli_list){(const char **)field, 1};
    for (int i = 0; i < texts.count && texts.items[i]; i++)
        stamp = ws_stamp_file(ws_stamp_text(stamp, texts.items[i]), texts.items[i]);
    return stamp;
}

uint64_t cli_options_stamp(const cli_command *command, const void *settings)
{
    uint64_t stamp = ws_stamp_file(ws_stamp_text(0, command->name), "/proc/self/exe");
    for (int i = 0; i < cli_own_option_count(command); i++) {
        const cli_option *option = cli_option_at(command, i);
        if (strcmp(option->name, "output") != 0)
            stamp = stamp_value(ws_stamp_text(stamp, option->name), option,
                                (const char *)settings + option->offset);
    }
    return stamp;
}
