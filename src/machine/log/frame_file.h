/* A frame on its way to a pass's images/, through a writer thread. */
#ifndef WS_MACHINE_LOG_FRAME_FILE_H
#define WS_MACHINE_LOG_FRAME_FILE_H

#include <weedsight/control.h>

#include "base/path.h"
#include "machine/log/writer_thread.h"

/* Copies the frame. The piece's kind is its camera. */
void ws_frame_file_send(ws_writer_thread *writer, const ws_control_input *frame, double distance_m);
/* On the writer's thread. Writes the piece as images/PREFIX1-000001500mm.jpg, which `path` gets. */
ws_status ws_frame_file_write(const char *pass_folder, const char *prefix, int camera, const void *piece,
                              ws_path *path, ws_error *err);

#endif
