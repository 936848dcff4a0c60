#include <weedsight/teach.h>

#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "cli/common/lesson_page.h"
#include "cli/common/serving.h"
#include "cli/common/train_common.h"
#include "label/machine_lesson.h"
#include "machine/log/recording.h"

WS_DEFINE_RELEASE_AT(ws_lesson, ws_lesson_free)

typedef struct teach_settings {
    ws_teach_options lesson;
    const char *output, *token;
    ws_server_options server;
    bool ask;
} teach_settings;

#define AT(field) CLI_FIELD(teach_settings, field)

static const cli_option options[] = {
    {.name = "crop", .value = "NAME", AT(lesson.crop), .required = true, .help = "the crop in the pictures"},
    {.name = "rows", AT(lesson.rows), .help = "the crop stands in rows, so what grows between them is weed"},
    {.name = "taps",
     .value = "FILE",
     AT(lesson.taps),
     .help = "a CSV of image,x,y,label, in pixels of the upright picture, with crop, weed or soil"},
    {.name = "ask", AT(ask), .help = "serve the page that asks about plants, even with --rows or --taps"},
    CLI_OUTPUT_OPTION(teach_settings, output, "MODEL",
                      "the int8 ONNX file to write (default: in a new folder under runs/)"),
    {.name = "minutes",
     .value = "M",
     AT(lesson.minutes),
     .min = 0.01,
     .max = 1e5,
     .help = "study and train less, to end in this time apart from a first download and your own time"},
    {.name = "mm-per-pixel",
     .value = "MM",
     AT(lesson.mm_per_pixel),
     .min = 0.001,
     .max = 1000,
     .help = "the pictures' ground scale, which the model then carries"},
    {.name = "large",
     AT(lesson.large),
     .help = "also write MODEL-large.onnx, which holds the teacher and is about a hundred times slower"},
    {.name = "from",
     .value = "MODEL",
     AT(lesson.from),
     .help = "the float model to start from (default: the built-in one)"},
    {.name = "teacher",
     .value = "FILE",
     AT(lesson.teacher),
     .help = "DINOv2's safetensors file (default: DINOv2-small, downloaded on first use)"},
    {.name = "pictures",
     .value = "N",
     AT(lesson.max_pictures),
     .preset = "40",
     .min = 1,
     .max = 300,
     .help = "study an even spread of this many pictures or frames, and all that have taps"},
    {.name = "steps",
     .value = "N",
     AT(lesson.steps),
     .min = 1,
     .max = 1e7,
     .help = "the length of the training (default: 600)"},
    CLI_SEED_OPTION(teach_settings, lesson.seed, "decides the training samples"),
    CLI_SERVING_OPTIONS(teach_settings, "8719"),
};

static ws_status add_input(const char *path, ws_lesson *lesson, ws_error *err)
{
    const ws_path copy = ws_path_join(path, WS_MACHINE_COPY_NAME);
    if (!ws_is_file(copy.text))
        return ws_lesson_add(lesson, path, NULL, err);
    if (!ws_is_folder(ws_path_join(path, "images").text))
        return WS_FAIL(err, WS_ERR_IO,
                       "%s: this pass saved no frames to teach from; drive it with --dry-run or --record",
                       path);
    WS_SCOPED(ws_machine_file_free_at) ws_machine_file *file = NULL;
    WS_TRY(ws_machine_file_read(copy.text, &file, err));
    return ws_machine_frames_add(&file->machine, path, lesson, err);
}

static ws_status add_inputs(const void *context, ws_lesson *lesson, ws_error *err)
{
    const cli_call *call = context;
    for (int i = 0; i < call->operand_count; i++)
        WS_TRY(add_input(call->operands[i], lesson, err));
    return WS_OK;
}

static ws_status teach_alone(const cli_call *call, teach_settings *chosen, ws_teach_report *report,
                             ws_error *err)
{
    if (chosen->lesson.taps && !ws_is_file(chosen->lesson.taps))
        return WS_FAIL(err, WS_ERR_IO, "%s: there is no such taps file", chosen->lesson.taps);
    ws_progress progress = cli_follow();
    const ws_teach_options followed = cli_lesson_followed(chosen->lesson, &progress);
    WS_SCOPED(ws_lesson_free_at) ws_lesson *lesson = NULL;
    WS_TRY(ws_lesson_open(&followed, &lesson, err));
    WS_TRY(add_inputs(call, lesson, err));
    WS_TRY(ws_lesson_check_output(lesson, chosen->output, err));
    WS_TRY(ws_lesson_study(lesson, err));
    return ws_lesson_finish(lesson, chosen->output, report, err);
}

static ws_status teach_by_asking(const cli_call *call, const teach_settings *chosen, ws_teach_report *report,
                                 ws_error *err)
{
    const ws_path taps = ws_path_join(ws_path_folder(chosen->output).text,
                                      ws_path_of("%s-taps.csv", ws_path_stem(chosen->output).text).text);
    ws_lesson_plan plan = {chosen->lesson, add_inputs, call, .output = chosen->output};
    plan.options.taps = plan.options.taps ? plan.options.taps : taps.text;
    return cli_lesson_serve(&plan, &(cli_lesson_page){chosen->server, .token = chosen->token}, report, err);
}

static void show_report(cli_call *call, const teach_settings *chosen, const ws_teach_report *r)
{
    const struct {
        const char *key;
        int value;
    } counts[] = {{"pictures", r->pictures},
                  {"pictures_with_rows", r->pictures_with_rows},
                  {"plants", r->plants},
                  {"plants_treated", r->plants_treated},
                  {"crop_answers", r->crop_answers},
                  {"weed_answers", r->weed_answers},
                  {"doubted_answers", r->doubted_answers},
                  {"checked_crops", r->checked_crops},
                  {"checked_crops_harmed", r->checked_crops_harmed},
                  {"checked_weeds", r->checked_weeds},
                  {"checked_weeds_found", r->checked_weeds_found}};
    json_object_set_new(call->result, "model", ws_json_text(chosen->output));
    json_object_set_new(call->result, "crop", ws_json_text(chosen->lesson.crop));
    for (int i = 0; i < WS_COUNT(counts); i++)
        json_object_set_new(call->result, counts[i].key, json_integer(counts[i].value));
    json_object_set_new(call->result, "weed_threshold", cli_json_number(r->weed_threshold));
    json_object_set_new(call->result, "mm_per_pixel",
                        cli_json_number(r->mm_per_pixel > 0 ? r->mm_per_pixel : NAN));
    json_object_set_new(call->result, "seconds", cli_json_number(r->seconds));
    json_object_set_new(call->result, "harm", ws_json_text(r->harm));
    cli_print(call,
              "Learnt %s from %d pictures, %d of them with rows, and from %d taps on crop and %d on weeds.",
              chosen->lesson.crop, r->pictures, r->pictures_with_rows, r->crop_answers, r->weed_answers);
    cli_print(call,
              "The model treats %d of the %d plants and parts of clumps in them, at a threshold of %.4g.",
              r->plants_treated, r->plants, r->weed_threshold);
    cli_print(call, "%s", r->harm);
    if (r->doubted_answers > 0)
        cli_warn("%d taps go against all the other evidence; check that they are right", r->doubted_answers);
    cli_print(call, "Model: %s", chosen->output);
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    teach_settings chosen = *(const teach_settings *)values;
    chosen.lesson.threads = call->threads;
    WS_TRY(cli_model_output(chosen.output, "teach", &chosen.output, err));
    ws_teach_report report = {0};
    const bool asks = chosen.ask || (!chosen.lesson.rows && !chosen.lesson.taps);
    WS_TRY(asks ? teach_by_asking(call, &chosen, &report, err) : teach_alone(call, &chosen, &report, err));
    show_report(call, &chosen, &report);
    return WS_OK;
}

const cli_command cli_teach = {
    .name = "teach",
    .operands = "INPUT...",
    .summary = "learn a new crop from its rows or a few taps",
    .details =
        "Makes a model for your crop from pictures, video, a mosaic or a recorded pass, without drawing. It "
        "learns from the crop's rows, from taps on single plants, or from both. About thirty pictures are "
        "enough. The "
        "model is as fast as the built-in one, and knows only this field.\n"
        "Without --rows or --taps, it serves a page for a phone that asks about one plant at a time, and "
        "keeps the answers in MODEL-taps.csv.",
    .example = "weedsight teach photos/ --crop leek --rows -o leek.onnx",
    CLI_SETTINGS(teach_settings, options),
    .run = run,
};
