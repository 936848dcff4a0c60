/* Turning videos and RGB-D recordings into a folder of images to label. */
#ifndef WS_DATA_OVERLAP_FRAMES_H
#define WS_DATA_OVERLAP_FRAMES_H

#include "base/tasks.h"
#include "data/overlap/frame_picker.h"

typedef enum ws_edge { WS_EDGE_LEFT, WS_EDGE_TOP, WS_EDGE_RIGHT, WS_EDGE_BOTTOM, WS_EDGES } ws_edge;

typedef struct ws_frames_options {
    /* Videos, folders of them, and RGB-D recordings. "-" is standard input. */
    const char *const *inputs;
    int input_count;
    bool rgbd;                            /* whether pipes carry raw RGB-D, and not Y4M */
    int every;                            /* 1 to look at each frame */
    double most_overlap, least_sharpness; /* as in ws_picker */
    double cut[WS_EDGES];                 /* the shares of the width and height that are cut away */
    /* Gets the message of an input that fails. The rest is finished. */
    void (*complain)(const char *message);
} ws_frames_options;

/* Writes FOLDER/images/RECORDING_FRAME.jpg and, for RGB-D, depth/ and camera.json. `folder` must be empty.
 * Fails at the end if there was a complaint, and keeps what it wrote. */
ws_status ws_frames_extract(const ws_frames_options *options, const char *folder, const ws_job *job,
                            ws_picked *picked, ws_error *err);

#endif
