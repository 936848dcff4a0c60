/* Cameras and recordings of every kind, as frames stamped with the time of their capture. */
#ifndef WS_DEVICE_CAMERA_H
#define WS_DEVICE_CAMERA_H

#include "device/source.h"

typedef struct ws_camera ws_camera;

/* `settings` must outlive the camera. */
ws_status ws_camera_open(const ws_source_settings *settings, ws_camera **camera, ws_error *err);
void ws_camera_close(ws_camera *camera);

/* Waits for a frame of the size in the settings. A recording comes at its own pace, and sets *capture to NULL
 * at its end. After an error, the next call starts a live camera again. */
ws_status ws_camera_next(ws_camera *camera, const ws_capture **capture, ws_error *err);
/* Whether it can come back after an error, as a recording cannot. */
bool ws_camera_is_live(const ws_camera *camera);
/* From any thread: makes that call and all later ones fail with WS_ERR_INTERRUPTED. */
void ws_camera_interrupt(ws_camera *camera);

#endif
