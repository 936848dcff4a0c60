/* Reading the models, masks and product file that a machine names, to make a controller of them. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "control/controller.h"
#include "image/codec.h"

/* `crops` has commas between its names. */
static bool names_crop(const char *crops, const char *crop)
{
    const size_t length = strlen(crop);
    for (const char *at = crops; length > 0 && *at; at += strcspn(at, ",")) {
        at += strspn(at, ", ");
        if (strncasecmp(at, crop, length) == 0 && strchr(",", at[length + strspn(at + length, " ")]))
            return true;
    }
    return false;
}

static bool knows_crop(const ws_model *model, const char *crop)
{
    const ws_model_info *info = ws_model_describe(model);
    for (int i = 0; i < info->species_count; i++)
        if (info->species[i].role == WS_ROLE_CROP && strcasecmp(info->species[i].name, crop) == 0)
            return true;
    return names_crop(info->crops, crop);
}

static ws_status check_crop(const ws_machine *machine, const ws_model *model, const char *path, ws_error *err)
{
    if (!machine->crop[0])
        return WS_FAIL(
            err, WS_ERR_ARGUMENT,
            "the machine's file names no crop, so nothing says that the model can tell it from weeds; "
            "name the crop, or choose fallow mode or a dry run");
    if (!model || knows_crop(model, machine->crop))
        return WS_OK;
    const char *crops = ws_model_describe(model)->crops;
    return WS_FAIL(
        err, WS_ERR_ARGUMENT,
        "%s was not trained on \"%.100s\" (its crops: %.200s) and may destroy it as a weed; train a model "
        "on that crop, or make a dry run",
        path[0] ? path : "the built-in model", machine->crop, crops[0] ? crops : "none named");
}

static ws_status read_mask(const ws_camera_settings *camera, ws_image *mask, ws_error *err)
{
    WS_TRY(ws_image_read(camera->mask, 0, mask, err));
    if (mask->frame.width != camera->width || mask->frame.height != camera->height)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "%s is %dx%d, but masks a camera of %dx%d; paint over one of its frames", camera->mask,
                       mask->frame.width, mask->frame.height, camera->width, camera->height);
    return WS_OK;
}

static ws_status read_files(const ws_machine *machine, const ws_controller_options *options,
                            ws_controller_files *files, ws_error *err)
{
    for (int i = 0; i < machine->camera_count; i++)
        if (machine->cameras[i].mask[0])
            WS_TRY(read_mask(&machine->cameras[i], &files->masks[i], err));
    const bool checked = !options->dry_run && machine->mode != WS_MODE_FALLOW;
    if (!options->stand_in.classify)
        WS_TRY(ws_model_load(machine->model[0] ? machine->model : NULL, &files->model, err));
    if (machine->mode != WS_MODE_DOSE)
        return checked ? check_crop(machine, files->model, machine->model, err) : WS_OK;
    const char *weigher = machine->weigher;
    WS_TRY(ws_dose_setup_load(&files->doses, &weigher, weigher[0] ? 1 : 0, machine->detector,
                              machine->dose_file, err));
    /* Segmentation is a second guard for a crop that the detector overlooks, if it knows that crop. */
    if (files->model && !knows_crop(files->model, machine->crop)) {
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
