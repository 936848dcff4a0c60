/* Looking at each picture once: the starting model says where the plants are, and the teacher what they look
 * like. */
#include "train/teach/study.h"

#include <string.h>

#include "base/clock.h"
#include "base/num.h"
#include "base/scope.h"
#include "image/resample.h"
#include "nets/dinov2.h"
#include "train/teach/answers.h"
#include "train/teach/clumps.h"
#include "train/teach/rows.h"
#include "train/teach/sources.h"
#include "train/teach/traits.h"
#include "vision/model/input_layout.h"
#include "vision/model/model.h"
#include "vision/segment/segmenter.h"

/* The teacher's time grows with the square of what it sees at once, so it takes a large picture in windows.
 */
enum { WINDOW_CELLS = 256, USUAL_PIXELS = 1024 * 576, MOST_PIXELS = 20 * 1000 * 1000, LEAST_PICTURES = 4 };

/* Of the time that `minutes` allows. */
static const double study_share = 0.4;

typedef struct picture_study {
    ws_lesson *lesson;
    ws_model *start;
    ws_segmenter *segmenter;
    ws_graph teacher;
    ws_session *session;
    ws_shape shape; /* of the session's input */
    ws_image window;
    double began_s, allowed_s, done;
    double pixels; /* kept so far, less the usual number for each picture offered */
} picture_study;

static void free_study(picture_study *s)
{
    ws_session_free(s->session);
    ws_graph_free(&s->teacher);
    ws_segmenter_free(s->segmenter);
    ws_model_free(s->start);
    ws_image_free(&s->window);
}

void ws_study_forget(ws_lesson *lesson)
{
    for (int i = 0; i < lesson->picture_count; i++)
        ws_image_free(&lesson->pictures[i].kept.image);
    ws_region_free(&lesson->study_memory);
    lesson->pictures = NULL;
    lesson->plants = NULL;
    lesson->picture_count = lesson->plant_count = 0;
    lesson->mm_per_pixel = 0;
}

/* Large pictures, or a short time, thin the spread out. */
static bool wants(void *context, const ws_offered_picture *picked, double done)
{
    picture_study *s = context;
    s->done = done;
    s->pixels -= USUAL_PIXELS;
    const bool late = ws_clock_s() - s->began_s > done * s->allowed_s;
    return picked->tapped || (s->pixels <= 0 && (!late || s->lesson->picture_count < LEAST_PICTURES));
}

/* The first picture of known scale is sized as the starting model would have it, and the others to match. */
static ws_status keep(picture_study *s, ws_studied_picture *picture, const ws_image *image, ws_error *err)
{
    ws_lesson *lesson = s->lesson;
    const double mm_per_pixel = lesson->sources[picture->source].facts.mm_per_pixel;
    ws_model_info info = lesson->start_info;
    if (lesson->mm_per_pixel > 0) {
        info.mm_per_pixel = lesson->mm_per_pixel;
        info.scale_tolerance = 0;
    }
    ws_layout layout;
    WS_TRY(ws_layout_choose(&info, image->full_width, image->full_height, mm_per_pixel, &layout, err));
    if ((double)layout.x.size * layout.y.size > MOST_PIXELS)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "it has %dx%d pixels at the model's scale, and the limit for teaching is 20 million; "
                       "check the ground scale, or cut it into pieces",
                       layout.x.size, layout.y.size);
    if (lesson->mm_per_pixel == 0)
        lesson->mm_per_pixel = mm_per_pixel * image->full_width / layout.x.size;
    WS_TRY(ws_image_resize(&image->frame, layout.x.size, layout.y.size, &picture->kept.image, err));
    picture->kept.image.full_width = image->full_width;
    picture->kept.image.full_height = image->full_height;
    picture->kept.image.one_band = image->one_band;
    picture->kept.detail = 1;
    s->pixels += (double)layout.x.size * layout.y.size;
    return WS_OK;
}

static ws_status find_cover(picture_study *s, ws_studied_picture *picture, ws_error *err)
{
    const ws_frame *frame = &picture->kept.image.frame;
    ws_probabilities grid;
    WS_TRY(ws_segment_probabilities(s->segmenter, frame, &grid, err));
    if (grid.cell_px != WS_CELL_PIXELS)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "only a model whose output is a quarter of its input can be taught");
    picture->columns = ws_div_up(frame->width, WS_CELL_PIXELS);
    picture->rows = ws_div_up(frame->height, WS_CELL_PIXELS);
    const size_t cells = (size_t)picture->columns * (size_t)picture->rows;
    picture->cover = WS_TRY_ALLOC(ws_region_alloc(&s->lesson->study_memory, cells, 1), err);
    picture->plants = WS_TRY_ALLOC(ws_region_alloc(&s->lesson->study_memory, cells, sizeof(int)), err);
    memset(picture->plants, -1, cells * sizeof(int));
    for (int y = 0; y < picture->rows; y++)
        for (int x = 0; x < picture->columns; x++)
            picture->cover[y * picture->columns + x] =
                (uint8_t)lroundf(255 * (1 - grid.values[y * grid.columns + x]));
    return WS_OK;
}

static ws_status run_teacher(picture_study *s, const ws_frame *frame, ws_patch_features *features,
                             ws_error *err)
{
    const int width = WS_DINOV2_PATCH * ws_div_up(frame->width, WS_DINOV2_PATCH);
    const int height = WS_DINOV2_PATCH * ws_div_up(frame->height, WS_DINOV2_PATCH);
    const ws_shape shape = {4, {1, 3, height, width}};
    if (!s->session || !ws_shape_equal(&shape, &s->shape)) {
        ws_session_options options = {.pool = s->lesson->pool, .bf16 = true};
        ws_session_free(s->session);
        s->session = NULL;
        s->shape = shape;
        WS_TRY(ws_isa_choose(&options.isa, err));
        WS_TRY(ws_session_create(&s->teacher, &shape, &options, &s->session, err));
    }
    WS_TRY(ws_image_resize(frame, width, height, &s->window, err));
    float *input = ws_session_input(s->session, 0, 0);
    for (int c = 0; c < 3; c++)
        for (int i = 0; i < width * height; i++)
            *input++ = (float)s->window.pixels[4 * i + c] / 255;
    ws_session_run(s->session);
    const ws_shape output = ws_session_output_shape(s->session, 0);
    s->lesson->feature_count = output.dim[1];
    features->values = ws_session_output(s->session, 0, 0);
    features->rows = output.dim[2];
    features->columns = output.dim[3];
    return WS_OK;
}

static ws_status find_plants(picture_study *s, ws_studied_picture *picture, ws_error *err)
{
    const ws_frame *frame = &picture->kept.image.frame;
    const int across = ws_div_up(picture->columns, WINDOW_CELLS),
              down = ws_div_up(picture->rows, WINDOW_CELLS);
    const int width = ws_div_up(picture->columns, across), height = ws_div_up(picture->rows, down);
    for (int top = 0; top < picture->rows; top += height)
        for (int left = 0; left < picture->columns; left += width) {
            ws_patch_features features = {.window = {left, top, ws_min(width, picture->columns - left),
                                                     ws_min(height, picture->rows - top)}};
            const int x = WS_CELL_PIXELS * left, y = WS_CELL_PIXELS * top;
            const ws_frame part =
                ws_frame_part(frame, (ws_pixel_box){x, y, ws_min(WS_CELL_PIXELS * width, frame->width - x),
                                                    ws_min(WS_CELL_PIXELS * height, frame->height - y)});
            WS_TRY(ws_lesson_tick(s->lesson, s->done, "studying the pictures", err));
            WS_TRY(run_teacher(s, &part, &features, err));
            WS_TRY(ws_clumps_part(s->lesson, (int)(picture - s->lesson->pictures), &features, err));
        }
    picture->plant_count = s->lesson->plant_count - picture->first_plant;
    return WS_OK;
}

static ws_status take(void *context, const ws_offered_picture *picked, const ws_image *image, ws_error *err)
{
    picture_study *s = context;
    ws_lesson *lesson = s->lesson;
    const ws_lesson_source *source = &lesson->sources[picked->source];
    const char *name = picked->frame < 0
                           ? source->name
                           : ws_region_printf(&lesson->study_memory, "%s#%d", source->name, picked->frame);
    const ws_studied_picture blank = {name,
                                      picked->source,
                                      picked->frame,
                                      .first_plant = lesson->plant_count,
                                      .lines = source->facts.rows,
                                      .line_count = source->facts.row_count};
    if (!name || !WS_APPEND(&lesson->study_memory, lesson->pictures, lesson->picture_count, blank))
        return WS_FAIL_MEMORY(err);
    ws_studied_picture *picture = &lesson->pictures[lesson->picture_count - 1];
    WS_TRY(WS_WITHIN(keep(s, picture, image, err), err, "%s", source->path));
    WS_TRY(find_cover(s, picture, err));
    return find_plants(s, picture, err);
}

static ws_status study_pictures(ws_lesson *lesson, ws_error *err)
{
    WS_SCOPED(free_study) picture_study s = {.lesson = lesson};
    const double before_s = ws_clock_s();
    WS_TRY(ws_dinov2_build(lesson->options.teacher, &lesson->progress, &s.teacher, err));
    s.began_s = ws_clock_s();
    lesson->entered_s += s.began_s - before_s; /* a download does not count */
    s.allowed_s = study_share * ws_lesson_seconds_left(lesson);
    WS_TRY(ws_model_from_graph(&lesson->start, &s.start, err));
    const ws_segmenter_setup setup = {lesson->pool, .scale = 1, .any_field = true};
    WS_TRY(ws_segmenter_create_on(s.start, &setup, &s.segmenter, err));
    WS_TRY(ws_sources_read(lesson, &(ws_picture_taker){wants, take, &s}, err));
    lesson->picture_s = (ws_clock_s() - s.began_s) / ws_max(lesson->picture_count, 1);
    for (int i = 0; i < lesson->plant_count; i++)
        if (lesson->plants[i].cells >= WS_LEAST_SHOWN_CELLS)
            return WS_OK;
    return WS_FAIL(
        err, WS_ERR_FORMAT,
        "found no plants in the %d picture%s; give some that look down on crop and weeds, from near "
        "enough for a seedling to be ten pixels wide",
        lesson->picture_count, lesson->picture_count == 1 ? "" : "s");
}

static ws_status study(ws_lesson *lesson, ws_error *err)
{
    WS_TRY(study_pictures(lesson, err));
    WS_TRY(ws_lesson_tick(lesson, -1, "comparing the plants", err));
    WS_TRY(ws_traits_find(lesson, err));
    lesson->examples.items = WS_TRY_ALLOC(
        ws_region_alloc(&lesson->study_memory, (size_t)lesson->plant_count, sizeof(ws_trait_example)), err);
    ws_rows_check_given(lesson);
    if (lesson->options.rows)
        WS_TRY(ws_rows_find(lesson, err));
    WS_TRY(ws_rows_learn(lesson, err));
    WS_TRY(ws_answers_from_taps(lesson, err));
    lesson->studied = true;
    if (lesson->options.rows && ws_lesson_describe(lesson).pictures_with_rows == 0)
        ws_progress_note(&lesson->progress,
                         "Found no rows in these pictures, so only taps can teach the crop");
    return WS_OK;
}

ws_status ws_lesson_study(ws_lesson *lesson, ws_error *err)
{
    if (lesson->studied)
        return WS_OK;
    if (lesson->source_count == 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "there are no pictures to teach from; add some");
    WS_IN_LESSON(lesson);
    const ws_status status = study(lesson, err);
    if (status != WS_OK)
        ws_study_forget(lesson);
    return status;
}
