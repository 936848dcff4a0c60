#include "cli/machine/calibrate.h"

#include <ctype.h>
#include <poll.h>
#include <unistd.h>

#include "base/file.h"
#include "image/codec.h"
#include "image/listing.h"

static const cli_option base_options[] = {
    {.name = "camera",
     .value = "N",
     CLI_FIELD(cli_camera_choice, camera),
     .min = 1,
     .max = WS_MAX_CAMERAS,
     .help = "which camera, counted through the file; needed if it has several"}};

const cli_command cli_calibrate_base = {CLI_OPTIONS(base_options)};

ws_status cli_chosen_camera(const void *settings, const ws_machine_file *file, int *camera, ws_error *err)
{
    const int chosen = ((const cli_camera_choice *)settings)->camera, count = file->machine.camera_count;
    if (chosen > count || (chosen == 0 && count > 1))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "choose a camera from 1 to %d with --camera", count);
    *camera = ws_max(chosen - 1, 0);
    return WS_OK;
}

ws_status cli_check_tool(const ws_machine_file *file, int tool, ws_error *err)
{
    if (tool > file->machine.tool_count)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "choose a tool from 1 to %d", file->machine.tool_count);
    return WS_OK;
}

/* A byte at a time, so that the next line stays for the next call. */
ws_status cli_listen(int wait_ms, cli_typed *typed, char word[16], ws_error *err)
{
    const atomic_bool *interrupted = cli_catch_interrupt();
    *typed = CLI_NOTHING_TYPED;
    int length = 0;
    if (!*interrupted && poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, wait_ms) > 0) {
        char letter = 0;
        while (read(STDIN_FILENO, &letter, 1) == 1 && letter != '\n')
            if (length < 15 && !isspace((unsigned char)letter))
                word[length++] = (char)tolower((unsigned char)letter);
        *typed = letter == '\n' ? CLI_LINE_TYPED : CLI_INPUT_ENDED;
    }
    word[length] = 0;
    return *interrupted ? WS_FAIL(err, WS_ERR_INTERRUPTED, "interrupted") : WS_OK;
}

typedef struct shot_taker {
    const ws_source_settings *source;
    cli_shot_fn *take;
    void *context;
    bool enough;
    ws_image photo;
} shot_taker;

static ws_status take_photo(shot_taker *w, const char *path, ws_error *err)
{
    WS_TRY(ws_image_read(path, 0, &w->photo, err));
    const ws_frame *frame = &w->photo.frame;
    if (frame->width != w->source->width || frame->height != w->source->height)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "%s is %dx%d, but the camera is set to %dx%d; take the photos with that camera at that size",
            path, frame->width, frame->height, w->source->width, w->source->height);
    return WS_WITHIN(w->take(w->context, &(cli_shot){frame, path, 0}, &w->enough, err), err, "%s", path);
}

static ws_status take_photos(shot_taker *w, const char *path, ws_error *err)
{
    if (!ws_is_folder(path))
        return take_photo(w, path, err);
    WS_SCOPED(ws_listing_free) ws_listing listing = {0};
    WS_TRY(ws_listing_read(path, WS_MEDIA_IMAGE, &listing, err));
    for (int i = 0; i < listing.count && !w->enough; i++)
        WS_TRY(take_photo(w, listing.paths[i], err));
    return listing.count > 0 ? WS_OK : WS_FAIL(err, WS_ERR_FORMAT, "%s holds no images", path);
}

static ws_status take_frames(shot_taker *w, ws_camera *camera, ws_error *err)
{
    const bool attended = tcgetpgrp(STDIN_FILENO) == getpgrp();
    for (cli_typed typed = CLI_NOTHING_TYPED; !w->enough && typed == CLI_NOTHING_TYPED;) {
        const ws_capture *capture = NULL;
        WS_TRY(ws_camera_next(camera, &capture, err));
        if (!capture)
            break;
        WS_TRY(w->take(w->context, &(cli_shot){&capture->frame, NULL, capture->time_s}, &w->enough, err));
        char word[16];
        if (attended)
            WS_TRY(cli_listen(0, &typed, word, err));
    }
    return WS_OK;
}

ws_status cli_take_shots(const cli_call *call, const ws_machine_file *file, int camera,
                         const char *instructions, cli_shot_fn *take, void *context, ws_error *err)
{
    shot_taker w = {.source = &file->sources[camera], .take = take, .context = context};
    ws_status status = WS_OK;
    for (int i = 1; i < call->operand_count && status == WS_OK && !w.enough; i++)
        status = take_photos(&w, call->operands[i], err);
    ws_image_free(&w.photo);
    if (call->operand_count > 1)
        return status;
    ws_camera *opened = NULL;
    status = ws_camera_open(w.source, &opened, err);
    if (status == WS_OK) {
        cli_note("%s It ends by itself, or on Enter.", instructions);
        status = take_frames(&w, opened, err);
    }
    ws_camera_close(opened);
    return WS_WITHIN(status, err, "camera %d", camera + 1);
}

ws_status cli_amend(cli_call *call, const char *kind, int index, const ws_amendment *changes, int count,
                    ws_error *err)
{
    for (int i = 0; i < count; i++)
        if (*changes[i].value)
            cli_print(call, "  %s = %s", changes[i].key, changes[i].value);
    ws_path kept;
    WS_TRY(ws_machine_file_amend(call->operands[0], kind, index, changes, count, &kept, err));
    cli_print(call, "Written to %s, whose last version is now %s.", call->operands[0], kept.text);
    json_object_set_new(call->result, "last_version", ws_json_text(kept.text));
    return WS_OK;
}
