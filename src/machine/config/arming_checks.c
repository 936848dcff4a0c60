#include "machine/config/arming_checks.h"

#include "base/c_locale.h"
#include "base/json.h"
#include "control/geometry/camera_model.h"
#include "control/schedule/scheduler.h"

/* From a frame's stamp to the plan that uses it. */
static const double deciding_s = 0.04;

static void limit_top(ws_speed_range *range, double speed_mm_s, const char *cause)
{
    if (speed_mm_s < range->top_mm_s)
        *range = (ws_speed_range){range->lowest_mm_s, fmax(speed_mm_s, 0), cause};
}

/* Ground enters the view at its front, is decided once two frames have shown it, and must then still be ahead
 * of the tool by the tool's lag and the crop's margin. */
static double in_time_mm_s(const ws_machine_file *file, int camera, ws_ground_box view,
                           const ws_tool_settings *tool)
{
    const ws_machine *machine = &file->machine;
    const double margin_mm = machine->mode == WS_MODE_FALLOW ? 0 : fmax(machine->margin_mm, tool->margin_mm);
    const double delay_s = fmax(file->sources[camera].latency_ms, 0) / 1000 + deciding_s +
                           2 / machine->cameras[camera].frames_per_s + ws_tool_lead_s(tool);
    return (view.front_mm - tool->y_mm - tool->length_mm / 2 - margin_mm) / delay_s;
}

ws_speed_range ws_speed_range_of(const ws_machine_file *file)
{
    const ws_machine *machine = &file->machine;
    ws_speed_range range = {0, INFINITY, ""};
    for (int i = 0; i < machine->camera_count; i++) {
        ws_ground_box view;
        ws_camera_view(&machine->cameras[i], &view);
        limit_top(&range, (view.front_mm - view.rear_mm) / 2 * machine->cameras[i].frames_per_s,
                  "frames share too little ground");
        for (const ws_tool_settings *tool = machine->tools; tool < machine->tools + machine->tool_count;
             tool++)
            if (tool->x_mm >= view.left_mm && tool->x_mm <= view.right_mm)
                limit_top(&range, in_time_mm_s(file, i, view, tool),
                          "ground reaches the tools before it is decided");
    }
    for (const ws_tool_settings *tool = machine->tools; tool < machine->tools + machine->tool_count; tool++) {
        range.lowest_mm_s = fmax(range.lowest_mm_s, ws_nozzle_lowest_mm_s(tool));
        if (tool->l_per_ha > 0 && !tool->rate_is_assumed)
            limit_top(&range, ws_nozzle_mm_s(tool, WS_LEAST_RATE_SHARE * tool->l_per_ha),
                      "the nozzles give too low a rate");
    }
    return range;
}

static double kmh_of(double speed_mm_s)
{
    return round(10 * speed_mm_s / WS_MM_S_PER_KMH) / 10;
}

static bool sprays_alike(const ws_tool_settings *a, const ws_tool_settings *b)
{
    return a->kind == b->kind && a->flow_ml_min == b->flow_ml_min && a->width_mm == b->width_mm &&
           (a->pwm_hz > 0) == (b->pwm_hz > 0) && a->l_per_ha == b->l_per_ha &&
           a->highest_l_per_ha == b->highest_l_per_ha;
}

static void add_rate(const ws_machine *machine, int first, int last, json_t *rates, json_t *lines)
{
    const ws_tool_settings *tool = &machine->tools[first];
    const double l_per_ha =
        tool->l_per_ha > 0 ? tool->l_per_ha : ws_nozzle_l_per_ha(tool, WS_USUAL_KMH * WS_MM_S_PER_KMH);
    const double kmh = kmh_of(ws_nozzle_mm_s(tool, l_per_ha));
    char whose[48] = "", slower[64] = "PWM keeps to that";
    if (last - first + 1 < machine->tool_count)
        snprintf(whose, sizeof whose, " of tools %d to %d", first + 1, last + 1);
    const bool rises = ws_nozzle_lowest_mm_s(tool) > 0;
    if (rises)
        snprintf(slower, sizeof slower, "it rises to at most %.0f L/ha", tool->highest_l_per_ha);
    json_array_append_new(lines,
                          machine->mode == WS_MODE_DOSE
                              ? json_sprintf("Rate%s: each weed's own, up to %.0f L/ha of liquid at %g km/h.",
                                             whose, l_per_ha, kmh)
                              : json_sprintf("Rate%s: %.0f L/ha of sprayed ground at %g km/h. Slower, %s.",
                                             whose, l_per_ha, kmh, slower));
    json_array_append_new(rates, json_pack("{si si sf sf so}", "first_tool", first + 1, "last_tool", last + 1,
                                           "l_per_ha", round(l_per_ha), "at_kmh", kmh, "highest_l_per_ha",
                                           rises ? json_real(round(tool->highest_l_per_ha)) : json_null()));
}

json_t *ws_arming_checks_json(const ws_machine_file *file)
{
    WS_IN_C_LOCALE;
    const ws_machine *machine = &file->machine;
    const ws_speed_range range = ws_speed_range_of(file);
    const double lowest_kmh = kmh_of(range.lowest_mm_s), top_kmh = kmh_of(range.top_mm_s);
    json_t *lines = json_array(), *rates = json_array();
    json_array_append_new(lines,
                          json_sprintf("Top speed: about %g km/h. Faster, %s.", top_kmh, range.top_cause));
    json_array_append_new(lines,
                          range.lowest_mm_s > 0
                              ? json_sprintf("Lowest speed: %g km/h. Slower, the nozzles hold.", lowest_kmh)
                              : json_string("Lowest speed: none."));
    for (int first = 0, last = 0; first < machine->tool_count; first = ++last) {
        while (last + 1 < machine->tool_count &&
               sprays_alike(&machine->tools[first], &machine->tools[last + 1]))
            last++;
        if (machine->tools[first].kind == WS_TOOL_NOZZLE)
            add_rate(machine, first, last, rates, lines);
    }
    return json_pack("{sf sf so so}", "top_speed_kmh", top_kmh, "lowest_speed_kmh", lowest_kmh, "rates",
                     rates, "lines", lines);
}
