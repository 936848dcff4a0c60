#include "label/machine_lesson.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/num.h"
#include "control/geometry/camera_model.h"
#include "image/listing.h"
#include "machine/calibration/amend.h"
#include "machine/log/teaching_frames.h"

enum { NAME_BYTES = 64, FRAME_BYTES = 64 << 20 };

bool ws_machine_can_be_taught(const ws_machine *machine)
{
    return machine->mode == WS_MODE_IN_CROP && *machine->crop && !*machine->detector;
}

/* From the machine file's folder. Of the crop's name it keeps what any file system and that file can hold. */
static ws_path lesson_name(const ws_machine_file *file, int number)
{
    char name[NAME_BYTES + 1] = "";
    const unsigned char *crop = (const unsigned char *)file->machine.crop;
    /* It stops early enough to finish a letter of several bytes. */
    for (int i = 0; crop[i] && i < ((crop[i] & 0xC0) == 0x80 ? NAME_BYTES : NAME_BYTES - 4); i++) {
        const int lower = crop[i] | 0x20;
        const bool plain =
            crop[i] >= 0x80 || (lower >= 'a' && lower <= 'z') || (crop[i] >= '0' && crop[i] <= '9');
        name[i] = (char)(plain ? crop[i] : '-');
    }
    return ws_path_of("lessons/%s-%d", name, number);
}

static ws_path lesson_folder(const ws_machine_file *file, int number)
{
    return ws_path_join(file->folder, lesson_name(file, number).text);
}

/* 0 if there is none. */
static int last_lesson(const ws_machine_file *file)
{
    int number = 0;
    while (ws_is_folder(lesson_folder(file, number + 1).text))
        number++;
    return number;
}

bool ws_machine_lesson_waits(const ws_machine_file *file)
{
    const int last = last_lesson(file);
    return last > 0 && !strstr(file->machine.model, ws_path_join(lesson_name(file, last).text, "").text);
}

/* The camera, from 0, that took a frame to teach from; or -1 for any other file. */
static int camera_of(const ws_machine *machine, const char *path)
{
    const char *name = ws_path_name(path);
    const size_t length = strlen(WS_TEACHING_FRAME_PREFIX);
    const long number =
        strncmp(name, WS_TEACHING_FRAME_PREFIX, length) == 0 ? strtol(name + length, NULL, 10) : 0;
    return number >= 1 && number <= machine->camera_count ? (int)number - 1 : -1;
}

/* The taps are durable, and would be worthless without their frames. */
static ws_status copy_durably(const char *from, const char *folder, ws_error *err)
{
    WS_SCOPED_MEMORY uint8_t *bytes = NULL;
    size_t size = 0;
    WS_TRY(ws_file_read(from, FRAME_BYTES, &bytes, &size, err));
    return ws_file_write(ws_path_join(folder, ws_path_name(from)).text, bytes, size, WS_FILE_DURABLE, err);
}

static ws_status copy_frames(const ws_machine_lesson *lesson, const char *pass_folder, ws_error *err)
{
    const ws_path images = ws_path_join(lesson->folder.text, "images");
    WS_SCOPED(ws_listing_free) ws_listing frames = {0};
    WS_TRY(ws_listing_read(ws_path_join(pass_folder, "images").text, WS_MEDIA_IMAGE, &frames, err));
    WS_TRY(ws_make_folder(images.text, err));
    for (int i = 0; i < frames.count; i++)
        if (camera_of(&lesson->file->machine, frames.paths[i]) >= 0)
            WS_TRY(copy_durably(frames.paths[i], images.text, err));
    return WS_OK;
}

/* The machine's rows that the camera sees, in its pixels. Returns their number. */
static int rows_in_view(const ws_machine *machine, const ws_camera_settings *camera, double mm_per_pixel,
                        ws_row_line lines[WS_MAX_ROWS])
{
    const ws_camera_model model = ws_camera_model_of(camera);
    ws_ground_box view;
    if (!ws_camera_view(camera, &view))
        return 0;
    const double quarter_mm = (view.front_mm - view.rear_mm) / 4;
    int count = 0;
    for (const ws_row_settings *row = machine->rows; row < machine->rows + machine->row_count; row++) {
        ws_xy rear, front;
        if (row->x_mm + row->width_mm / 2 > view.left_mm && row->x_mm - row->width_mm / 2 < view.right_mm &&
            ws_camera_to_pixel(&model, (ws_xy){row->x_mm, view.rear_mm + quarter_mm}, &rear) &&
            ws_camera_to_pixel(&model, (ws_xy){row->x_mm, view.front_mm - quarter_mm}, &front))
            lines[count++] = (ws_row_line){{(float)rear.x + 0.5F, (float)front.x + 0.5F},
                                           {(float)rear.y + 0.5F, (float)front.y + 0.5F},
                                           (float)(row->width_mm / mm_per_pixel)};
    }
    return count;
}

ws_status ws_machine_frames_add(const ws_machine *machine, const char *folder, ws_lesson *to, ws_error *err)
{
    WS_SCOPED(ws_listing_free) ws_listing frames = {0};
    WS_TRY(ws_listing_read(ws_path_join(folder, "images").text, WS_MEDIA_IMAGE, &frames, err));
    for (int i = 0; i < frames.count; i++) {
        const int number = camera_of(machine, frames.paths[i]);
        const ws_camera_settings *camera = &machine->cameras[ws_max(number, 0)];
        ws_row_line rows[WS_MAX_ROWS];
        ws_picture_facts facts = {.mm_per_pixel = camera->height_mm / camera->lens.focal_x_px, .rows = rows};
        if (number >= 0 || machine->camera_count == 1)
            facts.row_count = rows_in_view(machine, camera, facts.mm_per_pixel, rows);
        WS_TRY(ws_lesson_add(to, frames.paths[i], &facts, err));
    }
    return WS_OK;
}

static ws_status add_frames(const void *context, ws_lesson *to, ws_error *err)
{
    const ws_machine_lesson *lesson = context;
    return ws_machine_frames_add(&lesson->file->machine, lesson->folder.text, to, err);
}

ws_status ws_machine_lesson_open(const ws_machine_file *file, const char *pass_folder,
                                 ws_machine_lesson *lesson, ws_error *err)
{
    *lesson = (ws_machine_lesson){.file = file};
    lesson->folder = lesson_folder(file, last_lesson(file) + (pass_folder != NULL));
    lesson->taps = ws_path_join(lesson->folder.text, "taps.csv");
    lesson->model = ws_unused_path(ws_path_join(lesson->folder.text, "model").text, ".onnx");
    lesson->plan =
        (ws_lesson_plan){.options = {.crop = file->machine.crop, .taps = lesson->taps.text, .seed = 1},
                         .add_pictures = add_frames,
                         .context = lesson,
                         .output = lesson->model.text};
    return pass_folder ? copy_frames(lesson, pass_folder, err) : WS_OK;
}

ws_status ws_machine_lesson_adopt(const ws_machine_lesson *lesson, const char *path, ws_path *kept,
                                  ws_error *err)
{
    /* A threshold in the file was chosen for the old model. */
    const ws_amendment changes[] = {ws_amendment_of("model", "lessons/%s/%s",
                                                    ws_path_name(lesson->folder.text),
                                                    ws_path_name(lesson->model.text)),
                                    {.key = "weed_threshold"}};
    return ws_machine_file_amend(path, "machine", 0, changes, WS_COUNT(changes), kept, err);
}
