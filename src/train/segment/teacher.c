#include "train/segment/teacher.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/num.h"
#include "base/path.h"
#include "base/stamp.h"
#include "batch/inputs.h"
#include "data/sampling/leaks.h"
#include "image/video.h"
#include "train/loop/output.h"
#include "vision/model/model.h"
#include "vision/segment/segmenter.h"

/* The window of frames. Its size does not depend on the computer, so that the model does not. */
enum { MAX_WINDOW = 256, MIN_WINDOW = 16, WINDOW_BYTES = 400 * 1000 * 1000 };

/* Of a video's frames that are taken, each `count`th from the `index`th on. An image has one such part. */
typedef struct part {
    int input, index, count;
} part;

struct ws_teacher {
    const ws_teaching *teaching;
    ws_pool *pool;
    const ws_progress *progress;
    ws_model *model;
    uint64_t model_stamp;
    ws_slices data;
    ws_overlap overlap;
    ws_inputs inputs;
    ws_soft_frame *frames; /* taught->frames of them */
    int capacity;
    ws_stream *stream;

    /* While labelling. */
    ws_taught *taught;
    int working_size;
    ws_path folder;
    part part; /* the present one */
    ws_segmenter *segmenter;
    ws_image image;

    /* While the ranks share the labelling. */
    bool sharing;
    part *parts;
    ws_rank_tasks rank_tasks;
    int computed_by_all;
};

static uint64_t stamp_of_model(const ws_model *model)
{
    uint64_t stamp =
        ws_stamp_number(ws_model_combine(model), (uint64_t)ws_model_describe(model)->working_size);
    for (int i = 0; i < ws_model_member_count(model); i++) {
        const ws_graph *graph = ws_model_member(model, i);
        for (const ws_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
            stamp = ws_stamp_number(
                stamp, libdeflate_crc32(node->op, node->inputs, (size_t)node->input_count * sizeof(int)));
        for (const ws_tensor *t = graph->tensors; t < graph->tensors + graph->tensor_count; t++)
            if (t->data)
                stamp = ws_stamp_number(
                    stamp, libdeflate_crc32(0, t->data, ws_shape_count(&t->shape) * ws_dtype_size(t->type)));
    }
    return stamp;
}

/* By the place and not the content, so that an input that changes replaces its old labels. */
static uint64_t key_of_path(const char *path)
{
    char full[PATH_MAX];
    return ws_stamp_text(0, realpath(path, full) ? full : path);
}

ws_status ws_teacher_check_output(const ws_teacher *teacher, const char *output, ws_error *err)
{
    const char *source = teacher->teaching->teacher;
    if (!ws_is_folder(source))
        return ws_output_check(output, source, err);
    for (int i = 0; i < ws_model_member_count(teacher->model); i++)
        WS_TRY(ws_output_check(output, ws_member_path(source, i).text, err));
    return WS_OK;
}

static ws_status load(const ws_teaching *teaching, const ws_corpus_options *data, ws_pool *pool,
                      const ws_progress *progress, ws_teacher **teacher, ws_error *err)
{
    ws_teacher *own = *teacher = malloc(sizeof *own);
    if (!own)
        return WS_FAIL_MEMORY(err);
    *own = (ws_teacher){.teaching = teaching, .pool = pool, .progress = progress};
    for (int i = 0; i < teaching->input_count; i++)
        if (strcmp(teaching->inputs[i], "-") == 0)
            return WS_FAIL(err, WS_ERR_ARGUMENT,
                           "unlabelled frames are read more than once; save standard input to a file");
    WS_TRY(ws_model_load(teaching->teacher, &own->model, err));
    own->model_stamp = stamp_of_model(own->model);
    WS_TRY(ws_inputs_collect(teaching->inputs, teaching->input_count, &own->inputs, err));
    /* A mistyped path is better told now than after hours of training without it. */
    for (int i = 0; i < own->inputs.count; i++)
        if (own->inputs.items[i].problem)
            return WS_FAIL(err, WS_ERR_IO, "%s", own->inputs.items[i].problem);
    WS_TRY(ws_slices_open(data, pool, &own->data, err));
    return ws_overlap_open(&own->data, &own->overlap, err);
}

ws_status ws_teacher_open(const ws_teaching *teaching, const ws_corpus_options *data, ws_pool *pool,
                          const ws_progress *progress, ws_teacher **teacher, ws_error *err)
{
    WS_TRY(load(teaching, data, pool, progress, teacher, err));
    ws_teacher *own = *teacher;
    return ws_overlap_find_copies(&own->overlap, &own->inputs,
                                  &(ws_job){.pool = pool, .progress.stop = data->stop}, err);
}

void ws_teacher_free(ws_teacher *teacher)
{
    if (!teacher)
        return;
    ws_stream_free(teacher->stream);
    free(teacher->frames);
    free(teacher->parts);
    ws_segmenter_free(teacher->segmenter);
    ws_image_free(&teacher->image);
    ws_inputs_free(&teacher->inputs);
    ws_region_free(&teacher->overlap.memory);
    ws_slices_free(&teacher->data);
    ws_model_free(teacher->model);
    free(teacher);
}

const ws_model *ws_teacher_model(const ws_teacher *teacher)
{
    return teacher->model;
}

static ws_status keep(ws_teacher *own, const ws_soft_frame *frame, ws_error *err)
{
    if (own->taught->frames == own->capacity) {
        const int capacity = ws_max(64, 2 * own->capacity);
        ws_soft_frame *frames =
            WS_TRY_ALLOC(reallocarray(own->frames, (size_t)capacity, sizeof *frames), err);
        own->frames = frames;
        own->capacity = capacity;
    }
    own->frames[own->taught->frames++] = *frame;
    return WS_OK;
}

static ws_status label(ws_teacher *own, const ws_soft_frame *frame, const ws_image *image, ws_error *err)
{
    ws_segmentation answer;
    WS_TRY(ws_segment_image(own->segmenter, image, &answer, err));
    own->taught->computed++;
    return ws_soft_write(own->folder.text, frame, &image->frame, own->working_size, &answer.probabilities,
                         err);
}

/* `done` is the share of the present input. */
static ws_status go_on(const ws_teacher *own, double done, ws_error *err)
{
    ws_progress_show(own->progress, (own->part.input + done) / own->inputs.count, "soft labels for %d frames",
                     own->taught->frames);
    return ws_progress_stopped(own->progress)
               ? WS_FAIL(err, WS_ERR_INTERRUPTED,
                         "stopped while labelling; run the same command again to go on from there")
               : WS_OK;
}

static ws_status skip(const ws_teacher *own, const ws_error *problem)
{
    own->taught->failed++;
    if (!own->sharing)
        ws_progress_note(own->progress, "Skipped: %s", problem->message);
    return WS_OK;
}

static ws_status label_video(ws_teacher *own, const char *path, const ws_soft_frame *file, ws_error *err)
{
    ws_error problem;
    ws_video *video = NULL;
    if (ws_video_open(path, &video, &problem) != WS_OK)
        return skip(own, &problem);
    const int64_t count = ws_video_frame_count(video);
    ws_status status = WS_OK;
    for (int64_t i = 0; status == WS_OK; i++) {
        const ws_frame *pixels = NULL;
        if (ws_video_next(video, &pixels, &problem) != WS_OK) {
            skip(own, &problem);
            break;
        }
        if (!pixels)
            break;
        status = go_on(own, i < count ? (double)i / (double)count : 0, err);
        if (status != WS_OK || i % own->teaching->every != 0 ||
            i / own->teaching->every % own->part.count != own->part.index)
            continue;
        if (ws_overlap_frame(&own->overlap, path, i)) {
            own->taught->left_out++;
            continue;
        }
        const uint64_t stamp = ws_stamp_number(file->stamp, (uint64_t)own->working_size);
        const ws_soft_frame frame = {NULL, ws_stamp_number(file->key, (uint64_t)i),
                                     ws_stamp_number(stamp, (uint64_t)i)};
        if (!ws_soft_present(own->folder.text, &frame))
            status = label(
                own, &frame,
                &(ws_image){.frame = *pixels, .full_width = pixels->width, .full_height = pixels->height},
                err);
        if (status == WS_OK)
            status = keep(own, &frame, err);
    }
    ws_video_close(video);
    return status;
}

static ws_status label_input(ws_teacher *own, const ws_input *input, ws_error *err)
{
    WS_TRY(go_on(own, 0, err));
    ws_error problem;
    uint64_t checksum = 0;
    if (ws_file_checksum(input->path, &checksum, &problem) != WS_OK)
        return skip(own, &problem);
    const ws_soft_frame file = {input->path, key_of_path(input->path),
                                ws_stamp_number(own->model_stamp, checksum)};
    if (input->video)
        return label_video(own, input->path, &file, err);
    if (own->overlap.copies[own->part.input] || ws_overlap_image(&own->overlap, input->path, checksum)) {
        own->taught->left_out++;
        return WS_OK;
    }
    if (!ws_soft_present(own->folder.text, &file)) {
        if (ws_segmenter_read(own->segmenter, input->path, &own->image, &problem) != WS_OK)
            return skip(own, &problem);
        WS_TRY(label(own, &file, &own->image, err));
    }
    return keep(own, &file, err);
}

static ws_status label_part(void *context, int task, ws_error *err)
{
    ws_teacher *own = context;
    own->part = own->parts[task];
    own->taught->computed = 0;
    WS_TRY(label_input(own, &own->inputs.items[own->part.input], err));
    return ws_ranks_post(own->teaching->ranks, &own->rank_tasks, &own->taught->computed, sizeof(int), err);
}

static ws_status count_computed(void *context, const void *bytes, size_t size, ws_error *err)
{
    (void)size, (void)err;
    ((ws_teacher *)context)->computed_by_all += *(const int *)bytes;
    return WS_OK;
}

/* Each part decodes its whole video, so videos are only divided while there are too few to go round. */
static ws_status plan_parts(ws_teacher *own, ws_error *err)
{
    const ws_inputs *inputs = &own->inputs;
    const int ranks = ws_ranks_count(own->teaching->ranks);
    int videos = 0;
    for (int i = 0; i < inputs->count; i++)
        videos += inputs->items[i].video;
    const int per_video = ws_clamp(4 * ranks / ws_max(videos, 1), 1, ranks);
    own->parts = WS_TRY_ALLOC(
        calloc((size_t)inputs->count + (size_t)videos * (size_t)per_video + 1, sizeof *own->parts), err);
    own->rank_tasks = (ws_rank_tasks){0, own, label_part, count_computed};
    for (int i = 0; i < inputs->count; i++)
        for (part next = {i, 0, inputs->items[i].video ? per_video : 1}; next.index < next.count;
             next.index++)
            own->parts[own->rank_tasks.tasks++] = next;
    return WS_OK;
}

/* Only fills the folder. The leader then lists the frames as it would alone, and finds their labels there. */
static ws_status label_together(ws_teacher *own, ws_error *err)
{
    const ws_ranks *ranks = own->teaching->ranks;
    WS_TRY(ws_inputs_compare(&own->inputs, ranks, err));
    WS_TRY(ws_ranks_share(ranks, own->overlap.copies, (size_t)own->inputs.count * sizeof(bool), err));
    WS_TRY(ws_ranks_share(ranks, &own->working_size, sizeof own->working_size, err));
    WS_TRY(ws_ranks_share(ranks, &own->folder, sizeof own->folder, err));
    WS_TRY(ws_ranks_check_file(ranks, own->folder.text, err));
    WS_TRY(plan_parts(own, err));
    own->sharing = true;
    WS_TRY(ws_ranks_scatter(ranks, &own->rank_tasks, err));
    own->sharing = false;
    *own->taught = (ws_taught){.computed = own->computed_by_all};
    return WS_OK;
}

static ws_status start_segmenter(ws_teacher *own, ws_error *err)
{
    const ws_segmenter_setup setup = {.pool = own->pool, .weed_threshold = WS_MOST_LIKELY, .any_field = true};
    return ws_segmenter_create_on(own->model, &setup, &own->segmenter, err);
}

static ws_status label_all(ws_teacher *own, ws_error *err)
{
    WS_TRY(ws_make_folder(own->folder.text, err));
    WS_TRY(start_segmenter(own, err));
    if (ws_ranks_count(own->teaching->ranks) > 1)
        WS_TRY(label_together(own, err));
    for (own->part = (part){.count = 1}; own->part.input < own->inputs.count; own->part.input++)
        WS_TRY(label_input(own, &own->inputs.items[own->part.input], err));
    /* Training needs the memory. */
    ws_segmenter_free(own->segmenter);
    own->segmenter = NULL;
    ws_image_free(&own->image);
    return WS_OK;
}

ws_status ws_teacher_label(ws_teacher *teacher, int working_size, uint64_t seed, ws_stream **stream,
                           ws_taught *taught, ws_error *err)
{
    *taught = (ws_taught){0};
    teacher->taught = taught;
    teacher->working_size = working_size;
    teacher->folder = ws_path_of("%s", teacher->teaching->folder);
    WS_TRY(label_all(teacher, err));
    if (taught->left_out > 0)
        ws_progress_note(
            teacher->progress,
            "Left out %d unlabelled frames: by their names or pixels they are set aside or in val, "
            "and would flatter the scores",
            taught->left_out);
    if (taught->frames == 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "no unlabelled frame can be used; name other images or videos");
    const char *folder = teacher->teaching->folder;
    ws_progress_note(teacher->progress,
                     "%d unlabelled frames to train on; the soft labels of %d were in %s already",
                     taught->frames, taught->frames - taught->computed, folder);
    const double bytes = ws_picture_bytes(ws_soft_short_side(working_size));
    const int capacity = ws_clamp((int)(WINDOW_BYTES / bytes), MIN_WINDOW, MAX_WINDOW);
    const ws_stream_options options = {folder, teacher->frames, taught->frames, working_size, capacity, seed};
    WS_TRY(ws_stream_create(&options, &teacher->stream, err));
    *stream = teacher->stream;
    return WS_OK;
}

ws_status ws_teacher_assist(const ws_teaching *teaching, const ws_corpus_options *data, ws_pool *pool,
                            const ws_progress *progress, ws_error *err)
{
    ws_teacher *own = NULL;
    ws_taught taught = {0};
    ws_status status = load(teaching, data, pool, progress, &own, err);
    if (status == WS_OK) {
        own->taught = &taught;
        own->overlap.copies = ws_region_alloc(&own->overlap.memory, (size_t)own->inputs.count, sizeof(bool));
        status = own->overlap.copies ? start_segmenter(own, err) : WS_FAIL_MEMORY(err);
    }
    if (status == WS_OK)
        status = label_together(own, err);
    ws_teacher_free(own);
    return status;
}

ws_status ws_teacher_compare(const ws_teacher *teacher, const ws_model *student, ws_agreement *agreement,
                             ws_error *err)
{
    return ws_agreement_of(teacher->model, student, &teacher->data, teacher->pool, teacher->progress,
                           agreement, err);
}
