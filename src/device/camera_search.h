/* Finding the cameras that are plugged in, with settings that suit each. */
#ifndef WS_DEVICE_CAMERA_SEARCH_H
#define WS_DEVICE_CAMERA_SEARCH_H

#include "device/source.h"

enum { WS_MOST_FOUND_CAMERAS = 16 };

typedef struct ws_found_camera {
    char title[64]; /* for people; it need not be UTF-8 */
    ws_source_settings source;
} ws_found_camera;

/* Start with {0}. */
typedef struct ws_found_cameras {
    ws_found_camera items[WS_MOST_FOUND_CAMERAS];
    int count;
} ws_found_cameras;

/* Adds a Pi's own cameras, and then those on USB that are not in use. May take a few seconds. */
void ws_cameras_find(ws_found_cameras *found);
/* Adds those in the output of 'rpicam-vid --list-cameras', which it cuts into lines. Each gets the smallest
 * of the sensor's modes that have the widest view at the usual frame rate. */
void ws_cameras_from_listing(char *listing, ws_found_cameras *found);

#endif
