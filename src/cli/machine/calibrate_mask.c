#include "cli/machine/calibrate.h"
#include "image/codec.h"
#include "machine/calibration/fixtures.h"

static ws_status take(void *context, const cli_shot *shot, bool *enough, ws_error *err)
{
    ws_fixtures *fixtures = context;
    WS_TRY(ws_fixtures_add(fixtures, shot->frame, err));
    cli_progress((double)fixtures->moves / WS_ENOUGH_MOVES, "%d frames of moving ground", fixtures->moves);
    *enough = fixtures->moves >= WS_ENOUGH_MOVES;
    return WS_OK;
}

/* Under a new name each time, so that the file's earlier versions keep their masks. */
static ws_status save(cli_call *call, int camera, const ws_frame *mask, double share, ws_error *err)
{
    const ws_path folder = ws_path_folder(call->operands[0]);
    const ws_path path = ws_unused_path(ws_path_of("%s/camera%d-mask", folder.text, camera + 1).text, ".png");
    WS_TRY(ws_png_write(path.text, mask, err));
    WS_JSON_ADD(call->result, "{si sf so}", "camera", camera + 1, "masked", 100 * share, "mask",
                ws_json_text(path.text));
    cli_print(call, "%.1f%% of the picture is masked. Look at %s: what is black there is ignored.",
              100 * share, path.text);
    const ws_amendment change = ws_amendment_of("mask", "%s", ws_path_name(path.text));
    return cli_amend(call, "camera", camera, &change, 1, err);
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    WS_SCOPED(ws_machine_file_free_at) ws_machine_file *file = NULL;
    WS_TRY(ws_machine_file_read(call->operands[0], &file, err));
    int camera = 0;
    WS_TRY(cli_chosen_camera(values, file, &camera, err));
    WS_SCOPED(ws_fixtures_free) ws_fixtures fixtures = {0};
    WS_TRY(cli_take_shots(call, file, camera, "Drive over soil, with the machine in its working position.",
                          take, &fixtures, err));
    double share = 0;
    WS_TRY(ws_fixtures_paint(&fixtures, &share, err));
    return save(call, camera, &fixtures.photo.frame, share, err);
}

const cli_command cli_calibrate_mask = {
    .name = "calibrate mask",
    .operands = "MACHINE.ini [PHOTO...]",
    .summary = "find the machine's parts in a camera's view",
    .details =
        "Watches the camera, or goes through its frames in order, while the machine drives. Whatever stands "
        "still is masked, so that a green part is not taken for a weed. Writes the mask beside "
        "MACHINE.ini, and names it there.",
    .example = "weedsight calibrate mask machine.ini",
    .base = &cli_calibrate_base,
    .settings_size = sizeof(cli_camera_choice),
    .run = run,
};
