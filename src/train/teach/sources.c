#include "train/teach/sources.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/num.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "image/codec.h"
#include "image/listing.h"
#include "image/video.h"
#include "train/teach/mosaic_pieces.h"
#include "vision/model/input_layout.h"

enum { USUAL_PICTURES = 40, MOST_TAPPED_PICTURES = 300 };

WS_DEFINE_RELEASE_AT(ws_video, ws_video_close)

static ws_status add_source(ws_lesson *lesson, const char *path, ws_lesson_source source,
                            const ws_picture_facts *facts, ws_error *err)
{
    if (lesson->studied)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%s: add all pictures before they are studied", path);
    source.path = WS_TRY_ALLOC(ws_region_strdup(&lesson->memory, path), err);
    source.facts.mm_per_pixel =
        facts && facts->mm_per_pixel != 0 ? facts->mm_per_pixel : lesson->options.mm_per_pixel;
    WS_TRY(ws_ground_scale_check(source.facts.mm_per_pixel, err));
    if (facts && facts->row_count > 0) {
        ws_row_line *rows =
            WS_TRY_ALLOC(ws_region_alloc(&lesson->memory, (size_t)facts->row_count, sizeof *rows), err);
        for (int i = 0; i < facts->row_count; i++) {
            const ws_row_line row = rows[i] = facts->rows[i];
            const float length = hypotf(row.x[1] - row.x[0], row.y[1] - row.y[0]);
            if (!(length > 0 && row.width_px > 0 && isfinite(length + row.width_px)))
                return WS_FAIL(err, WS_ERR_ARGUMENT, "%s: a row needs two different points and a width",
                               path);
        }
        source.facts.rows = rows;
        source.facts.row_count = facts->row_count;
    }
    return WS_APPEND(&lesson->memory, lesson->sources, lesson->source_count, source) ? WS_OK
                                                                                     : WS_FAIL_MEMORY(err);
}

static int pictures_wanted(const ws_lesson *lesson)
{
    return lesson->options.max_pictures > 0 ? lesson->options.max_pictures : USUAL_PICTURES;
}

static ws_status add_file(ws_lesson *lesson, const char *path, const ws_picture_facts *facts, ws_error *err)
{
    bool mosaic = false;
    WS_TRY(ws_mosaic_pieces_add(lesson, path, pictures_wanted(lesson), ws_lesson_add_frame, &mosaic, err));
    if (mosaic)
        return WS_OK;
    return add_source(lesson, path, (ws_lesson_source){.video = ws_media_of_file(path) == WS_MEDIA_VIDEO},
                      facts, err);
}

ws_status ws_lesson_add(ws_lesson *lesson, const char *path, const ws_picture_facts *facts, ws_error *err)
{
    const int kinds = WS_MEDIA_IMAGE | WS_MEDIA_VIDEO;
    struct stat file;
    if (stat(path, &file) != 0)
        return WS_FAIL(err, WS_ERR_IO, "%s: %s", path, strerror(errno));
    if (S_ISREG(file.st_mode))
        return add_file(lesson, path, facts, err);
    if (!S_ISDIR(file.st_mode))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s: a stream cannot be taught from; save it as a file",
                       path);
    const ws_path inner = ws_path_join(path, "images");
    WS_SCOPED(ws_listing_free) ws_listing listing = {0};
    WS_TRY(ws_listing_read(ws_folder_holds(inner.text, kinds) ? inner.text : path, kinds, &listing, err));
    if (listing.count == 0)
        return WS_FAIL(err, WS_ERR_IO,
                       "%s: there are no pictures or videos in this folder, or in its images/", path);
    for (int i = 0; i < listing.count; i++)
        WS_TRY(add_file(lesson, listing.paths[i], facts, err));
    return WS_OK;
}

ws_status ws_lesson_add_frame(ws_lesson *lesson, const char *name, const ws_frame *frame,
                              const ws_picture_facts *facts, ws_error *err)
{
    WS_TRY(WS_WITHIN(ws_frame_check(frame, err), err, "%s", name));
    const size_t bytes = ws_frame_packed_bytes(frame->format, frame->width, frame->height);
    uint8_t *pixels = WS_TRY_ALLOC(ws_region_alloc(&lesson->memory, bytes, 1), err);
    return add_source(lesson, name, (ws_lesson_source){.frame = ws_frame_pack(frame, pixels)}, facts, err);
}

typedef struct source_reader {
    ws_lesson *lesson;
    ws_lesson_source **by_name;
    ws_offered_picture *picked;
    int count;
    ws_image decoded;
    ws_region memory;
} source_reader;

static void free_reader(source_reader *r)
{
    ws_image_free(&r->decoded);
    ws_region_free(&r->memory);
}

static int file_name_order(const void *a, const void *b)
{
    return strcmp(ws_path_name((*(ws_lesson_source *const *)a)->path),
                  ws_path_name((*(ws_lesson_source *const *)b)->path));
}

static ws_status name_sources(source_reader *r, ws_error *err)
{
    ws_lesson *lesson = r->lesson;
    const int count = lesson->source_count;
    ws_lesson_source **sorted = r->by_name =
        (ws_lesson_source **)WS_TRY_ALLOC(ws_region_alloc(&r->memory, (size_t)count, sizeof(void *)), err);
    for (int i = 0; i < count; i++)
        sorted[i] = &lesson->sources[i];
    qsort((void *)sorted, (size_t)count, sizeof(void *), file_name_order);
    for (int i = 0; i < count; i++) {
        const bool shared = (i > 0 && file_name_order(sorted + i - 1, sorted + i) == 0) ||
                            (i + 1 < count && file_name_order(sorted + i, sorted + i + 1) == 0);
        char name[WS_TEXT_BYTES];
        ws_text_printable(shared ? sorted[i]->path : ws_path_name(sorted[i]->path), name, sizeof name);
        sorted[i]->name = WS_TRY_ALLOC(ws_region_strdup(&lesson->memory, name), err);
    }
    return WS_OK;
}

/* Finds the source that `image` names, by its path, its file's name, or that without its extension. Returns
 * how many fit equally well. */
static int find_source(const source_reader *r, const char *image, int *source)
{
    const char *slash = strrchr(image, '\\'), *name = ws_path_name(slash ? slash + 1 : image);
    const size_t length = strlen(name);
    int first = 0, best = 0, found = 0;
    for (int end = r->lesson->source_count; first < end;) {
        const int middle = (first + end) / 2;
        if (strcmp(ws_path_name(r->by_name[middle]->path), name) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    for (int i = first; i < r->lesson->source_count; i++) {
        const char *path = r->by_name[i]->path, *own = ws_path_name(path);
        if (strncmp(own, name, length) != 0 || (unsigned char)own[length] > '.')
            break;
        const int fit = strcmp(path, image) == 0 ? 3 : !own[length] ? 2 : strrchr(own, '.') == own + length;
        found = fit > best ? 1 : found + (fit == best && fit > 0 && fit < 3);
        if (fit > best)
            *source = (int)(r->by_name[i] - r->lesson->sources);
        best = ws_max(best, fit);
    }
    return found;
}

static ws_status pick(source_reader *r, ws_offered_picture picked, ws_error *err)
{
    return WS_APPEND(&r->memory, r->picked, r->count, picked) ? WS_OK : WS_FAIL_MEMORY(err);
}

static ws_status pick_tapped(source_reader *r, ws_plant_tap *tap, ws_error *err)
{
    tap->source = tap->frame = tap->plant = -1;
    int found = find_source(r, tap->image, &tap->source);
    const char *mark = strrchr(tap->image, '#');
    if (found == 0 && mark && mark[1] && strlen(mark) < 10 && !mark[1 + strspn(mark + 1, "0123456789")]) {
        found = find_source(r, ws_path_of("%.*s", (int)(mark - tap->image), tap->image).text, &tap->source);
        tap->frame = (int)strtol(mark + 1, NULL, 10);
    }
    if (found > 1)
        return WS_FAIL(
            err, WS_ERR_FORMAT, "%s: line %d: %d pictures are called %s; write its path, such as %s",
            r->lesson->options.taps, tap->line, found, tap->image, r->lesson->sources[tap->source].path);
    if (found == 0 || r->lesson->sources[tap->source].video != (tap->frame >= 0)) {
        tap->source = -1;
        return WS_OK;
    }
    return pick(r, (ws_offered_picture){tap->source, tap->frame, true}, err);
}

/* A video that does not say is read to its end. One that cannot be opened is reported when it is read. */
static ws_status count_frames(ws_lesson *lesson, const char *path, int *count, ws_error *err)
{
    WS_SCOPED(ws_video_close_at) ws_video *video = NULL;
    *count = 1;
    if (ws_video_open(path, &video, NULL) != WS_OK)
        return WS_OK;
    int64_t frames = ws_video_frame_count(video);
    const ws_frame *frame = NULL;
    if (frames == 0)
        for (; ws_video_next(video, &frame, NULL) == WS_OK && frame; frames++)
            WS_TRY(ws_lesson_tick(lesson, -1, "counting a video's frames", err));
    *count = (int)ws_limit((double)frames, 1, INT_MAX);
    return WS_OK;
}

/* No video offers more frames than are wanted in all, so that a long one does not crowd out the others. */
static ws_status pick_spread(source_reader *r, ws_error *err)
{
    ws_lesson *lesson = r->lesson;
    const int wanted = pictures_wanted(lesson);
    int *frames =
        WS_TRY_ALLOC(ws_region_alloc(&r->memory, (size_t)lesson->source_count, sizeof *frames), err);
    int64_t offered = 0, number = 0;
    for (int i = 0; i < lesson->source_count; i++) {
        frames[i] = 1;
        if (lesson->sources[i].video)
            WS_TRY(count_frames(lesson, lesson->sources[i].path, &frames[i], err));
        offered += ws_min(frames[i], wanted);
    }
    for (int i = 0; i < lesson->source_count; i++)
        for (int k = 0, own = ws_min(frames[i], wanted); k < own; k++, number++) {
            const int frame = lesson->sources[i].video ? (int)((int64_t)k * frames[i] / own) : -1;
            if (number * wanted % offered < wanted)
                WS_TRY(pick(r, (ws_offered_picture){i, frame, false}, err));
        }
    return WS_OK;
}

static int picked_order(const void *first, const void *second)
{
    const ws_offered_picture *a = first, *b = second;
    if (a->source != b->source)
        return a->source - b->source;
    return a->frame != b->frame ? a->frame - b->frame : b->tapped - a->tapped;
}

static ws_status pick_all(source_reader *r, ws_error *err)
{
    WS_TRY(name_sources(r, err));
    for (int i = 0; i < r->lesson->taps.count; i++)
        WS_TRY(pick_tapped(r, &r->lesson->taps.taps[i], err));
    WS_TRY(pick_spread(r, err));
    if (!r->picked)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "there are no pictures to teach from; add some");
    qsort(r->picked, (size_t)r->count, sizeof *r->picked, picked_order);
    int kept = 0, tapped = 0;
    for (int i = 0; i < r->count; i++) {
        const ws_offered_picture one = r->picked[i], *last = &r->picked[ws_max(kept - 1, 0)];
        if (kept > 0 && last->source == one.source && last->frame == one.frame)
            continue;
        r->picked[kept++] = one;
        tapped += one.tapped;
    }
    r->count = kept;
    if (tapped > MOST_TAPPED_PICTURES)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "%s: its taps are on %d pictures, and the limit is %d; give fewer pictures",
                       r->lesson->options.taps, tapped, MOST_TAPPED_PICTURES);
    return WS_OK;
}

static ws_image borrow(const ws_frame *frame)
{
    return (ws_image){.frame = *frame, .full_width = frame->width, .full_height = frame->height};
}

/* Reads the picked ones from `at` to `end`, which share a source. Sets *unreadable if the file is at fault.
 */
static ws_status read_source(source_reader *r, const ws_offered_picture *at, const ws_offered_picture *end,
                             const ws_picture_taker *taker, bool *unreadable, ws_error *err)
{
    const ws_lesson_source *source = &r->lesson->sources[at->source];
    WS_SCOPED(ws_video_close_at) ws_video *video = NULL;
    const ws_frame *frame = &source->frame;
    for (int next = 0; at < end; at++) {
        if (!taker->wants(taker->context, at, (double)(at - r->picked) / r->count))
            continue;
        *unreadable = true;
        if (source->video && !video)
            WS_TRY(ws_video_open(source->path, &video, err));
        for (; video && frame && next <= at->frame && !r->lesson->stop; next++)
            WS_TRY(ws_video_next(video, &frame, err));
        if (!frame)
            return WS_OK;
        const bool file = !video && !frame->planes[0];
        if (file)
            WS_TRY(ws_image_read(source->path,
                                 ws_layout_short_side(&r->lesson->start_info, source->facts.mm_per_pixel),
                                 &r->decoded, err));
        *unreadable = false;
        const ws_image image = file ? r->decoded : borrow(frame);
        WS_TRY(taker->take(taker->context, at, &image, err));
    }
    return WS_OK;
}

ws_status ws_sources_read(ws_lesson *lesson, const ws_picture_taker *taker, ws_error *err)
{
    WS_SCOPED(free_reader) source_reader r = {.lesson = lesson};
    WS_TRY(pick_all(&r, err));
    for (const ws_offered_picture *at = r.picked, *end = at; at < r.picked + r.count; at = end) {
        while (end < r.picked + r.count && end->source == at->source)
            end++;
        bool unreadable = false;
        ws_error own;
        const ws_status status = read_source(&r, at, end, taker, &unreadable, &own);
        const bool last_hope = end == r.picked + r.count && lesson->picture_count == 0;
        if (status != WS_OK && (!unreadable || status == WS_ERR_MEMORY || last_hope))
            return WS_FAIL(err, status, "%s", own.message);
        if (status != WS_OK)
            ws_progress_note(&lesson->progress, "Left out %s", own.message);
    }
    return WS_OK;
}
