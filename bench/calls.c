/* For bench.scale: calls one of the public functions that no command reaches, on each frame of a recording.
 * The row for ws_rgbd_next tells what the reading costs. */
#include <stdio.h>
#include <string.h>

#include <weedsight/detect.h>
#include <weedsight/rgbd.h>
#include <weedsight/segment.h>

#include "base/error.h"
#include "base/num.h"
#include "base/path.h"

typedef struct job {
    const char *folder;
    const char *file; /* a model to load, or a path to write */
    ws_rgbd_stream *stream;
    const ws_rgbd_frame *frame;
    ws_depth depth;
    ws_registration *registration;
    ws_model *model;
    ws_segmenter *segmenter;
    ws_detector *detector;
} job;

static ws_status nothing(job *run, ws_error *err)
{
    (void)run, (void)err;
    return WS_OK;
}

static ws_status fill_depth(job *run, ws_error *err)
{
    const ws_depth *raw = &run->frame->depth;
    WS_TRY(ws_depth_reserve(&run->depth, raw->width, raw->height, raw->unit_mm, err));
    memcpy(run->depth.values, raw->values, (size_t)raw->width * (size_t)raw->height * sizeof *raw->values);
    return ws_depth_fill(&run->depth, WS_FILL_NEIGHBOURS, err);
}

static ws_status register_depth(job *run, ws_error *err)
{
    const ws_intrinsics lens = ws_rgbd_stream_camera(run->stream)->colour;
    const ws_rgbd_camera camera = {lens, 1, true, lens, {1, 0, 0, 0, 1, 0, 0, 0, 1}, {15, 0, 0}};
    if (!run->registration)
        WS_TRY(ws_registration_create(&camera, &run->registration, err));
    return ws_depth_register(run->registration, &run->frame->depth, &run->depth, err);
}

static ws_status write_depth(job *run, ws_error *err)
{
    return ws_depth_write(run->file, &run->frame->depth, err);
}

static ws_status segment_file(job *run, ws_error *err)
{
    if (!run->segmenter) {
        WS_TRY(ws_model_load(run->file, &run->model, err));
        WS_TRY(ws_segmenter_create(run->model, &(ws_segment_options){.threads = 1}, &run->segmenter, err));
    }
    const ws_path path = ws_path_of("%s/images/%s", run->folder, run->frame->name);
    return ws_segment_file(run->segmenter, path.text, &(ws_segmentation){0}, err);
}

static ws_status detect_file(job *run, ws_error *err)
{
    if (!run->detector) {
        WS_TRY(ws_model_load(run->file, &run->model, err));
        WS_TRY(ws_detector_create(run->model, &(ws_detect_options){.threads = 1}, &run->detector, err));
    }
    const ws_path path = ws_path_of("%s/images/%s", run->folder, run->frame->name);
    return ws_detect_file(run->detector, path.text, &(ws_detections){0}, err);
}

static const struct {
    const char *name;
    ws_status (*call)(job *run, ws_error *err);
} functions[] = {
    {"ws_rgbd_next", nothing},       {"ws_depth_fill", fill_depth},     {"ws_depth_register", register_depth},
    {"ws_depth_write", write_depth}, {"ws_segment_file", segment_file}, {"ws_detect_file", detect_file}};

static ws_status call_on_frames(const char *name, job *run, ws_error *err)
{
    int which = 0;
    while (strcmp(name, functions[which].name) != 0)
        if (++which == WS_COUNT(functions))
            return WS_FAIL(err, WS_ERR_ARGUMENT, "%s is not one of the functions that are timed here", name);
    WS_TRY(ws_rgbd_open(run->folder, &run->stream, err));
    for (;;) {
        WS_TRY(ws_rgbd_next(run->stream, &run->frame, err));
        if (!run->frame)
            return WS_OK;
        WS_TRY(functions[which].call(run, err));
    }
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: calls FUNCTION RECORDING FILE\n", stderr);
        return 2;
    }
    job run = {.folder = argv[2], .file = argv[3]};
    ws_error err;
    const ws_status status = call_on_frames(argv[1], &run, &err);
    if (status != WS_OK)
        fprintf(stderr, "%s\n", err.message);
    ws_detector_free(run.detector);
    ws_segmenter_free(run.segmenter);
    ws_model_free(run.model);
    ws_registration_free(run.registration);
    ws_depth_free(&run.depth);
    ws_rgbd_close(run.stream);
    return status != WS_OK;
}
