/* Reading MACHINE.ini section by section, and its [machine] and [log]. */
#include "machine/config/machine_sections.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/file.h"
#include "base/num.h"
#include "base/path.h"
#include "base/words.h"
#include "machine/config/arming_checks.h"
#include "vision/plants/decide.h"

enum { FILE_VERSION = 2, MAX_FILE_BYTES = 1 << 20 };

static const char *const modes[] = {"in-crop", "fallow", "dose", NULL};
static const char *const odometries[] = {"cameras", "poses", NULL};
static const char *const outputs[] = {"dry-run", "gpio", NULL};

const char *ws_mode_name(ws_mode mode)
{
    return modes[mode];
}

#define FIELD(member) WS_INI_FIELD(ws_machine_file, member)

/* Keys that the mode would ignore, although whoever wrote them relies on them. */
static ws_status check_mode_keys(const ws_ini_section *section, const ws_machine *machine, ws_error *err)
{
    if (machine->mode == WS_MODE_FALLOW && *machine->crop)
        return WS_INI_FAIL(section, "crop", err,
                           "fallow mode treats every plant, and would destroy the crop; write 'mode = "
                           "in-crop', or delete this line");
    if (machine->mode != WS_MODE_DOSE && *machine->dose_file)
        return WS_INI_FAIL(section, "product", err,
                           "only dose mode keeps to a product's rates; write 'mode = dose', or delete this "
                           "line and give a 'rate' under [tools]");
    return WS_OK;
}

static ws_status read_machine(const ws_ini_section *section, ws_machine_file *file, ws_error *err)
{
    static const ws_ini_key keys[] = {
        {"version", WS_INI_WHOLE, FIELD(version), .min = 1, .max = FILE_VERSION},
        {"mode", WS_INI_CHOICE, FIELD(machine.mode), .choices = modes, .needed = "in-crop"},
        {"crop", WS_INI_TEXT, FIELD(machine.crop)},
        {"margin", WS_INI_NUMBER, FIELD(machine.margin_mm), WS_UNIT_MM, .max = 500},
        {"crop_height", WS_INI_NUMBER, FIELD(machine.crop_height_mm), WS_UNIT_MM, .max = 2000},
        {"sensitivity", WS_INI_NUMBER, FIELD(machine.sensitivity), WS_UNIT_PERCENT, .max = 100},
        {"weed_threshold", WS_INI_NUMBER, FIELD(machine.weed_threshold), .min = 0.01, .max = 1},
        {"model", WS_INI_PATH, FIELD(machine.model)},
        {"detector", WS_INI_PATH, FIELD(machine.detector)},
        {"weigher", WS_INI_PATH, FIELD(machine.weigher)},
        {"product", WS_INI_PATH, FIELD(machine.dose_file)},
        {"tank_strength", WS_INI_NUMBER, FIELD(machine.tank_strength), WS_UNIT_PERCENT, 0.001, 100},
        {"odometry", WS_INI_CHOICE, FIELD(odometry), .choices = odometries},
        {"outputs", WS_INI_CHOICE, FIELD(outputs), .choices = outputs},
        {0}};
    WS_TRY(ws_ini_bind(section, keys, file, err));
    ws_machine *machine = &file->machine;
    machine->takes_poses = file->odometry == WS_ODOMETRY_POSES;
    if (file->version < 2)
        machine->weed_threshold = ws_threshold_from_area(machine->weed_threshold);
    WS_TRY(check_mode_keys(section, machine, err));
    if (ws_ini_find(section, "sensitivity"))
        machine->sensitivity /= 100;
    if (machine->sensitivity > 0 && machine->sensitivity <= 0.01)
        return WS_INI_FAIL(section, "sensitivity", err,
                           "this sensitivity would treat almost nothing, as the scale runs to 100 %%; write "
                           "'%g %%' if that is meant",
                           1e4 * machine->sensitivity);
    if (machine->mode == WS_MODE_DOSE && (!*machine->detector || !*machine->dose_file))
        return WS_INI_FAIL(section, "mode", err,
                           "dose mode needs the lines 'detector = MODEL.onnx' and 'product = FILE'");
    if (ws_ini_find(section, "tank_strength"))
        machine->tank_strength /= 100;
    else if (machine->mode == WS_MODE_DOSE)
        return WS_INI_FAIL(section, "mode", err,
                           "dose mode needs the product's share of the tank, as in 'tank_strength = 1 %%'; "
                           "write 100 %% if the product file's rates are of the mixture");
    if (machine->mode != WS_MODE_FALLOW && file->outputs == WS_OUTPUTS_GPIO && !*machine->crop)
        return WS_INI_FAIL(
            section, "mode", err,
            "%s mode drives real tools only for a named crop; add a line such as 'crop = bean'",
            modes[machine->mode]);
    return WS_OK;
}

static ws_status read_log(const ws_ini_section *section, ws_machine_file *file, ws_error *err)
{
    static const ws_ini_key keys[] = {
        {"frame_every", WS_INI_NUMBER, FIELD(log.frame_every_mm), WS_UNIT_MM, 100, 1e7},
        {"record", WS_INI_FLAG, FIELD(log.record)},
        {0}};
    return ws_ini_bind(section, keys, file, err);
}

static const struct {
    const char *name, *also;
    ws_section_reader *read;
    bool needed, repeats;
} kinds[] = {
    {"machine", "machine", read_machine, .needed = true},
    {"camera", "cameras", ws_read_camera_section, .needed = true, .repeats = true},
    {"wheel", "wheel", .read = ws_read_wheel_section},
    {"gnss", "gps", .read = ws_read_gnss_section},
    {"height", "height", .read = ws_read_height_section},
    {"guidance", "agopengps", .read = ws_read_guidance_section},
    {"safety", "safety", .read = ws_read_safety_section},
    {"switches", "switch", .read = ws_read_switches_section},
    {"lamps", "lamp", .read = ws_read_lamps_section},
    {"mqtt", "mqtt", .read = ws_read_mqtt_section},
    {"rows", "row", ws_read_rows_section, .repeats = true},
    {"tools", "tool", ws_read_tools_section, .needed = true, .repeats = true},
    {"log", "log", .read = read_log},
};

static ws_status find_kind(const ws_ini_section *section, int *kind, ws_error *err)
{
    ws_guess guess = {.typed = section->kind};
    const char *names[WS_COUNT(kinds) + 1] = {0};
    for (*kind = 0; *kind < WS_COUNT(kinds); ++*kind) {
        names[*kind] = kinds[*kind].name;
        if (strcmp(section->kind, names[*kind]) == 0 || strcmp(section->kind, kinds[*kind].also) == 0)
            return WS_OK;
        ws_guess_consider(&guess, names[*kind]);
    }
    if (guess.best)
        return WS_INI_FAIL(section, "", err, "unknown section [%s]; did you mean [%s]?", section->kind,
                           guess.best);
    char list[256];
    return WS_INI_FAIL(section, "", err, "unknown section [%s]; write %s", section->kind,
                       ws_list_choices(names, list, sizeof list));
}

static ws_status read_kind(const char *path, const ws_ini_section *sections, int kind, ws_machine_file *file,
                           ws_error *err)
{
    const ws_ini_section *earlier = NULL;
    for (const ws_ini_section *section = sections; section; section = section->next) {
        int found = 0;
        WS_TRY(find_kind(section, &found, err));
        if (found != kind)
            continue;
        if (earlier && !kinds[kind].repeats)
            return WS_INI_FAIL(section, "", err, "there is a [%s] on line %d already; join the two",
                               kinds[kind].name, earlier->line);
        WS_TRY(kinds[kind].read(section, file, err));
        earlier = section;
    }
    if (!earlier && kinds[kind].needed)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: has no [%s] section; start from examples/weeder.ini", path,
                       kinds[kind].name);
    return WS_OK;
}

/* Before all else, or what a later version has added would be called a misspelling. */
static ws_status check_version(const ws_ini_section *sections, ws_error *err)
{
    for (const ws_ini_section *section = sections; section; section = section->next) {
        const ws_ini_line *version = ws_ini_find(section, "version");
        if (version && strcmp(section->kind, "machine") == 0 &&
            strtol(version->value, NULL, 10) > FILE_VERSION)
            return WS_INI_FAIL(
                section, "version", err,
                "the file has version %.20s, and this Weedsight reads version %d; update Weedsight",
                version->value, FILE_VERSION);
    }
    return WS_OK;
}

static bool checks_height(const ws_machine_file *file)
{
    bool depth = true;
    for (int i = 0; i < file->machine.camera_count; i++)
        depth &= *file->sources[i].depth_path != 0;
    return depth || file->machine.takes_poses || file->machine.wheel.pulses_per_m > 0 ||
           file->gnss.gives_speed || ws_stream_is_used(&file->sensors.height);
}

static ws_status read_sections(const char *path, const char *folder, ws_region *memory, ws_machine_file *file,
                               ws_error *err)
{
    ws_machine_init(&file->machine);
    WS_TRY(ws_file_read_text(path, MAX_FILE_BYTES, &file->text, err));
    const ws_path state = ws_path_of("%s.state", path);
    if (strlen(state.text) >= sizeof file->state_path)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: the path is too long", path);
    memcpy(file->state_path, state.text, strlen(state.text) + 1);
    file->folder = folder[0] == '/' ? strdup(folder) : realpath(folder, NULL);
    if (!file->folder)
        return WS_FAIL(err, WS_ERR_IO, "%s: %s", folder, strerror(errno));
    ws_ini_section *sections = NULL;
    WS_TRY(ws_ini_sections(path, folder, memory, &sections, err));
    WS_TRY(check_version(sections, err));
    for (int kind = 0; kind < WS_COUNT(kinds); kind++)
        WS_TRY(read_kind(path, sections, kind, file, err));
    const ws_speed_range speeds = ws_speed_range_of(file);
    ws_warnings_set(&file->machine.warnings, WS_WARNING_NO_WORKING_SPEED,
                    speeds.lowest_mm_s >= speeds.top_mm_s);
    ws_warnings_set(&file->unsettled, WS_WARNING_HEIGHT_UNCHECKED,
                    file->machine.mode != WS_MODE_FALLOW && !checks_height(file));
    ws_warnings_set(&file->unsettled, WS_WARNING_NO_EMERGENCY_STOP,
                    file->outputs == WS_OUTPUTS_GPIO && !file->guard.emergency_stop.used);
    return WS_OK;
}

ws_status ws_machine_file_read_copy(const char *path, const char *folder, ws_machine_file **file,
                                    ws_error *err)
{
    WS_IN_C_LOCALE;
    *file = calloc(1, sizeof **file);
    if (!*file)
        return WS_FAIL_MEMORY(err);
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    return WS_OR_RELEASE(read_sections(path, folder, &memory, *file, err), ws_machine_file_free, file);
}

ws_status ws_machine_file_read(const char *path, ws_machine_file **file, ws_error *err)
{
    return ws_machine_file_read_copy(path, ws_path_folder(path).text, file, err);
}

const ws_machine *ws_machine_of(const ws_machine_file *file)
{
    return &file->machine;
}

void ws_machine_file_free(ws_machine_file *file)
{
    if (!file)
        return;
    free(file->text);
    free(file->folder);
    free(file);
}
