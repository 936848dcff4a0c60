#include "support/program.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

program_output program;

pid_t program_start(const char *line, int *input)
{
    char script[8192];
    snprintf(script, sizeof script, "PATH=\"$0:$PATH\" MODELS=\"$1/../models\"; exec >.stdout 2>.stderr; %s",
             line);
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    const pid_t process = fork();
    assert_true(process >= 0);
    if (process == 0) {
        dup2(ends[0], STDIN_FILENO);
        execl("/bin/sh", "sh", "-c", script, WS_BUILD_FOLDER, WS_TESTS_FOLDER, (char *)NULL);
        _exit(127);
    }
    close(ends[0]);
    *input = ends[1];
    return process;
}

int program_wait(pid_t process)
{
    int status = 0;
    struct rusage usage;
    assert_int_equal(wait4(process, &status, 0, &usage), process);
    free(program.out);
    free(program.err);
    json_decref(program.json);
    program = (program_output){read_text(".stdout"), read_text(".stderr"), NULL, usage.ru_maxrss};
    program.json = json_loads(program.out, 0, NULL);
    /* A sanitizer exits with 1, which a test of bad input would take for the expected failure. */
    if (strstr(program.err, "Sanitizer") || strstr(program.err, "runtime error:"))
        fail_msg("%s", program.err);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int program_signal_at(const char *line, const char *path, int signal_number)
{
    int input = -1;
    const pid_t process = program_start(line, &input);
    await_file(path);
    kill(process, signal_number);
    close(input);
    return program_wait(process);
}

int program_run(const char *format, ...)
{
    char line[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    int input = -1;
    const pid_t process = program_start(line, &input);
    close(input);
    return program_wait(process);
}

double program_number(const char *key)
{
    const json_t *value = json_object_get(program.json, key);
    if (!json_is_number(value))
        fail_msg("no number \"%s\" in: %s%s", key, program.out, program.err);
    return json_number_value(value);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (!text || !strstr(text, part)) {
        print_error("\"%s\" is not in: %s\n", part, text ? text : "(nothing)");
        _fail(file, line);
    }
}

void check_file_contains(const char *path, const char *part, const char *file, int line)
{
    char *text = read_text(path);
    check_contains(text, part, file, line);
    free(text);
}

int count_lines(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}
