#include "machine/log/frame_file.h"

#include "base/file.h"
#include "image/codec.h"
#include "machine/log/recording.h"

/* A model must not tell a saved frame from a live one. */
enum { JPEG_QUALITY = WS_JPEG_FULL_COLOUR };

/* Its pixels follow it. */
typedef struct saved_frame {
    ws_frame frame;
    double distance_m;
} saved_frame;

void ws_frame_file_send(ws_writer_thread *writer, const ws_control_input *frame, double distance_m)
{
    const ws_frame *colour = &frame->frame.colour;
    saved_frame *saved = ws_writer_thread_reserve(
        writer, frame->camera,
        sizeof *saved + ws_frame_packed_bytes(colour->format, colour->width, colour->height));
    if (!saved)
        return;
    *saved = (saved_frame){ws_frame_pack(colour, (uint8_t *)(saved + 1)), distance_m};
    ws_writer_thread_send(writer);
}

ws_status ws_frame_file_write(const char *pass_folder, const char *prefix, int camera, const void *piece,
                              ws_path *path, ws_error *err)
{
    const saved_frame *saved = piece;
    const ws_path folder = ws_path_join(pass_folder, "images");
    WS_TRY(ws_check_room_for_pictures(pass_folder, err));
    WS_TRY(ws_make_folder(folder.text, err));
    *path = ws_path_of("%s/%s%d-%09.0fmm.jpg", folder.text, prefix, camera + 1, 1000 * saved->distance_m);
    return ws_jpeg_write(path->text, &saved->frame, JPEG_QUALITY, err);
}
