#include "data/sampling/stream.h"

#include <libdeflate.h>

#include "base/num.h"
#include "base/tasks.h"

struct ws_stream {
    ws_stream_options options;
    ws_rotation rotation;
    int64_t loading; /* the first turn of the present seek */
    ws_corpus_set window;
    ws_region memory;
};

ws_status ws_stream_create(const ws_stream_options *options, ws_stream **stream, ws_error *err)
{
    const int slots = ws_min(options->capacity, options->count);
    ws_region memory = {0};
    ws_stream *own = ws_region_alloc(&memory, 1, sizeof *own);
    ws_picture *pictures = ws_region_alloc(&memory, (size_t)slots, sizeof *pictures);
    const ws_picture **lists = ws_region_alloc(&memory, 2 * (size_t)slots, sizeof(ws_picture *));
    *stream = pictures && lists ? own : NULL;
    if (!*stream) {
        ws_region_free(&memory);
        return WS_FAIL_MEMORY(err);
    }
    ws_random random = {options->seed};
    *own = (ws_stream){
        .options = *options,
        .rotation = ws_rotation_start(options->count, slots, ws_random_below(&random, options->count)),
        .window = {.pictures = pictures, .loaded = {lists, slots}, .weedy = {lists + slots, 0}, .share = 1},
        .memory = memory};
    for (int i = 0; i < slots; i++)
        lists[i] = &pictures[i];
    return WS_OK;
}

void ws_stream_free(ws_stream *stream)
{
    if (!stream)
        return;
    for (int i = 0; i < stream->rotation.slots; i++)
        ws_image_free(&stream->window.pictures[i].image);
    ws_region memory = stream->memory;
    ws_region_free(&memory);
}

uint32_t ws_stream_checksum(const ws_stream *stream)
{
    const ws_stream_options *options = &stream->options;
    uint32_t sum = libdeflate_crc32(0, &options->working_size, sizeof options->working_size);
    for (int i = 0; i < options->count; i++)
        sum = libdeflate_crc32(sum, &options->frames[i].stamp, sizeof options->frames[i].stamp);
    return sum;
}

static ws_status load_turn(void *context, int task, int worker, ws_error *err)
{
    (void)worker;
    const ws_stream *stream = context;
    const ws_stream_options *options = &stream->options;
    const int64_t turn = stream->loading + task;
    const int frame = ws_rotation_item(&stream->rotation, turn);
    const uint32_t shift = (uint32_t)ws_random_stream(options->seed, (uint64_t)turn).state;
    return ws_soft_read(options->folder, &options->frames[frame], options->working_size, shift,
                        &stream->window.pictures[turn % stream->rotation.slots], err);
}

ws_status ws_stream_seek(ws_stream *stream, int64_t position, ws_pool *pool, ws_error *err)
{
    const int missing = ws_rotation_move(&stream->rotation, position, &stream->loading);
    const ws_status status = ws_tasks_run(pool, missing, load_turn, stream, err);
    if (status != WS_OK)
        stream->rotation.position = -1;
    else if (missing > 0)
        ws_corpus_set_list_weedy(&stream->window);
    return status;
}

ws_sample ws_stream_sample(const ws_stream *stream, int crop_size, ws_random *random)
{
    ws_corpus_set window = stream->window;
    ws_sample view = ws_sample_random(&(ws_corpus){.sets = &window, .count = 1}, crop_size, 0, 1, random);
    /* Pasting goes by each pixel's class, and would turn the teacher's doubt into speckle. */
    view.donor = (ws_placement){0};
    return view;
}
