#include "machine/setup/setup.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <weedsight/model.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/thread.h"
#include "machine/calibration/amend.h"
#include "machine/run/pass.h"
#include "machine/setup/form.h"

#define PULSE_S 0.3
#define ARMED_FOR_S 60.0
#define FRESH_S 0.2

enum { MOST_FILE_BYTES = 1 << 20, MOST_STALE_FRAMES = 60 };

struct ws_setup {
    const char *path;
    const atomic_bool *quit;
    atomic_bool done;

    /* Taken in this order. Only `tools` is needed for a stop, so no camera or model is waited for under it.
     */
    pthread_mutex_t draft, cameras, tools;
    atomic_bool searched;
    ws_source_settings source;
    ws_path camera_name;
    /* These two are changed under both `cameras` and `tools`. */
    ws_found_cameras found;
    ws_camera *camera;
    ws_machine_file *tried;
    ws_safety *safety; /* of `tried`; NULL unless armed */
    double armed_until_s;
    uint32_t stops;
};

ws_status ws_setup_open(const char *path, const atomic_bool *quit, ws_setup **setup, ws_error *err)
{
    const ws_path folder = ws_path_folder(path);
    if (access(folder.text, W_OK) != 0)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot be written, as its folder is missing or read-only", path);
    ws_setup *s = *setup = calloc(1, sizeof *s);
    if (!s)
        return WS_FAIL_MEMORY(err);
    s->path = path;
    s->quit = quit;
    pthread_mutex_init(&s->draft, NULL);
    pthread_mutex_init(&s->cameras, NULL);
    pthread_mutex_init(&s->tools, NULL);
    return WS_OK;
}

static void disarm(ws_setup *s)
{
    ws_safety_free(s->safety);
    ws_machine_file_free(s->tried);
    s->safety = NULL;
    s->tried = NULL;
    s->stops++;
}

void ws_setup_stop(ws_setup *setup)
{
    WS_LOCKED(&setup->tools);
    disarm(setup);
}

void ws_setup_end(ws_setup *setup)
{
    WS_LOCKED(&setup->tools);
    setup->done = true;
    disarm(setup);
    if (setup->camera)
        ws_camera_interrupt(setup->camera);
}

void ws_setup_free(ws_setup *setup)
{
    if (!setup)
        return;
    disarm(setup);
    ws_camera_close(setup->camera);
    unlink(ws_draft_path(setup->path).text);
    pthread_mutex_destroy(&setup->draft);
    pthread_mutex_destroy(&setup->cameras);
    pthread_mutex_destroy(&setup->tools);
    free(setup);
}

ws_setup_status ws_setup_describe(ws_setup *setup)
{
    WS_LOCKED(&setup->tools);
    if (setup->safety && ws_clock_s() > setup->armed_until_s)
        disarm(setup);
    return (ws_setup_status){setup->done, setup->safety ? setup->tried->machine.tool_count : 0, setup->stops};
}

static void replace_camera(ws_setup *s, ws_camera *camera)
{
    pthread_mutex_lock(&s->tools);
    ws_camera *old = s->camera;
    s->camera = camera;
    pthread_mutex_unlock(&s->tools);
    ws_camera_close(old);
}

static void search(ws_setup *s)
{
    replace_camera(s, NULL);
    ws_found_cameras found = {0};
    ws_cameras_find(&found);
    WS_LOCKED(&s->tools);
    s->found = found;
    s->searched = true;
}

/* For a page that has stayed open since an earlier set-up. */
static void search_once(ws_setup *s)
{
    if (s->searched)
        return;
    WS_LOCKED(&s->cameras);
    search(s);
}

static ws_path name_of(const ws_source_settings *source)
{
    return *source->path ? ws_path_of("%s", source->path) : ws_path_of("rpicam%d", source->number);
}

/* Only a camera that was found is ever opened, or the one in the machine's own file. */
static ws_status find_camera(ws_setup *s, const char *name, ws_source_settings *source, ws_error *err)
{
    if (strcmp(name, WS_OWN_LAYOUT) == 0) {
        WS_SCOPED(ws_machine_file_free_at) ws_machine_file *file = NULL;
        if (ws_machine_file_read(s->path, &file, NULL) != WS_OK)
            return WS_FAIL(err, WS_ERR_ARGUMENT,
                           "the machine's file cannot be read; choose a camera by its name");
        *source = file->sources[0];
        return WS_OK;
    }
    WS_LOCKED(&s->tools);
    for (const ws_found_camera *camera = s->found.items; camera < s->found.items + s->found.count; camera++)
        if (strcmp(name_of(&camera->source).text, name) == 0) {
            *source = camera->source;
            return WS_OK;
        }
    return WS_FAIL(err, WS_ERR_ARGUMENT,
                   "no such camera is plugged in; plug it in, and load this page again");
}

static json_t *cameras_json(ws_setup *s)
{
    WS_LOCKED(&s->cameras);
    search(s);
    json_t *list = json_array();
    for (const ws_found_camera *camera = s->found.items; camera < s->found.items + s->found.count; camera++)
        WS_JSON_APPEND(list, "{so so}", "name", ws_json_text(name_of(&camera->source).text), "title",
                       ws_json_text(camera->title));
    return list;
}

ws_status ws_setup_choices(ws_setup *setup, json_t **choices, ws_error *err)
{
    WS_LOCKED(&setup->draft);
    /* The draft of tools that are armed stays on the disk, for --make-safe. */
    ws_setup_stop(setup);
    json_auto_t *layouts = NULL;
    WS_TRY(ws_form_layouts(setup->path, &layouts, err));
    unlink(ws_draft_path(setup->path).text);
    ws_model *model = NULL;
    WS_TRY(ws_model_load(NULL, &model, err));
    *choices = json_pack("{sO so so}", "layouts", layouts, "cameras", cameras_json(setup), "crops",
                         ws_json_text(ws_model_describe(model)->crops));
    ws_model_free(model);
    return WS_OK;
}

static ws_status open_camera(ws_setup *s, const char *name, ws_error *err)
{
    if (s->camera && strcmp(s->camera_name.text, name) == 0)
        return WS_OK;
    replace_camera(s, NULL);
    WS_TRY(find_camera(s, name, &s->source, err));
    ws_camera *camera = NULL;
    WS_TRY(ws_camera_open(&s->source, &camera, err));
    s->camera_name = ws_path_of("%s", name);
    replace_camera(s, camera);
    return WS_OK;
}

ws_status ws_setup_look(ws_setup *setup, const char *camera, ws_image *picture, ws_error *err)
{
    search_once(setup);
    WS_LOCKED(&setup->cameras);
    if (setup->done)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "set-up is over");
    WS_TRY(open_camera(setup, camera, err));
    /* Frames queue up between two looks. */
    for (int stale = 0;; stale++) {
        const ws_capture *capture = NULL;
        WS_TRY(ws_camera_next(setup->camera, &capture, err));
        if (!capture) {
            replace_camera(setup, NULL);
            return WS_FAIL(err, WS_ERR_IO, "the recording has ended");
        }
        if (ws_clock_s() - capture->time_s < FRESH_S || stale == MOST_STALE_FRAMES)
            return ws_image_copy(&capture->frame, picture, err);
    }
}

/* With `draft` held. */
static ws_status read_form(ws_setup *s, const json_t *form, ws_machine_file **file, ws_error *err)
{
    const char *name = json_string_value(json_object_get(form, "camera"));
    const char *layout = json_string_value(json_object_get(form, "layout"));
    if (s->done)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "set-up is over");
    if (!name || !layout)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "choose a layout and a camera");
    if (strcmp(name, WS_OWN_LAYOUT) == 0)
        return strcmp(layout, name) == 0 ? ws_form_read(s->path, form, NULL, file, err)
                                         : WS_FAIL(err, WS_ERR_ARGUMENT, "choose a camera");
    ws_source_settings camera;
    search_once(s);
    WS_TRY(find_camera(s, name, &camera, err));
    return ws_form_read(s->path, form, &camera, file, err);
}

/* Takes over *file. */
static ws_status take_lines(ws_setup *s, ws_machine_file **file, uint32_t seen, ws_error *err)
{
    WS_LOCKED(&s->tools);
    if (s->stops != seen || s->done)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the tools were stopped meanwhile; arm again");
    (*file)->start_armed = false;
    WS_TRY(ws_safety_start(*file, s->quit, &s->safety, err));
    s->tried = *file;
    *file = NULL;
    s->armed_until_s = ws_clock_s() + ARMED_FOR_S;
    return WS_OK;
}

ws_status ws_setup_arm(ws_setup *setup, const json_t *form, uint32_t seen, ws_error *err)
{
    WS_LOCKED(&setup->draft);
    if (ws_setup_describe(setup).armed_tools > 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the tools are armed already");
    json_auto_t *real = WS_TRY_ALLOC(json_deep_copy(form), err);
    WS_JSON_ADD(real, "{ss}", "outputs", "gpio");
    WS_SCOPED(ws_machine_file_free_at) ws_machine_file *file = NULL;
    WS_TRY(read_form(setup, real, &file, err));
    return take_lines(setup, &file, seen, err);
}

ws_status ws_setup_fire(ws_setup *setup, int tool, ws_error *err)
{
    WS_LOCKED(&setup->tools);
    if (!setup->safety)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "arm the tools first");
    setup->armed_until_s = ws_clock_s() + ARMED_FOR_S;
    return ws_safety_test(setup->safety, tool, PULSE_S, err);
}

static ws_status keep_copy(const char *path, ws_error *err)
{
    WS_SCOPED_MEMORY uint8_t *bytes = NULL;
    size_t size = 0;
    WS_TRY(ws_file_read(path, MOST_FILE_BYTES, &bytes, &size, err));
    return ws_file_write(ws_unused_path(ws_path_of("%s.", path).text, "").text, bytes, size, WS_FILE_DURABLE,
                         err);
}

ws_status ws_setup_save(ws_setup *setup, const json_t *form, ws_error *err)
{
    WS_LOCKED(&setup->draft);
    ws_setup_stop(setup);
    WS_SCOPED(ws_machine_file_free_at) ws_machine_file *file = NULL;
    WS_TRY(read_form(setup, form, &file, err));
    ws_pass *pass = NULL;
    if (ws_pass_create(file, 1, &pass, err) != WS_OK)
        return WS_ERR_FORMAT;
    ws_pass_finish(pass, 0, &(ws_pass_result){0});
    /* Where the file is a link, the link stays. */
    ws_path real = ws_path_of("%s", setup->path);
    if (ws_is_file(setup->path) && realpath(setup->path, real.text))
        WS_TRY(keep_copy(setup->path, err));
    WS_TRY(ws_file_write(real.text, file->text, strlen(file->text), WS_FILE_DURABLE, err));
    setup->done = true;
    return WS_OK;
}

ws_status ws_setup_leave(ws_setup *setup, ws_error *err)
{
    if (!ws_is_file(setup->path))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "there is no machine yet; fill in the page, and save it");
    setup->done = true;
    return WS_OK;
}
