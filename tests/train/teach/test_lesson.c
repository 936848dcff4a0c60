/* A lesson through its public calls, on a drawn field and with a teacher of random weights. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <weedsight/eval.h>

#include "base/path.h"
#include "support/drawn_field.h"
#include "support/program.h"

enum { PICTURES = 6 };

static char notes[4096];
static int calls_until_stop;

static void take_note(void *context, const char *text)
{
    (void)context;
    snprintf(notes + strlen(notes), sizeof notes - strlen(notes), "%s\n", text);
}

static bool go_on(void *context, double fraction, const char *text)
{
    (void)context, (void)fraction, (void)text;
    return --calls_until_stop != 0;
}

/* The angle of picture `i` is first_deg + i * turn_deg. */
static void write_field(double first_deg, double turn_deg)
{
    drawn_field_write_models();
    for (int i = 0; i < PICTURES; i++)
        drawn_field_write("field", i, first_deg + i * turn_deg);
}

static ws_lesson *open_field(bool rows)
{
    const ws_teach_options options = {"leek",
                                      "taps.csv",
                                      rows,
                                      "start.onnx",
                                      "teacher.safetensors",
                                      .threads = 1,
                                      .progress = go_on,
                                      .note = take_note,
                                      .steps = 200};
    ws_lesson *lesson = NULL;
    *notes = 0;
    calls_until_stop = 0;
    assert_ok(ws_lesson_open(&options, &lesson, &test_error));
    assert_ok(ws_lesson_add(lesson, "field", NULL, &test_error));
    return lesson;
}

static ws_lesson *study_field(bool rows)
{
    ws_lesson *lesson = open_field(rows);
    assert_ok(ws_lesson_study(lesson, &test_error));
    return lesson;
}

static ws_answer truth_of(const ws_plant_question *question, double angle_deg)
{
    const drawn_field field = drawn_field_of(question->picture, angle_deg);
    return drawn_field_answer(&field, question->x, question->y);
}

static void answer_truly(ws_lesson *lesson, int count)
{
    for (ws_plant_question question; count > 0; count--) {
        assert_true(ws_lesson_ask(lesson, &question));
        assert_int_equal(question.answer, WS_ANSWER_NONE);
        assert_ok(ws_lesson_answer(lesson, question.plant, truth_of(&question, DRAWN_NO_ROWS), &test_error));
    }
}

static ws_verdict verdict_at(const ws_lesson *lesson, int picture, drawn_plant place)
{
    ws_plant_question question;
    assert_true(ws_lesson_plant(lesson, ws_lesson_plant_at(lesson, picture, place.x, place.y), &question));
    return question.verdict;
}

static void check_rows(double first_deg, double turn_deg)
{
    write_field(first_deg, turn_deg);
    ws_lesson *lesson = study_field(true);
    int weeds_in_rows = 0;
    for (int i = 0; i < PICTURES; i++) {
        const double angle_deg = first_deg + i * turn_deg;
        ws_lesson_picture view;
        assert_ok(ws_lesson_view(lesson, i, &view, &test_error));
        const drawn_field field = drawn_field_of(i, angle_deg);
        for (int crop = 0; crop < DRAWN_CROPS; crop++)
            assert_int_equal(verdict_at(lesson, i, field.plants[crop]), WS_SPARE);
        weeds_in_rows += verdict_at(lesson, i, field.plants[DRAWN_CROPS]) == WS_TREAT;
        for (const ws_row_line *row = view.rows; row < view.rows + view.row_count; row++) {
            const double found = atan2f(row->y[1] - row->y[0], row->x[1] - row->x[0]);
            assert_true(fabs(sin(found - angle_deg * M_PI / 180)) < 0.1);
        }
    }
    assert_true(ws_lesson_describe(lesson).pictures_with_rows >= PICTURES - 1);
    assert_true(weeds_in_rows >= PICTURES - 1);
    ws_lesson_free(lesson);
}

static void rows_at_any_angle_show_the_weeds_in_them_too(void **state)
{
    (void)state;
    check_rows(90, 0);
    check_rows(33, 0);
    check_rows(5, 29);
}

/* The crop's row runs across the middle. */
static ws_lesson_state study_with_row_at(float y)
{
    const ws_row_line row = {{0, DRAWN_WIDTH}, {y, y}, 24};
    const ws_teach_options options = {"leek", .from = "start.onnx", .teacher = "teacher.safetensors",
                                      .threads = 1, .note = take_note};
    ws_lesson *lesson = NULL;
    *notes = 0;
    assert_ok(ws_lesson_open(&options, &lesson, &test_error));
    assert_ok(ws_lesson_add(lesson, "field", &(ws_picture_facts){.rows = &row, .row_count = 1}, &test_error));
    assert_ok(ws_lesson_study(lesson, &test_error));
    const ws_lesson_state state = ws_lesson_describe(lesson);
    ws_lesson_free(lesson);
    return state;
}

static void given_rows_are_used_only_if_the_plants_stand_in_them(void **state)
{
    (void)state;
    write_field(0, 0);
    assert_true(study_with_row_at(DRAWN_HEIGHT / 2.0F).can_train && !*notes);
    assert_false(study_with_row_at(DRAWN_HEIGHT / 4.0F).can_train);
    assert_contains(notes, "do not stand in the rows that were given");
}

static void one_call_teaches_by_rows_and_keeps_the_large_model(void **state)
{
    (void)state;
    write_field(90, 0);
    const ws_teach_options options = {
        "leek",           .rows = true, .from = "start.onnx", .teacher = "teacher.safetensors",
        .threads = 1,     .steps = 2,   .large = true,        .minutes = 1e-5,
        .note = take_note};
    ws_teach_report report;
    *notes = 0;
    assert_ok(ws_teach((const char *[]){"field"}, 1, "leek.onnx", &options, &report, &test_error));
    assert_true(report.pictures < PICTURES && report.pictures_with_rows == report.pictures);
    assert_contains(notes, "longer than was allowed");
    assert_contains(report.harm, "no plant at all");
    assert_int_equal(program_run("weedsight segment field/images/0.png -m leek-large.onnx -o out"), 0);
}

static void scattered_plants_have_no_rows(void **state)
{
    (void)state;
    write_field(DRAWN_NO_ROWS, 0);
    ws_lesson *lesson = study_field(true);
    assert_contains(notes, "Found no rows");
    assert_false(ws_lesson_describe(lesson).can_train);
    assert_fails(ws_lesson_train(lesson, &test_error), "teach by taps");
    ws_lesson_free(lesson);
}

static void answers_outlast_the_lesson_and_can_be_taken_back(void **state)
{
    (void)state;
    write_field(DRAWN_NO_ROWS, 0);
    ws_lesson *lesson = study_field(false);
    assert_fails(ws_lesson_undo(lesson, NULL, &test_error), "no answer");
    answer_truly(lesson, 5);
    ws_plant_question next, again;
    assert_true(ws_lesson_ask(lesson, &next));
    ws_lesson_free(lesson);

    lesson = study_field(false);
    assert_true(ws_lesson_ask(lesson, &again));
    assert_int_equal(again.plant, next.plant);
    assert_ok(ws_lesson_answer(lesson, next.plant, WS_ANSWER_SKIP, &test_error));
    char *skipped = read_text("taps.csv");
    assert_int_equal(count_lines(skipped), 7);
    assert_ok(ws_lesson_answer(lesson, next.plant, WS_ANSWER_NOT_A_PLANT, &test_error));
    char *text = read_text("taps.csv");
    assert_true(count_lines(text) == 7 && strstr(text, ",soil\n") && !strstr(text, "skip"));
    free(text);
    ws_lesson_picture view;
    assert_ok(ws_lesson_view(lesson, next.picture, &view, &test_error));
    assert_int_equal(view.classes[(int)next.y * DRAWN_WIDTH + (int)next.x], WS_SOIL);

    int plant = -1;
    assert_ok(ws_lesson_undo(lesson, &plant, &test_error));
    assert_int_equal(plant, next.plant);
    assert_file_contains("taps.csv", skipped);
    fill_disk(10);
    assert_int_equal(ws_lesson_answer(lesson, 0, WS_ANSWER_CROP, NULL), WS_ERR_IO);
    free_disk();
    assert_file_contains("taps.csv", skipped);
    free(skipped);
    assert_ok(ws_lesson_undo(lesson, NULL, &test_error));
    assert_true(ws_lesson_ask(lesson, &again));
    assert_int_equal(again.plant, next.plant);
    assert_false(file_exists("taps.csv.1"));
    ws_lesson_free(lesson);
}

static void write_taps(const char *lines)
{
    write_text("taps.csv", ws_path_of("Label;Image;X;Y;By\r\n%s", lines).text);
}

/* In the first picture the row runs across the middle, with crop at x = 47 and a weed at 209. */
static void taps_that_are_of_no_use_are_named(void **state)
{
    (void)state;
    write_field(0, 0);
    write_taps("crop;0.png;47;96;me\r\nweed;0.png;300;96;me\r\n");
    ws_lesson *lesson = open_field(false);
    assert_fails(ws_lesson_study(lesson, &test_error),
                 "line 3: the tap at 300, 96 is outside 0.png, which is 256x192");
    ws_lesson_free(lesson);

    write_taps("Crop;0;47,5;96\r\nweed;0.png;49;96\r\nweed;0.png;1;1\r\nweed;9.png;1;1\r\n");
    lesson = study_field(false);
    assert_contains(notes, "line 3: the taps contradict each other");
    assert_contains(notes, "line 4: the tap at 1, 1 of 0.png is on soil");
    assert_contains(notes, "line 5: 9.png is not among the pictures");
    assert_fails(ws_lesson_train(lesson, &test_error), "every tap is on crop");
    assert_ok(ws_lesson_answer(lesson, ws_lesson_plant_at(lesson, 0, 209, 96), WS_ANSWER_WEED, &test_error));
    assert_true(ws_lesson_describe(lesson).can_train);
    assert_file_contains("taps.csv", "\"9.png\",1,1,weed\n");
    assert_file_contains("taps.csv.1", "Label;Image;X;Y;By");
    assert_fails(ws_lesson_finish(lesson, "./taps.csv", NULL, &test_error), "taps.csv");
    assert_fails(ws_lesson_finish(lesson, "start.onnx", NULL, &test_error), "start.onnx");
    ws_lesson_free(lesson);

    write_taps("corp;0.png;47;96\r\n");
    assert_fails(ws_lesson_open(&(ws_teach_options){.taps = "taps.csv"}, &lesson, &test_error),
                 "line 2: the label is \"corp\"");
}

static void bare_soil_is_refused(void **state)
{
    (void)state;
    static const uint8_t black[64 * 48];
    const ws_frame frame = ws_frame_packed(WS_PIXEL_GREY, 64, 48, black);
    drawn_field_write_models();
    ws_lesson *lesson = NULL;
    const ws_teach_options options = {.from = "start.onnx", .teacher = "teacher.safetensors", .threads = 1};
    assert_ok(ws_lesson_open(&options, &lesson, &test_error));
    assert_fails(ws_lesson_study(lesson, &test_error), "no pictures");
    assert_ok(ws_lesson_add_frame(lesson, "dark", &frame, NULL, &test_error));
    assert_fails(ws_lesson_study(lesson, &test_error), "found no plants in the 1 picture");
    ws_lesson_free(lesson);
}

static void questions_give_a_model_and_the_last_look_mends_it(void **state)
{
    (void)state;
    write_field(DRAWN_NO_ROWS, 0);
    drawn_field_write("new", PICTURES, DRAWN_NO_ROWS);
    ws_lesson *lesson = open_field(false);
    calls_until_stop = 3;
    assert_int_equal(ws_lesson_study(lesson, NULL), WS_ERR_INTERRUPTED);
    assert_ok(ws_lesson_study(lesson, &test_error));
    answer_truly(lesson, 20);
    calls_until_stop = 3;
    assert_int_equal(ws_lesson_train(lesson, NULL), WS_ERR_INTERRUPTED);
    ws_teach_report report;
    assert_ok(ws_lesson_finish(lesson, "leek.onnx", &report, &test_error));
    assert_int_equal(report.crop_answers + report.weed_answers, 20);
    assert_contains(report.harm, "treats 0 of the");

    ws_model *model = NULL;
    ws_scores scores;
    assert_ok(ws_model_load_for_crop("leek.onnx", "leek", &model, &test_error));
    assert_true(ws_model_describe(model)->crop_budget == 0);
    assert_ok(ws_evaluate(model, "new", NULL, &scores, &test_error));
    assert_true(scores.weeds_found > 80 && scores.crops_harmed == 0);
    ws_model_free(model);

    ws_plant_question looks[5];
    assert_int_equal(ws_lesson_last_look(lesson, looks, 5), 5);
    for (int i = 0; i < 5; i++) {
        assert_int_equal(truth_of(&looks[i], DRAWN_NO_ROWS), WS_ANSWER_WEED);
        assert_true(i == 0 || looks[i].weed_probability >= looks[i - 1].weed_probability);
    }
    assert_ok(ws_lesson_answer(lesson, looks[1].plant, WS_ANSWER_WEED, &test_error));
    assert_true(ws_lesson_describe(lesson).trained);
    /* It looks just like the weeds, so only the threshold can spare it. */
    assert_ok(ws_lesson_answer(lesson, looks[0].plant, WS_ANSWER_CROP, &test_error));
    assert_false(ws_lesson_describe(lesson).trained);
    const double before = report.weed_threshold;
    assert_ok(ws_lesson_finish(lesson, "leek.onnx", &report, &test_error));
    assert_contains(report.harm, "treats 0 of the");
    assert_true(report.weed_threshold > before);
    ws_lesson_free(lesson);

    lesson = study_field(false);
    assert_ok(ws_lesson_finish(lesson, "leek.onnx", &report, &test_error));
    assert_contains(report.harm, "treats 0 of the");
    ws_lesson_free(lesson);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(rows_at_any_angle_show_the_weeds_in_them_too),
        scratch_test(given_rows_are_used_only_if_the_plants_stand_in_them),
        scratch_test(one_call_teaches_by_rows_and_keeps_the_large_model),
        scratch_test(scattered_plants_have_no_rows),
        scratch_test(answers_outlast_the_lesson_and_can_be_taken_back),
        scratch_test(taps_that_are_of_no_use_are_named),
        scratch_test(bare_soil_is_refused),
        scratch_test(questions_give_a_model_and_the_last_look_mends_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
