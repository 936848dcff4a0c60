/* The man page and the completion script, made from the commands' declarations. */
#include <stdio.h>
#include <string.h>

#include <weedsight/version.h>

#include "cli/common/options.h"

/* Keeps roff from making typography of what people copy into a shell. */
static void put_roff(const char *text)
{
    for (; *text; text++) {
        const char *escape = *text == '-' ? "\\-" : *text == '\\' ? "\\e" : *text == '\'' ? "\\(aq" : NULL;
        if (*text == '\n') {
            text += strspn(text, "\n") - 1;
            fputs("\n.PP\n\\&", stdout);
        } else if (escape) {
            fputs(escape, stdout);
        } else {
            putchar(*text);
        }
    }
}

static void put_paragraph(const char *request, const char *text)
{
    printf("%s\n\\&", request);
    put_roff(text);
    putchar('\n');
}

static void put_option(const cli_option *option)
{
    fputs(".TP\n\\fB", stdout);
    if (option->letter)
        printf("\\-%c, ", option->letter);
    fputs("\\-\\-", stdout);
    put_roff(option->name);
    if (option->value)
        printf(" \\fI%s", option->value);
    put_paragraph("\\fR", cli_option_help(option).text);
}

static void put_command(const cli_command *command)
{
    printf(".SS \"weedsight %s %s\"\n", command->name, command->operands ? command->operands : "");
    put_paragraph(".PP", command->details);
    for (int i = 0; i < cli_own_option_count(command); i++)
        put_option(cli_option_at(command, i));
    put_paragraph(".PP\nExample:", command->example);
}

void cli_man_page(const cli_command *const *commands, int count)
{
    puts(".TH WEEDSIGHT 1 \"\" \"Weedsight " WS_VERSION "\"\n.ad l\n.nh\n"
         ".SH NAME\nweedsight \\- tell crop, weed and soil apart in pictures of a field\n"
         ".SH SYNOPSIS\n.B weedsight\n.IR COMMAND \" [\" OPTIONS ]\n.SH DESCRIPTION");
    for (int i = 0; i < count; i++) {
        printf(".TP 20\n.B %s\n", commands[i]->name);
        put_roff(commands[i]->summary);
        putchar('\n');
    }
    puts(".SH OPTIONS\nEvery command takes these.");
    for (int i = cli_own_option_count(commands[0]); i < cli_option_count(commands[0]); i++)
        put_option(cli_option_at(commands[0], i));
    puts(".SH COMMANDS");
    for (int i = 0; i < count; i++)
        put_command(commands[i]);
    puts(".SH EXIT STATUS\n0 for success, 1 for failure or Ctrl\\-C, and 2 for wrong usage.\n"
         ".SH ENVIRONMENT\n.TP\n.B WEEDSIGHT_ISA\nCaps the instruction set: c, avx2, avx512, neon or "
         "neon\\-dot.\n"
         ".TP\n.B WEEDSIGHT_MPI\nIf 0, mpirun and srun are ignored.\n"
         ".TP\n.B XDG_CACHE_HOME\nDownloaded weights are kept in its folder weedsight (default: ~/.cache).\n"
         ".TP\n.B HF_ENDPOINT\nA mirror of the Hugging Face hub to download them from.\n"
         ".SH FILES\nThese are under the installation's prefix, such as /usr.\n"
         ".TP\n.I share/weedsight\nThe shipped models, and example files.\n"
         ".TP\n.I share/doc/weedsight\nThe manual.");
}

/* For an option whose value is no file: its choices, if it has any. */
static void put_value_case(const cli_option *option)
{
    printf("        --%s", option->name);
    if (option->letter)
        printf(" | -%c", option->letter);
    fputs(") words='", stdout);
    for (int i = 0; option->choices && option->choices[i]; i++)
        printf("%s ", option->choices[i]);
    puts("'; compopt +o default 2>/dev/null ;;");
}

static void put_command_case(const cli_command *command)
{
    printf("    '%s '*)\n        case $previous in\n", command->name);
    for (int i = 0; i < cli_option_count(command); i++) {
        const cli_option *option = cli_option_at(command, i);
        if (option->type != CLI_FLAG && option->type != CLI_TEXT && option->type != CLI_LIST)
            put_value_case(option);
    }
    fputs("        *) [[ $current != -* ]] || words='", stdout);
    for (int i = 0; i < cli_option_count(command); i++)
        printf("--%s ", cli_option_at(command, i)->name);
    puts("' ;;\n        esac ;;");
}

void cli_bash_completion(const cli_command *const *commands, int count)
{
    puts("# Made by 'weedsight --bash-completion'. Where it offers no word, bash offers files.\n"
         "_weedsight() {\n    local current=$2 previous=$3 words=\n"
         "    local before=\"${COMP_WORDS[*]:1:COMP_CWORD-1} \"");
    for (int i = 0; i < count; i++) {
        const char *name = commands[i]->name;
        const int length = (int)strcspn(name, " ");
        printf("    [[ $before != ' ' ]] || words+=' %.*s'\n", length, name);
        if (name[length])
            printf("    [[ $before != '%.*s ' ]] || words+='%s'\n", length, name, name + length);
    }
    puts("    case $before in");
    for (int i = 0; i < count; i++)
        put_command_case(commands[i]);
    puts("    esac\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\" | sort -u)\n}\n"
         "complete -o default -F _weedsight weedsight");
}
