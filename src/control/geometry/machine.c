#include "control/geometry/machine.h"

#include <math.h>
#include <string.h>

#include "base/num.h"

ws_camera_settings ws_camera_looking_down(int width, int height, double height_mm, double mm_per_pixel)
{
    const double focal_px = height_mm / mm_per_pixel;
    return (ws_camera_settings){.width = width,
                                .height = height,
                                .frames_per_s = 30,
                                .lens = {.focal_x_px = focal_px,
                                         .focal_y_px = focal_px,
                                         .centre_x_px = (width - 1) / 2.0,
                                         .centre_y_px = (height - 1) / 2.0},
                                .height_mm = height_mm};
}

ws_tool_settings ws_tool_typical(ws_tool_kind kind)
{
    static const ws_tool_settings typical[] = {
        {WS_TOOL_NOZZLE, .width_mm = 30, .length_mm = 10, .open_lag_ms = 12, .close_lag_ms = 8,
         .flight_ms = 20, .shortest_pulse_ms = 10, .flow_ml_min = 200},
        {WS_TOOL_HOE, .width_mm = 80, .length_mm = 30, .margin_mm = 30, .open_lag_ms = 60, .close_lag_ms = 60,
         .shortest_pulse_ms = 60, .dwell_ms = 80},
        {WS_TOOL_STEAM, .width_mm = 50, .length_mm = 50, .margin_mm = 40, .open_lag_ms = 40,
         .close_lag_ms = 80, .shortest_pulse_ms = 50, .dwell_ms = 300, .flow_ml_min = 500}};
    return typical[kind];
}

void ws_machine_init(ws_machine *machine)
{
    memset(machine, 0, sizeof *machine);
    machine->margin_mm = 15;
    machine->crop_height_mm = 100;
    machine->sensitivity = 0.5;
    machine->tank_strength = 1;
}

ws_machine_info ws_machine_describe(const ws_machine *machine)
{
    ws_machine_info info = {machine->camera_count, machine->tool_count, .takes_poses = machine->takes_poses};
    for (int i = 0; i < machine->camera_count; i++) {
        info.cameras[i].width_px = machine->cameras[i].width;
        info.cameras[i].height_px = machine->cameras[i].height;
        info.cameras[i].frames_per_s = machine->cameras[i].frames_per_s;
    }
    return info;
}

double ws_crop_parallax(const ws_machine *machine, double height_mm)
{
    return machine->mode == WS_MODE_FALLOW ? 1 : fmax(1 - machine->crop_height_mm / height_mm, 0);
}

void ws_machine_typical(ws_machine *machine, const ws_camera_settings *camera, int count,
                        double tool_width_mm, double crop_height_mm)
{
    /* Neighbours overlap, and the bar stops short of the edges, so that sway leaves no tool on unseen ground.
     */
    enum { OVERLAP_MM = 40, EDGE_MM = 35, MOST_TOOLS = 64 };
    ws_machine_init(machine);
    machine->wheel = (ws_wheel_settings){.pulses_per_m = 500, .quadrature = true, .calibrated = true};
    machine->camera_count = count;
    machine->crop_height_mm = crop_height_mm;
    const double view_mm = camera->width * (camera->height_mm - crop_height_mm) / camera->lens.focal_x_px;
    for (int i = 0; i < count; i++) {
        machine->cameras[i] = *camera;
        machine->cameras[i].x_mm = (i - (count - 1) / 2.0) * (view_mm - OVERLAP_MM);
    }
    const double bar_mm = count * (view_mm - OVERLAP_MM) + OVERLAP_MM - 2 * EDGE_MM;
    ws_tool_settings tool = ws_tool_typical(WS_TOOL_NOZZLE);
    tool.width_mm = fmax(tool_width_mm, bar_mm / MOST_TOOLS);
    tool.y_mm = camera->y_mm - 1000;
    machine->tool_count = ws_clamp((int)(bar_mm / tool.width_mm + 1e-6), 1, MOST_TOOLS);
    for (int i = 0; i < machine->tool_count; i++) {
        tool.x_mm = (i - (machine->tool_count - 1) / 2.0) * tool.width_mm;
        machine->tools[i] = tool;
    }
}
