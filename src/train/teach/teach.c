/* A lesson from its opening to the written model. */
#include <string.h>

#include "base/c_locale.h"
#include "base/num.h"
#include "base/scope.h"
#include "base/text.h"
#include "graph/onnx.h"
#include "nets/nets.h"
#include "train/loop/output.h"
#include "train/loop/run.h"
#include "train/teach/beliefs.h"
#include "train/teach/caution.h"
#include "train/teach/pupil.h"
#include "train/teach/study.h"
#include "vision/model/crop_heads.h"
#include "vision/model/input_layout.h"
#include "vision/model/metadata.h"

/* From start_model.c. */
extern const uint8_t ws_start_model[];
extern const uint32_t ws_start_model_bytes;

enum { MOST_PICTURES = 300 };

static const double usual_steps = 600;
static const double usual_rate = 0.003;
/* Of those, for mending a model that is trained already, and for the large one. */
static const double mending_share = 0.4;
static const double large_share = 0.5;
/* What quantising and checking take, in the time of studying one picture. */
static const double finishing_pictures = 16;

WS_DEFINE_RELEASE_AT(ws_lesson, ws_lesson_free)

static ws_status check_options(const ws_teach_options *options, ws_error *err)
{
    const char *crop = options->crop;
    char printable[WS_MAX_CROP_NAME + 1];
    if (crop && (!*crop || strchr(crop, ',') || *crop == ' ' || crop[strlen(crop) - 1] == ' ' ||
                 strcmp(ws_text_printable(crop, printable, sizeof printable), crop) != 0))
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "'%.80s' cannot name a crop; give 1 to %d bytes, without a comma or spaces around",
                       crop, WS_MAX_CROP_NAME);
    if (!(options->minutes >= 0) || options->steps < 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "give minutes and steps above 0, or 0 for the usual");
    if (options->max_pictures < 0 || options->max_pictures > MOST_PICTURES)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%d pictures cannot be studied; the limit is %d",
                       options->max_pictures, MOST_PICTURES);
    return ws_ground_scale_check(options->mm_per_pixel, err);
}

/* With the crop's own head, if it has one. */
static ws_status read_start(ws_lesson *lesson, ws_error *err)
{
    const char *from = lesson->options.from, *crop = lesson->options.crop;
    ws_graph *graph = &lesson->start;
    WS_TRY(from ? ws_float_model_read_whole(from, graph, &lesson->start_info, err)
                : ws_onnx_parse(ws_start_model, ws_start_model_bytes, graph, err));
    WS_TRY(ws_crop_head_keep(graph, crop ? ws_crop_head_find(graph, crop) : WS_ANY_CROP, err));
    WS_TRY(ws_metadata_read(graph, &lesson->start_info, err));
    if (lesson->start_info.task != WS_TASK_SEGMENT)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s: only a segmentation model can be taught", from);
    return WS_OK;
}

static ws_status open_lesson(ws_lesson *lesson, ws_error *err)
{
    ws_teach_options *own = &lesson->options;
    const char **texts[] = {&own->crop, &own->taps, &own->from, &own->teacher};
    WS_TRY(check_options(own, err));
    for (int i = 0; i < WS_COUNT(texts); i++)
        if (*texts[i])
            *texts[i] = WS_TRY_ALLOC(ws_region_strdup(&lesson->memory, *texts[i]), err);
    if (own->taps)
        WS_TRY(ws_tap_list_read(own->taps, &lesson->taps, err));
    WS_TRY(read_start(lesson, err));
    return ws_pool_create(own->threads, &lesson->pool, err);
}

ws_status ws_lesson_open(const ws_teach_options *options, ws_lesson **lesson, ws_error *err)
{
    WS_IN_C_LOCALE;
    *lesson = NULL;
    *lesson = WS_TRY_ALLOC(calloc(1, sizeof **lesson), err);
    if (options)
        (*lesson)->options = *options;
    return WS_OR_RELEASE(open_lesson(*lesson, err), ws_lesson_free, lesson);
}

void ws_lesson_free(ws_lesson *lesson)
{
    if (!lesson)
        return;
    ws_study_forget(lesson);
    ws_graph_free(&lesson->start);
    ws_graph_free(&lesson->small);
    ws_graph_free(&lesson->int8);
    ws_image_free(&lesson->classes);
    ws_region_free(&lesson->taps.memory);
    ws_region_free(&lesson->memory);
    ws_pool_free(lesson->pool);
    free(lesson);
}

/* Pictures without a scale are later sized as these were. Nothing has checked a budget of crop plants. */
static ws_status describe_model(const ws_lesson *lesson, ws_model_info info, ws_graph *graph, ws_error *err)
{
    const ws_frame *first = &lesson->pictures[0].kept.image.frame;
    info.crops = lesson->options.crop;
    info.left_out = "";
    info.working_size = ws_clamp(ws_min(first->width, first->height), 16, 8192);
    info.mm_per_pixel = lesson->mm_per_pixel;
    info.scale_tolerance = lesson->mm_per_pixel > 0 ? 1.25 : 0;
    info.crop_budget = info.set_aside = 0;
    return ws_metadata_write(graph, &info, err);
}

/* `share` is of the usual length, and `time_share` of the time that is left. */
static ws_schedule schedule_of(const ws_lesson *lesson, double share, double time_share)
{
    const double steps = lesson->options.steps > 0 ? lesson->options.steps : usual_steps;
    const double seconds =
        time_share * (ws_lesson_seconds_left(lesson) - finishing_pictures * lesson->picture_s);
    return (ws_schedule){.steps = (int)ceil(share * steps),
                         .seconds = isfinite(seconds) ? fmax(seconds, 3 * lesson->picture_s) : 0,
                         .optimizer = WS_MUON,
                         .rate = usual_rate,
                         .weight_decay = 0.02,
                         .bf16 = true,
                         .seed = lesson->options.seed + (uint64_t)lesson->taps.count,
                         .checkpoint_every_s = INFINITY};
}

typedef struct training_round {
    ws_pupil pupil;
    ws_graph model, int8;
} training_round;

static void free_round(training_round *round)
{
    ws_region_free(&round->pupil.memory);
    ws_graph_free(&round->model);
    ws_graph_free(&round->int8);
}

static void swap_graphs(ws_graph *a, ws_graph *b)
{
    const ws_graph kept = *a;
    *a = *b;
    *b = kept;
}

ws_status ws_lesson_train(ws_lesson *lesson, ws_error *err)
{
    WS_IN_C_LOCALE;
    WS_TRY(ws_lesson_check_studied(lesson, err));
    if (!lesson->options.crop)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the crop has no name; give one");
    WS_TRY(ws_beliefs_check(lesson, err));
    WS_IN_LESSON(lesson);
    WS_SCOPED(free_round) training_round round = {0};
    const bool mending = lesson->small.node_count > 0;
    lesson->trained = false;
    ws_graph_free(&lesson->int8);
    WS_TRY(ws_pupil_init(&round.pupil, lesson, err));
    WS_TRY(ws_graph_copy(mending ? &lesson->small : &lesson->start, WS_COPY_CONSTANTS, &round.model, err));
    WS_TRY(describe_model(lesson, lesson->start_info, &round.model, err));
    const ws_schedule schedule =
        schedule_of(lesson, mending ? mending_share : 1, lesson->options.large ? 0.3 : 0.9);
    WS_TRY(ws_pupil_train(&round.pupil, &round.model, &schedule, err));
    WS_TRY(ws_pupil_quantize(&round.pupil, &round.model, &round.int8, err));
    WS_TRY(ws_pupil_record_field(&round.pupil, &round.int8, err));
    WS_TRY(ws_caution_choose(lesson, &round.int8, err));
    swap_graphs(&lesson->small, &round.model);
    swap_graphs(&lesson->int8, &round.int8);
    lesson->trained = true;
    lesson->trained_taps = lesson->taps.count;
    return WS_OK;
}

/* The teacher stays as it is, and a head learns on top of it. */
static ws_status train_large(ws_lesson *lesson, training_round *round, ws_error *err)
{
    ws_net_options net = ws_net_defaults();
    ws_net_recipe recipe;
    ws_net_sizes sizes;
    net.arch = "dinov2";
    net.encoder = lesson->options.teacher;
    net.seed = lesson->options.seed;
    WS_TRY(ws_net_recipe_of(net.arch, &recipe, err));
    WS_TRY(ws_net_sizes_of(net.arch, &sizes, err));
    WS_TRY(ws_net_build(&net, &round->model, err));
    WS_TRY(ws_pupil_init(&round->pupil, lesson, err));
    ws_model_info info = lesson->start_info;
    info.architecture = net.arch;
    info.size_multiple = sizes.multiple;
    WS_TRY(ws_credits_add(&info, recipe.credits, &round->pupil.memory, err));
    WS_TRY(describe_model(lesson, info, &round->model, err));
    /* Checking it runs the teacher on every picture again. */
    const double checking_s = lesson->picture_count * lesson->picture_s;
    ws_schedule schedule =
        schedule_of(lesson, large_share, 0.9 / (1 + checking_s / ws_lesson_seconds_left(lesson)));
    schedule.rate = recipe.rate;
    WS_TRY(ws_pupil_train(&round->pupil, &round->model, &schedule, err));
    WS_TRY(ws_pupil_record_field(&round->pupil, &round->model, err));
    return ws_caution_choose(lesson, &round->model, err);
}

/* What the lesson knows of the small model stays as it is. */
static ws_status write_large(ws_lesson *lesson, const char *path, ws_error *err)
{
    WS_IN_LESSON(lesson);
    WS_SCOPED(free_round) training_round round = {0};
    const size_t bytes = (size_t)lesson->plant_count * sizeof *lesson->plants;
    WS_SCOPED_MEMORY void *plants = memcpy(WS_TRY_ALLOC(malloc(bytes), err), lesson->plants, bytes);
    const double threshold = lesson->threshold;
    const ws_status status = train_large(lesson, &round, err);
    memcpy(lesson->plants, plants, bytes);
    lesson->threshold = threshold;
    return status == WS_OK ? ws_onnx_write(&round.model, path, err) : status;
}

static ws_path large_path(const char *output)
{
    const char *dot = strrchr(output, '.');
    const size_t stem = dot && strcasecmp(dot, ".onnx") == 0 ? (size_t)(dot - output) : strlen(output);
    return ws_path_of("%.*s-large.onnx", (int)stem, output);
}

ws_status ws_lesson_check_output(const ws_lesson *lesson, const char *output, ws_error *err)
{
    const ws_teach_options *options = &lesson->options;
    const char *inputs[] = {options->from, options->taps, options->teacher};
    if (options->taps && strcmp(output, options->taps) == 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%s: this is the taps file; give the model another name",
                       output);
    for (int i = 0; i < WS_COUNT(inputs); i++) {
        WS_TRY(ws_output_check(output, inputs[i], err));
        if (options->large)
            WS_TRY(ws_output_check(large_path(output).text, inputs[i], err));
    }
    return WS_OK;
}

ws_status ws_lesson_finish(ws_lesson *lesson, const char *output, ws_teach_report *report, ws_error *err)
{
    WS_IN_C_LOCALE;
    WS_TRY(ws_lesson_check_output(lesson, output, err));
    if (!lesson->trained)
        WS_TRY(ws_lesson_train(lesson, err));
    WS_TRY(ws_onnx_write(&lesson->int8, output, err));
    if (lesson->options.large)
        WS_TRY(write_large(lesson, large_path(output).text, err));
    if (lesson->options.minutes > 0 && lesson->spent_s > 60 * lesson->options.minutes) {
        WS_IN_LESSON(lesson);
        ws_progress_note(&lesson->progress,
                         "This took longer than was allowed, because the tapped pictures must "
                         "be studied and the model must be checked");
    }
    if (report) {
        *report = ws_caution_report(lesson);
        report->seconds = lesson->spent_s;
    }
    return WS_OK;
}

ws_status ws_teach(const char *const *inputs, int input_count, const char *output,
                   const ws_teach_options *options, ws_teach_report *report, ws_error *err)
{
    if (!options || !options->crop || (!options->rows && !options->taps))
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "teaching in one call needs the crop's name, and rows or a taps file");
    WS_SCOPED(ws_lesson_free_at) ws_lesson *lesson = NULL;
    WS_TRY(ws_lesson_open(options, &lesson, err));
    if (options->taps && !ws_is_file(options->taps))
        return WS_FAIL(err, WS_ERR_IO, "%s: there is no such taps file", options->taps);
    for (int i = 0; i < input_count; i++)
        WS_TRY(ws_lesson_add(lesson, inputs[i], NULL, err));
    WS_TRY(ws_lesson_check_output(lesson, output, err));
    WS_TRY(ws_lesson_study(lesson, err));
    return ws_lesson_finish(lesson, output, report, err);
}
