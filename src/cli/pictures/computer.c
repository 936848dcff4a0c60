#include "cli/pictures/computer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include <weedsight/version.h>

/* Each is the first line of its file that starts with `start`, from its colon on if `start` is not empty. */
static const struct computer_fact {
    const char *key, *label, *path, *start;
    double per_unit; /* 0 for text */
} facts[] = {
    {"board", "Board", "/proc/device-tree/model", "", 0},
    {"processor", "Processor", "/proc/cpuinfo", "model name", 0},
    {"clock_mhz", "Clock, MHz", "/sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq", "", 1000},
    {"top_clock_mhz", "Top clock, MHz", "/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", "", 1000},
    {"temperature_c", "Temperature, C", "/sys/class/thermal/thermal_zone0/temp", "", 1000},
    {"throttled", "Throttled", "/sys/devices/platform/soc/soc:firmware/get_throttled", "", 0}};

static void show_fact(cli_call *call, const struct computer_fact *fact, json_t *computer)
{
    FILE *file = fopen(fact->path, "re");
    char line[256];
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = strncmp(line, fact->start, strlen(fact->start)) == 0;
    if (file)
        fclose(file);
    if (!found)
        return;
    line[strcspn(line, "\n")] = 0;
    const char *text = *fact->start ? line + strcspn(line, ":") : line;
    text += strspn(text, ": ");
    if (fact->per_unit > 0) {
        const double value = strtod(text, NULL) / fact->per_unit;
        cli_print(call, "%-15s %.0f", fact->label, value);
        json_object_set_new(computer, fact->key, json_real(value));
    } else {
        cli_print(call, "%-15s %s", fact->label, text);
        json_object_set_new(computer, fact->key, ws_json_text(text));
    }
}

void cli_show_computer(cli_call *call)
{
    struct utsname system = {0};
    uname(&system);
    const int bits = (int)(8 * sizeof(void *));
    json_t *computer = json_pack("{ss si so so}", "version", ws_version(), "bits", bits, "kernel",
                                 ws_json_text(system.release), "machine", ws_json_text(system.machine));
    cli_print(call, "%-15s %s, %d-bit, on Linux %s %s", "Weedsight", ws_version(), bits, system.release,
              system.machine);
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        show_fact(call, &facts[i], computer);
    json_object_set_new(call->result, "computer", computer);
}
