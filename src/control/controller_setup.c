/* Making a controller's parts to fit its machine, and freeing them. */
#include <stdlib.h>

#include "control/controller.h"
#include "vision/segment/segmenter.h"

/* Tools in two ranks may share ground, which counts once. */
static double width_of_tools(const ws_machine *machine)
{
    double width_mm = 0, covered_mm = -INFINITY;
    for (;;) {
        double left_mm = INFINITY, right_mm = 0;
        for (const ws_tool_settings *tool = machine->tools; tool < machine->tools + machine->tool_count;
             tool++)
            if (tool->x_mm + tool->width_mm / 2 > covered_mm && tool->x_mm - tool->width_mm / 2 < left_mm) {
                left_mm = tool->x_mm - tool->width_mm / 2;
                right_mm = tool->x_mm + tool->width_mm / 2;
            }
        if (isinf(left_mm))
            return width_mm;
        width_mm += right_mm - fmax(left_mm, covered_mm);
        covered_mm = right_mm;
    }
}

static ws_status lay_out_ground(ws_controller *c, ws_error *err)
{
    enum { SWAY_MM = 250, FINEST_MM = 2 };
    ws_ground_box *extent = &c->extent;
    *extent = (ws_ground_box){INFINITY, -INFINITY, INFINITY, -INFINITY};
    double cell_mm = INFINITY, width_mm = 0;
    for (int i = 0; i < c->machine.camera_count; i++) {
        const ws_ground_box view = ws_camera_pipeline_view(&c->pipelines[i]);
        ws_ground_box_include(extent, (ws_xy){view.left_mm, view.rear_mm});
        ws_ground_box_include(extent, (ws_xy){view.right_mm, view.front_mm});
        cell_mm = fmin(cell_mm, fmax(c->pipelines[i].view.pitch_mm, FINEST_MM));
        width_mm += view.right_mm - view.left_mm + SWAY_MM;
    }
    for (int i = 0; i < c->machine.tool_count; i++)
        ws_ground_box_include(extent, (ws_xy){c->machine.tools[i].x_mm, c->machine.tools[i].y_mm});
    const double across_mm = extent->right_mm - extent->left_mm + SWAY_MM;
    const double length_mm = extent->front_mm - extent->rear_mm, kept_mm = length_mm + WS_REVERSING_MM;
    width_mm = fmin(width_mm, across_mm);
    ws_shared_ground *ground = &c->ground;
    ws_odometry_start(&ground->odometry, length_mm, c->machine.takes_poses);
    WS_TRY(ws_ground_map_create(cell_mm, hypot(across_mm, kept_mm), width_mm * kept_mm, &ground->map, err));
    WS_TRY(ws_weed_list_init(&ground->weed_list, ground->map, &ground->reporter, width_mm * kept_mm, err));
    const double threshold =
        c->files.model ? ws_weed_threshold(c->files.model, c->machine.weed_threshold) : 0;
    return ws_map_plants_init(&ground->plants, &c->machine, threshold, &ground->weed_list, err);
}

/* The map is laid out from where the machine started, and events leave in the frame of the caller's poses. */
static void pass_on_event(void *context, const ws_event *event)
{
    const ws_controller *c = context;
    ws_event placed = *event;
    placed.ground_mm = ws_pose_apply(c->ground.odometry.origin, event->ground_mm);
    if (c->events.take)
        c->events.take(c->events.context, &placed);
}

/* Enlarging a frame gives plants the size that the model knows, but not the detail. */
static bool is_too_coarse(const ws_overhead *view, const ws_model_info *model)
{
    return model->mm_per_pixel > 0 && view->mm_per_pixel > 1.75 * model->mm_per_pixel;
}

ws_status ws_controller_set_up(ws_controller *c, const ws_machine *machine,
                               const ws_controller_options *options, ws_error *err)
{
    c->machine = *machine;
    const ws_controller_files *files = &c->files;
    if (machine->camera_count < 1 || machine->camera_count > WS_MAX_CAMERAS || machine->tool_count < 1 ||
        machine->tool_count > WS_MAX_TOOLS)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "a machine needs 1 to %d cameras and 1 to %d tools",
                       WS_MAX_CAMERAS, WS_MAX_TOOLS);
    const ws_model *detector = files->doses.detector, *deciding = detector ? detector : files->model;
    if (deciding)
        WS_TRY(ws_pool_create(options->threads, &c->pool, err));
    if (detector) {
        /* One view, because a frame may hold fifty new weeds, and the tools wait for them all. */
        c->files.doses.views = 1;
        WS_TRY(ws_dosing_check(&files->doses, machine, err));
        WS_TRY(ws_doser_begin(&c->ground.dosing, &files->doses, c->pool, err));
    }
    for (int i = 0; i < machine->camera_count; i++) {
        const ws_strip_evidence_setup setup = {&c->machine,       i,      NULL, c->files.model,
                                               options->stand_in, c->pool};
        WS_TRY(ws_camera_pipeline_init(&c->pipelines[i], setup, &files->masks[i], detector != NULL, err));
        c->pipelines[i].pictures = (ws_picture_watch){deciding, .pool = c->pool};
        c->cameras_warnings |= ws_camera_pipeline_warnings(&c->pipelines[i]);
        if (deciding && is_too_coarse(&c->pipelines[i].view, ws_model_describe(deciding)))
            ws_warnings_set(&c->warnings, WS_WARNING_COARSE_PICTURE, true);
    }
    WS_TRY(lay_out_ground(c, err));
    ws_scheduler_init(&c->scheduler, &c->machine, &c->ground.weed_list);
    c->events = options->events;
    c->ground.reporter.sink = (ws_event_sink){pass_on_event, c};
    c->tools_width_mm = width_of_tools(machine);
    c->sections = UINT64_MAX;
    c->warnings = (c->warnings | machine->warnings) & ~c->cameras_warnings; /* which may pass */
    c->reported_warnings = c->warnings | c->cameras_warnings;
    return WS_OK;
}

void ws_controller_free(ws_controller *c)
{
    if (!c)
        return;
    for (int i = 0; i < WS_MAX_CAMERAS; i++) {
        ws_camera_pipeline_free(&c->pipelines[i]);
        ws_image_free(&c->files.masks[i]);
    }
    ws_map_plants_free(&c->ground.plants);
    ws_weed_list_free(&c->ground.weed_list);
    ws_ground_map_free(c->ground.map);
    ws_doser_end(&c->ground.dosing);
    ws_model_free(c->files.model);
    ws_dose_setup_unload(&c->files.doses);
    ws_pool_free(c->pool);
    free(c);
}
