#include <string.h>

#include "cli/common/options.h"

enum { LINE_WIDTH = 80, OPTION_COLUMN = 26 };

/* Prints `text`, whose first line starts at `column`, breaking lines at spaces. */
static void wrap(const char *text, int column)
{
    const size_t room = (size_t)(LINE_WIDTH - column);
    while (*text) {
        size_t length = strcspn(text, "\n");
        if (length > room) {
            const char *space = memrchr(text, ' ', room + 1);
            length = space ? (size_t)(space - text) : strcspn(text, " \n");
        }
        printf("%.*s\n", (int)length, text);
        text += length + (text[length] != 0);
        printf("%*s", *text ? column : 0, "");
    }
}

cli_help_text cli_option_help(const cli_option *option)
{
    char choices[256] = ": ";
    char preset[128] = "";
    cli_help_text help;
    if (option->choices)
        ws_list_choices(option->choices, choices + 2, sizeof choices - 2);
    if (option->preset)
        snprintf(preset, sizeof preset, " (default: %s)", option->preset);
    snprintf(help.text, sizeof help.text, "%s%s%s%s", option->help, option->choices ? choices : "", preset,
             option->required ? " (required)" : "");
    return help;
}

static void print_option(const cli_option *option)
{
    int column = option->letter ? printf("  -%c, --%s", option->letter, option->name)
                                : printf("      --%s", option->name);
    if (option->value)
        column += printf(" %s", option->value);
    if (column + 2 > OPTION_COLUMN) {
        putchar('\n');
        column = 0;
    }
    printf("%*s", OPTION_COLUMN - column, "");
    wrap(cli_option_help(option).text, OPTION_COLUMN);
}

void cli_help(const cli_command *command)
{
    printf("Usage: weedsight %s%s%s [OPTIONS]\n\n", command->name, command->operands ? " " : "",
           command->operands ? command->operands : "");
    wrap(command->details, 0);
    puts("\nOptions:");
    for (int i = 0; i < cli_option_count(command); i++)
        print_option(cli_option_at(command, i));
    printf("\nExample:\n  %s\n", command->example);
}

void cli_overview(const cli_command *const *commands, int count, FILE *stream)
{
    fputs("Weedsight tells crop, weed and soil apart in pictures of a field.\n\n"
          "Usage: weedsight COMMAND [OPTIONS]\n\nCommands:\n",
          stream);
    for (int i = 0; i < count; i++)
        fprintf(stream, "  %-19s%s\n", commands[i]->name, commands[i]->summary);
    fprintf(stream, "\nExample:\n  %s\n\nMore: 'weedsight COMMAND --help', 'weedsight --version'\n",
            commands[0]->example);
}
