#include "cli/machine/run_check.h"

#include "cli/common/console.h"
#include "cli/machine/pass_summary.h"
#include "machine/config/arming_checks.h"
#include "machine/config/salvage.h"
#include "machine/run/pass.h"

static void show_checks(cli_call *call, const ws_machine_file *file)
{
    json_auto_t *checks = ws_arming_checks_json(file);
    const json_t *lines = json_object_get(checks, "lines");
    for (size_t i = 0; i < json_array_size(lines); i++)
        cli_print(call, "%s", json_string_value(json_array_get(lines, i)));
    json_object_del(checks, "lines");
    json_object_update(call->result, checks);
}

ws_status cli_run_check(cli_call *call, const ws_machine_file *file, ws_error *err)
{
    ws_pass *pass = NULL;
    WS_TRY(ws_pass_create(file, 1, &pass, err));
    ws_pass_result result;
    ws_pass_finish(pass, 0, &result);
    const ws_machine *m = &file->machine;
    WS_JSON_ADD(call->result, "{ss si si si}", "mode", ws_mode_name(m->mode), "cameras", m->camera_count,
                "rows", m->row_count, "tools", m->tool_count);
    cli_print(call, "Mode: %s%s%s, with a margin of %g mm. Outputs: %s.", ws_mode_name(m->mode),
              *m->crop ? ", for " : "", m->crop, m->margin_mm,
              file->outputs == WS_OUTPUTS_GPIO ? "gpio" : "dry-run");
    for (const ws_camera_settings *c = m->cameras; c < m->cameras + m->camera_count; c++)
        cli_print(call, "Camera %d: x %g mm, y %g mm, height %g mm, %dx%d at %g fps, %.2f mm a pixel",
                  (int)(c - m->cameras) + 1, c->x_mm, c->y_mm, c->height_mm, c->width, c->height,
                  c->frames_per_s, c->height_mm / c->lens.focal_x_px);
    for (int i = 0; i < m->tool_count; i++) {
        const ws_tool_settings *t = &m->tools[i];
        const ws_pin *pin = &file->guard.tools[i];
        char wiring[80] = "";
        if (pin->used)
            snprintf(wiring, sizeof wiring, ", on when %s%s%d is %s", pin->chip, *pin->chip ? ":" : "GPIO",
                     pin->line, pin->active_low ? "low" : "high");
        cli_print(call, "Tool %d: x %g mm, %g mm behind, %g mm wide, lags %g and %g ms%s", i + 1, t->x_mm,
                  -t->y_mm, t->width_mm, t->open_lag_ms, t->close_lag_ms, wiring);
    }
    show_checks(call, file);
    cli_show_warnings(call, result.warnings | file->unsettled, 0);
    return WS_OK;
}

ws_status cli_run_make_safe(const char *path, ws_error *err)
{
    WS_SCOPED(ws_machine_file_free_at) ws_machine_file *file = NULL;
    ws_error mistake;
    if (ws_machine_file_read(path, &file, &mistake) == WS_OK)
        return file->outputs == WS_OUTPUTS_GPIO ? ws_guard_make_safe(&file->guard, err) : WS_OK;
    ws_guard_settings wiring;
    const ws_status salvaged = ws_salvage_wiring(path, &wiring, err);
    const ws_status driven = ws_guard_make_safe(&wiring, salvaged == WS_OK ? err : NULL);
    cli_warn("%s", mistake.message);
    if (driven == WS_OK && wiring.tool_count > 0)
        cli_note("Switched off the %d tools whose pins could still be read.", wiring.tool_count);
    return salvaged != WS_OK ? salvaged : driven;
}
