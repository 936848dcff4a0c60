/* A command and its options, declared once. Parsing, validation, help and suggestions all come from this.
 * To add one, define a cli_command in a file of its own and name it in CLI_COMMANDS. */
#ifndef WS_CLI_COMMON_COMMAND_H
#define WS_CLI_COMMON_COMMAND_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <jansson.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/num.h"
#include "base/ranks.h"

typedef struct cli_size {
    int width, height;
} cli_size;

typedef struct cli_list {
    const char **items;
    int count;
} cli_list;

/* Beside each is the type of the field that receives the value. */
typedef enum cli_type {
    CLI_FLAG,   /* bool */
    CLI_INT,    /* int, from `min` to `max` */
    CLI_NUMBER, /* double, from `min` to `max` */
    CLI_SEED,   /* uint64_t */
    CLI_SIZE,   /* cli_size, written WxH, each from `min` to `max` */
    CLI_TEXT,   /* const char *, never empty */
    CLI_LIST,   /* cli_list: the words up to the next option, from each time that it is given */
    CLI_CHOICE  /* int or an enum: the index in `choices` */
} cli_type;

typedef struct cli_option {
    const char *name;  /* without the dashes */
    const char *value; /* what help calls the value: "MODEL" */
    const char *help;  /* help adds the choices and the default */
    /* The default, as a user would type it. Without one, the field stays zero. */
    const char *preset;
    const char *const *choices; /* ends with NULL */
    size_t offset;              /* of the field in the command's settings */
    double min, max;
    cli_type type;
    char letter; /* the short form, or 0 */
    bool required;
    bool tells_absence; /* where 0 has a meaning: unless given, a CLI_INT is -1 and a CLI_NUMBER NaN */
} cli_option;

/* Gives an option its field, and the `type` that goes with the field's own.  */
/* clang-format off */
#define CLI_FIELD(settings, field) \
    .offset = offsetof(settings, field), \
    .type = _Generic(((settings *)NULL)->field, bool: CLI_FLAG, int: CLI_INT, double: CLI_NUMBER, uint64_t: CLI_SEED, \
                     cli_size: CLI_SIZE, const char *: CLI_TEXT, cli_list: CLI_LIST)
#define CLI_CHOICE_FIELD(settings, field, names) .offset = offsetof(settings, field), .type = CLI_CHOICE, .choices = (names)

/* Options that many commands have. */
#define CLI_OUTPUT_OPTION(settings, field, value_name, text) \
    {.name = "output", .letter = 'o', .value = (value_name), CLI_FIELD(settings, field), .help = (text)}
#define CLI_SEED_OPTION(settings, field, text) \
    {.name = "seed", .value = "S", CLI_FIELD(settings, field), .preset = "1", .help = (text)}
#define CLI_MODEL_OPTION(settings, field, text) \
    {.name = "model", .letter = 'm', .value = "MODEL", CLI_FIELD(settings, field), .help = (text)}
/* The start of one that is called as its field is. */
#define CLI_SIZE_OPTION(settings, field) \
    .name = #field, .value = "WxH", CLI_FIELD(settings, field), .min = 1, .max = 8192
/* clang-format on */

/* A macro's value, as a preset. */
#define CLI_QUOTE(value) #value
#define CLI_TEXT_OF(macro) CLI_QUOTE(macro)

/* One run of a command. */
typedef struct cli_call {
    const char **operands;
    int operand_count;
    int threads;           /* --threads, or one per core that this process has to itself */
    const ws_ranks *ranks; /* under mpirun or srun, for a command that `uses_ranks`; otherwise NULL */
    uint64_t stamp; /* with ranks: of the program, the options but --output, and the files that they name */
    bool json;
    /* Put results here whether or not --json was given. It is printed afterwards, on failure too, when it
     * also gets an "error". */
    json_t *result;
    bool failure_told; /* set it if the command has already put its failure on standard error */
    ws_region memory;  /* of lists, and whatever else lasts until the command ends */
} cli_call;

typedef struct cli_command {
    const char *name; /* one word, or two: "train segment" */
    /* As help shows them, which also says how many there may be: "MODEL DATA...", "[MODEL]". */
    const char *operands;
    int max_operands;    /* where "..." has a limit */
    bool finds_operands; /* a list option may take them, so the command checks for itself that it has some */
    const char *summary; /* a few words, for the list of commands */
    const char *details; /* help wraps it; a newline starts a new line */
    const char *example; /* a whole command line */
    const cli_option *options;
    int option_count;
    /* A command whose options, and its base's, this one takes too, unless it has one of the same name. Its
     * settings start with that command's. */
    const struct cli_command *base;
    size_t settings_size;
    bool uses_ranks; /* shares its work among the call's ranks. Any other command runs on the leader alone. */
    /* The message of a failure is printed afterwards. WS_ERR_ARGUMENT exits with 2, any other with 1. */
    ws_status (*run)(cli_call *call, const void *settings, ws_error *err);
} cli_command;

#define CLI_OPTIONS(array) .options = (array), .option_count = WS_COUNT(array)
/* A command's type of settings, and the options that fill it. */
#define CLI_SETTINGS(type, array) .settings_size = sizeof(type), CLI_OPTIONS(array)

/* In the order of the program's help. X(info) stands for `const cli_command cli_info`. */
/* clang-format off */
#define CLI_COMMANDS(X) \
    X(segment) \
    X(detect) \
    X(weigh) \
    X(map) \
    X(explain) \
    X(info) \
    X(bench) \
    X(generate) \
    X(simulate) \
    X(calibrate_target) \
    X(calibrate_lens) \
    X(calibrate_ground) \
    X(calibrate_offset) \
    X(calibrate_mask) \
    X(calibrate_wheel) \
    X(calibrate_latency) \
    X(calibrate_tools) \
    X(run) \
    X(replay) \
    X(teach) \
    X(train_segment) \
    X(train_detect) \
    X(train_weigh) \
    X(ensemble) \
    X(distill) \
    X(quantize) \
    X(eval) \
    X(dataset_check) \
    X(dataset_convert) \
    X(dataset_split) \
    X(dataset_frames) \
    X(label) \
    /* end */
/* clang-format on */

#define CLI_DECLARE(name) extern const cli_command cli_##name;
CLI_COMMANDS(CLI_DECLARE)

#endif
