/* Reading the models, masks and product file that a machine names, to make a controller of them. */
#include <stdlib.h>

#include "control/controller.h"
#include "image/codec.h"
#include "vision/model/crop_heads.h"
#include "vision/model/model.h"

static ws_status check_crop(const ws_machine *machine, const ws_model *model, const char *path, ws_error *err)
{
    if (!machine->crop[0])
        return WS_FAIL(
            err, WS_ERR_ARGUMENT,
            "the machine's file names no crop, so nothing says that the model can tell it from weeds; "
            "name the crop, or choose fallow mode or a dry run");
    if (!model || ws_knows_crop(ws_model_describe(model), machine->crop))
        return WS_OK;
    const char *crops = ws_model_describe(model)->crops;
    return WS_FAIL(
        err, WS_ERR_ARGUMENT,
        "%s was not trained on \"%.100s\" (its crops: %.200s) and may destroy it as a weed; make a dry "
        "run, and teach it that crop",
        path[0] ? path : "the built-in model", machine->crop, crops[0] ? crops : "none named");
}

static ws_status read_mask(const ws_camera_settings *camera, ws_image *mask, ws_error *err)
{
    WS_TRY(ws_image_read_opaque(camera->mask, 0, mask, err));
    if (mask->frame.width != camera->width || mask->frame.height != camera->height)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "%s is %dx%d, but masks a camera of %dx%d; paint over one of its frames", camera->mask,
                       mask->frame.width, mask->frame.height, camera->width, camera->height);
    return WS_OK;
}

static ws_status read_files(const ws_machine *machine, const ws_controller_options *options,
                            ws_controller_files *files, ws_error *err)
{
    if (machine->mode == WS_MODE_FALLOW && machine->crop[0])
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "fallow mode treats every plant, and would destroy the crop; name none");
    for (int i = 0; i < machine->camera_count; i++)
        if (machine->cameras[i].mask[0])
            WS_TRY(read_mask(&machine->cameras[i], &files->masks[i], err));
    const bool checked = !options->dry_run && machine->mode != WS_MODE_FALLOW;
    if (!options->stand_in.classify)
        WS_TRY(ws_model_load(machine->model[0] ? machine->model : NULL, &files->model, err));
    const bool known = files->model && ws_knows_crop(ws_model_describe(files->model), machine->crop);
    if (known)
        WS_TRY(ws_model_choose_crop(files->model, machine->crop, err));
    const bool dosing = machine->mode == WS_MODE_DOSE, fallow = machine->mode == WS_MODE_FALLOW;
    if (!dosing && (!machine->detector[0] || options->stand_in.classify))
        return checked ? check_crop(machine, files->model, machine->model, err) : WS_OK;
    const char *weigher = machine->weigher;
    WS_TRY(ws_dose_setup_load(&files->doses, &weigher, dosing && weigher[0] ? 1 : 0, machine->detector,
                              dosing ? machine->dose_file : NULL, err));
    if (!fallow)
        WS_TRY(ws_detector_require_weeds(ws_model_describe(files->doses.detector), machine->detector, err));
    /* Segmentation is a second guard for a crop that the detector overlooks, if it knows that crop. */
    if (files->model && (!known || fallow)) {
        ws_model_free(files->model);
        files->model = NULL;
    }
    return checked ? check_crop(machine, files->doses.detector, machine->detector, err) : WS_OK;
}

ws_status ws_controller_create(const ws_machine *machine, const ws_controller_options *options,
                               ws_controller **controller, ws_error *err)
{
    static const ws_controller_options defaults;
    options = options ? options : &defaults;
    ws_controller *c = *controller = calloc(1, sizeof *c);
    if (!c)
        return WS_FAIL_MEMORY(err);
    ws_status status = read_files(machine, options, &c->files, err);
    if (status == WS_OK)
        status = ws_controller_set_up(c, machine, options, err);
    return WS_OR_RELEASE(status, ws_controller_free, controller);
}
