/* [rows] and [tools]. A section describes one, or several that differ only in their place. */
#include <math.h>

#include "control/geometry/camera_model.h"
#include "control/schedule/rate.h"
#include "machine/config/arming_checks.h"
#include "machine/config/machine_sections.h"

typedef struct places {
    ws_ini_numbers x_mm;
    int count;
    double spacing_mm;
} places;

#define PLACE_KEYS(type)                                                                                     \
    {"x", WS_INI_NUMBERS, WS_INI_FIELD(type, places.x_mm), WS_UNIT_MM, -WS_FARTHEST_MM, WS_FARTHEST_MM},     \
        {"count", WS_INI_WHOLE, WS_INI_FIELD(type, places.count), .min = 1, .max = WS_INI_LIST_ITEMS},       \
    {                                                                                                        \
        "spacing", WS_INI_NUMBER, WS_INI_FIELD(type, places.spacing_mm), WS_UNIT_MM, 5, WS_FARTHEST_MM       \
    }

/* Turns a count and a spacing around one x into a list. */
static ws_status list_places(const ws_ini_section *section, places *p, int placed, int most, ws_error *err)
{
    if (p->x_mm.count > 1 && (p->spacing_mm > 0 || (p->count > 0 && p->count != p->x_mm.count)))
        return WS_INI_FAIL(section, "x", err,
                           "either list every x, or give 'count' and 'spacing' with the x of their middle");
    if (p->x_mm.count <= 1) {
        if (p->count > 1 && p->spacing_mm == 0)
            return WS_INI_FAIL(section, "count", err, "add a line such as 'spacing = 250 mm'");
        if (p->count == 0 && p->spacing_mm > 0)
            return WS_INI_FAIL(section, "spacing", err, "add a line such as 'count = 4'");
        const double middle_mm = p->x_mm.values[0];
        p->x_mm.count = p->count > 0 ? p->count : 1;
        for (int i = 0; i < p->x_mm.count; i++)
            p->x_mm.values[i] = middle_mm + (i - (p->x_mm.count - 1) / 2.0) * p->spacing_mm;
    }
    p->count = p->x_mm.count;
    if (placed + p->count > most)
        return WS_INI_FAIL(section, "count", err, "one program runs up to %d of these", most);
    return WS_OK;
}

/* The nearest rear edge of the views that span `x_mm`, or NaN if none does. */
static double seen_from_mm(const ws_machine *machine, double x_mm, double *left_mm, double *right_mm)
{
    double rear_mm = NAN;
    *left_mm = INFINITY;
    *right_mm = -INFINITY;
    for (int i = 0; i < machine->camera_count; i++) {
        ws_ground_box view;
        ws_camera_view(&machine->cameras[i], &view);
        *left_mm = fmin(*left_mm, view.left_mm);
        *right_mm = fmax(*right_mm, view.right_mm);
        if (x_mm >= view.left_mm && x_mm <= view.right_mm)
            rear_mm = fmin(rear_mm, view.rear_mm);
    }
    return rear_mm;
}

static ws_status find_view(const ws_ini_section *section, const ws_machine *machine, double x_mm,
                           double *rear_mm, ws_error *err)
{
    double left_mm, right_mm;
    *rear_mm = seen_from_mm(machine, x_mm, &left_mm, &right_mm);
    if (isnan(*rear_mm))
        return WS_INI_FAIL(
            section, ws_ini_find(section, "spacing") ? "spacing" : "x", err,
            "no camera sees the ground at x = %.0f mm (their views reach from %.0f to %.0f mm); "
            "move it, or move or raise a camera",
            x_mm, left_mm, right_mm);
    return WS_OK;
}

typedef struct row_values {
    places places;
    double width_mm;
} row_values;

ws_status ws_read_rows_section(const ws_ini_section *section, ws_machine_file *file, ws_error *err)
{
    static const ws_ini_key keys[] = {
        PLACE_KEYS(row_values),
        {"width", WS_INI_NUMBER, WS_INI_FIELD(row_values, width_mm), WS_UNIT_MM, 5, 2000, .needed = "80 mm"},
        {0}};
    ws_machine *machine = &file->machine;
    if (machine->mode == WS_MODE_FALLOW)
        return WS_INI_FAIL(section, "", err,
                           "fallow mode treats every plant, in the crop's rows too; write 'mode = in-crop', "
                           "or delete this section");
    row_values v = {0};
    WS_TRY(ws_ini_bind(section, keys, &v, err));
    WS_TRY(list_places(section, &v.places, machine->row_count, WS_MAX_ROWS, err));
    for (int i = 0; i < v.places.count; i++) {
        const ws_row_settings row = {.x_mm = v.places.x_mm.values[i], .width_mm = v.width_mm};
        double rear_mm;
        WS_TRY(find_view(section, machine, row.x_mm, &rear_mm, err));
        for (int k = 0; k < machine->row_count; k++)
            if (fabs(machine->rows[k].x_mm - row.x_mm) < (machine->rows[k].width_mm + row.width_mm) / 2)
                return WS_INI_FAIL(section, "width", err,
                                   "rows %d and %d overlap; narrow them or space them out", k + 1,
                                   machine->row_count + 1);
        machine->rows[machine->row_count++] = row;
    }
    return WS_OK;
}

typedef struct tool_values {
    places places;
    ws_tool_settings tool;
    double distance_mm;
    ws_ini_pins pins;
    bool active_low, off_at_boot;
    ws_ini_numbers sections;
} tool_values;

static const char *const tool_kinds[] = {"nozzle", "hoe", "steam", NULL};

#define FIELD(member) WS_INI_FIELD(tool_values, member)
static const ws_ini_key tool_keys[] = {
    {"kind", WS_INI_CHOICE, FIELD(tool.kind), .choices = tool_kinds, .needed = "nozzle"},
    PLACE_KEYS(tool_values),
    {"distance", WS_INI_NUMBER, FIELD(distance_mm), WS_UNIT_MM, -5000, 5000, .needed = "1000 mm"},
    {"width", WS_INI_NUMBER, FIELD(tool.width_mm), WS_UNIT_MM, 5, 2000, .needed = "30 mm"},
    {"length", WS_INI_NUMBER, FIELD(tool.length_mm), WS_UNIT_MM, 1, 1000},
    {"margin", WS_INI_NUMBER, FIELD(tool.margin_mm), WS_UNIT_MM, 0, 500},
    {"opening_lag", WS_INI_NUMBER, FIELD(tool.open_lag_ms), WS_UNIT_MS, 0, 1000},
    {"closing_lag", WS_INI_NUMBER, FIELD(tool.close_lag_ms), WS_UNIT_MS, 0, 1000},
    {"flight_time", WS_INI_NUMBER, FIELD(tool.flight_ms), WS_UNIT_MS, 0, 500},
    {"shortest_pulse", WS_INI_NUMBER, FIELD(tool.shortest_pulse_ms), WS_UNIT_MS, 1, 2000},
    {"dwell", WS_INI_NUMBER, FIELD(tool.dwell_ms), WS_UNIT_MS, 0, 5000},
    {"flow", WS_INI_NUMBER, FIELD(tool.flow_ml_min), WS_UNIT_ML_MIN, 1, 20000},
    {"pwm", WS_INI_NUMBER, FIELD(tool.pwm_hz), WS_UNIT_HZ, 5, 200},
    {"rate", WS_INI_NUMBER, FIELD(tool.l_per_ha), WS_UNIT_L_HA, 10, 50000},
    {"highest_rate", WS_INI_NUMBER, FIELD(tool.highest_l_per_ha), WS_UNIT_L_HA, 10, 50000},
    {"pins", WS_INI_PINS, FIELD(pins)},
    {"active_low", WS_INI_FLAG, FIELD(active_low)},
    {"off_at_boot", WS_INI_FLAG, FIELD(off_at_boot)},
    {"sections", WS_INI_NUMBERS, FIELD(sections), .min = 1, .max = WS_MAX_SECTIONS},
    {0}};

static ws_status check_tool_keys(const ws_ini_section *section, const ws_machine_file *file,
                                 const tool_values *v, ws_error *err)
{
    const int count = v->places.count;
    const bool real = file->outputs == WS_OUTPUTS_GPIO;
    if ((real || v->pins.count > 0) && v->pins.count != count)
        return WS_INI_FAIL(section, "pins", err,
                           "%d pins for %d tools; give one for each, in order, as in 'pins = pin 13, pin 15'",
                           v->pins.count, count);
    /* Guessed wrong, every valve would be open in the safe state. */
    if (real && !ws_ini_find(section, "active_low"))
        return WS_INI_FAIL(section, "pins", err,
                           "add 'active_low = no' if a high pin switches the tool on, or 'active_low = yes'");
    const bool guided = file->sensors.guidance.sin_port != 0;
    if ((guided || v->sections.count > 0) && v->sections.count != count && v->sections.count != 1)
        return WS_INI_FAIL(section, "sections", err,
                           "give the guidance section of all %d tools, as in 'sections = 1', or that of each",
                           count);
    for (int i = 0; i < v->sections.count; i++)
        if (v->sections.values[i] != floor(v->sections.values[i]))
            return WS_INI_FAIL(section, "sections", err, "sections are whole numbers");
    if (v->tool.kind == WS_TOOL_HOE && (v->tool.pwm_hz > 0 || v->tool.flow_ml_min > 0))
        return WS_INI_FAIL(section, v->tool.pwm_hz > 0 ? "pwm" : "flow", err,
                           "a hoe has none; delete the line");
    if (v->tool.pwm_hz * v->tool.shortest_pulse_ms >= 1000)
        return WS_INI_FAIL(section, "pwm", err,
                           "the shortest pulse of %g ms fills each period; choose under %.0f Hz",
                           v->tool.shortest_pulse_ms, 1000 / v->tool.shortest_pulse_ms);
    if (file->machine.mode == WS_MODE_DOSE &&
        (v->tool.kind != WS_TOOL_NOZZLE || !ws_ini_find(section, "flow")))
        return WS_INI_FAIL(section, "kind", err,
                           "dose mode needs nozzles with their measured flow, as in 'flow = 200 mL/min'");
    return WS_OK;
}

static ws_status check_rates(const ws_ini_section *section, ws_mode mode, const ws_tool_settings *tool,
                             ws_error *err)
{
    const char *key = tool->l_per_ha > 0 ? "rate" : "highest_rate";
    if (!ws_ini_find(section, key))
        return WS_OK;
    if (tool->kind != WS_TOOL_NOZZLE || mode == WS_MODE_DOSE)
        return WS_INI_FAIL(section, key, err, "%s; delete the line",
                           mode == WS_MODE_DOSE ? "in dose mode the product file sets the rates"
                                                : "only a nozzle has a rate");
    if (!ws_ini_find(section, "flow"))
        return WS_INI_FAIL(section, key, err,
                           "a rate needs the nozzle's measured flow, as in 'flow = 200 mL/min'");
    if (tool->highest_l_per_ha > 0 && tool->highest_l_per_ha < tool->l_per_ha)
        return WS_INI_FAIL(section, "highest_rate", err,
                           "the highest rate is under the rate; correct one of them");
    const double least_l_per_ha = ws_nozzle_l_per_ha(tool, WS_LONGEST_PITCH_MM / ws_tool_shortest_s(tool));
    if (tool->pwm_hz > 0 && (tool->l_per_ha > 0 ? tool->l_per_ha : tool->highest_l_per_ha) < least_l_per_ha)
        return WS_INI_FAIL(section, key, err,
                           "under %.0f L/ha, this valve's shortest pulses would leave gaps of %d mm; fit a "
                           "smaller nozzle or a faster valve",
                           ceil(least_l_per_ha), WS_LONGEST_PITCH_MM);
    return WS_OK;
}

/* Without the label's rates, nothing says which speed the tank was mixed for, so more is allowed. */
static void assume_rates(ws_tool_settings *tool)
{
    const double usual_l_per_ha = ws_nozzle_l_per_ha(tool, WS_USUAL_KMH * WS_MM_S_PER_KMH);
    tool->rate_is_assumed = tool->l_per_ha == 0;
    if (tool->highest_l_per_ha == 0)
        tool->highest_l_per_ha = tool->rate_is_assumed ? 2 * usual_l_per_ha : 1.5 * tool->l_per_ha;
    if (tool->rate_is_assumed)
        tool->l_per_ha = fmin(usual_l_per_ha, tool->highest_l_per_ha);
}

static void note_unmeasured(const ws_ini_section *section, const ws_tool_settings *tool, uint64_t *unsettled)
{
    if (tool->rate_is_assumed && !ws_ini_find(section, "highest_rate"))
        ws_warnings_set(unsettled, WS_WARNING_RATE_UNSET, true);
    if (tool->kind == WS_TOOL_NOZZLE && !ws_ini_find(section, "flow"))
        ws_warnings_set(unsettled, WS_WARNING_FLOW_UNMEASURED, true);
    if (!ws_ini_find(section, "opening_lag") || !ws_ini_find(section, "closing_lag"))
        ws_warnings_set(unsettled, WS_WARNING_LAGS_UNMEASURED, true);
}

/* Until the program takes them, a Pi pulls GPIO 0 to 8 up and its other lines down. Boards that switch on at
 * a low level mostly have a stronger pull of their own. */
static ws_status check_boot_level(const ws_ini_section *section, const ws_pin *pin, ws_machine_file *file,
                                  ws_error *err)
{
    enum { LAST_PULLED_UP = 8 };
    if (file->outputs != WS_OUTPUTS_GPIO || !ws_pin_is_on_header(pin))
        return WS_OK;
    if (!pin->active_low && pin->line <= LAST_PULLED_UP)
        return WS_INI_FAIL(section, "pins", err,
                           "a Pi pulls GPIO%d up while it boots, which switches this tool on; use GPIO9 or "
                           "above, or fit a pull-down resistor and write 'off_at_boot = yes'",
                           pin->line);
    if (pin->active_low && pin->line > LAST_PULLED_UP)
        ws_warnings_set(&file->unsettled, WS_WARNING_BOOT_PULL_DOWN, true);
    return WS_OK;
}

/* How far to the right the cameras see the crop's top without a gap, from `x_mm` on. */
static double watched_to_mm(const ws_machine *machine, double x_mm)
{
    for (double before_mm = -INFINITY; x_mm > before_mm;) {
        before_mm = x_mm;
        for (const ws_camera_settings *camera = machine->cameras;
             camera < machine->cameras + machine->camera_count; camera++) {
            ws_ground_box view;
            ws_camera_view(camera, &view);
            const double share = ws_crop_parallax(machine, camera->height_mm);
            if (camera->x_mm + share * (view.left_mm - camera->x_mm) <= x_mm)
                x_mm = fmax(x_mm, camera->x_mm + share * (view.right_mm - camera->x_mm));
        }
    }
    return x_mm;
}

/* Unseen ground is spared as crop is, so such a tool would never fire, and nothing would say why. */
static ws_status check_tool_margin(const ws_ini_section *section, const ws_machine *machine,
                                   const ws_tool_settings *tool, ws_error *err)
{
    const double reach_mm = tool->width_mm / 2 + fmax(machine->margin_mm, tool->margin_mm);
    const double unseen_mm = watched_to_mm(machine, tool->x_mm - reach_mm);
    if (machine->mode != WS_MODE_FALLOW && unseen_mm < tool->x_mm + reach_mm)
        return WS_INI_FAIL(
            section, "width", err,
            "tool %d and its margin reach from x = %.0f to %.0f mm, but no camera sees a crop of %g mm at "
            "x = %.0f mm; move or narrow the tool, raise a camera, or correct 'crop_height'",
            machine->tool_count + 1, tool->x_mm - reach_mm, tool->x_mm + reach_mm, machine->crop_height_mm,
            unseen_mm);
    return WS_OK;
}

static ws_status check_tool_place(const ws_ini_section *section, const ws_machine *machine,
                                  const ws_tool_settings *tool, ws_error *err)
{
    double rear_mm;
    WS_TRY(find_view(section, machine, tool->x_mm, &rear_mm, err));
    if (tool->y_mm + tool->length_mm / 2 > rear_mm)
        return WS_INI_FAIL(section, "distance", err,
                           "the tool is not behind the camera's view; its distance must be at least %.0f mm",
                           ceil(tool->length_mm / 2 - rear_mm));
    for (int i = 0; i < machine->tool_count; i++)
        if (fabs(machine->tools[i].x_mm - tool->x_mm) < 1 && fabs(machine->tools[i].y_mm - tool->y_mm) < 1)
            return WS_INI_FAIL(section, "x", err,
                               "tools %d and %d are in the same place; give each its own 'x'", i + 1,
                               machine->tool_count + 1);
    return check_tool_margin(section, machine, tool, err);
}

ws_status ws_read_tools_section(const ws_ini_section *section, ws_machine_file *file, ws_error *err)
{
    ws_machine *machine = &file->machine;
    /* Twice, because the kind decides the defaults. */
    tool_values v = {0};
    WS_TRY(ws_ini_bind(section, tool_keys, &v, err));
    v = (tool_values){.tool = ws_tool_typical(v.tool.kind)};
    WS_TRY(ws_ini_bind(section, tool_keys, &v, err));
    WS_TRY(list_places(section, &v.places, machine->tool_count, WS_MAX_TOOLS, err));
    WS_TRY(check_tool_keys(section, file, &v, err));
    WS_TRY(check_rates(section, machine->mode, &v.tool, err));
    if (v.tool.kind == WS_TOOL_NOZZLE && machine->mode != WS_MODE_DOSE)
        assume_rates(&v.tool);
    note_unmeasured(section, &v.tool, &file->unsettled);
    v.tool.y_mm = -v.distance_mm;
    for (int i = 0; i < v.places.count; i++) {
        v.tool.x_mm = v.places.x_mm.values[i];
        v.tool.section = (int)v.sections.values[v.sections.count > 1 ? i : 0];
        WS_TRY(check_tool_place(section, machine, &v.tool, err));
        v.pins.pins[i].active_low = v.active_low;
        WS_TRY(ws_assign_pin(section, "pins", file, v.pins.pins[i], &file->guard.tools[machine->tool_count],
                             err));
        if (!v.off_at_boot)
            WS_TRY(check_boot_level(section, &v.pins.pins[i], file, err));
        machine->tools[machine->tool_count++] = v.tool;
        file->guard.tool_count = machine->tool_count;
    }
    return WS_OK;
}
