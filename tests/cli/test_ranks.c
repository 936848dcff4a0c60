/* The commands under Open MPI, on this computer alone. */
#include "support/program.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cpu.h"
#include "base/num.h"
#include "base/path.h"
#include "support/colour_model.h"
#include "support/domes.h"
#include "support/labelled.h"
#include "support/mosaic.h"
#include "support/plant_set.h"

/* Takes the number of ranks. The time limit turns a deadlock into a failure. */
#define MPIRUN                                                                                               \
    "mpirun --allow-run-as-root --oversubscribe --bind-to none --timeout 120 --mca pml ob1 "                 \
    "--mca btl self,vader --mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 0 -n %d "
#define TINY " --size 48 --crop-size 32 --batch 4 --threads 1 --json --arch mobile --alpha 0.1 "
#define SEGMENT "weedsight segment in -m colour.onnx --threads 1 --json "

/* Pictures that all differ in size, with a video among them. */
static void write_inputs(int pictures, int frames)
{
    colour_model_write("colour.onnx");
    assert_int_equal(mkdir("in", 0777), 0);
    for (int i = 0; i < pictures; i++)
        colour_picture_write(ws_path_of("in/%d.jpg", i).text, 90 + i % 50, 64 + i / 50);
    grey_video_write("in/0v.y4m", frames);
}

static void assert_same_files(const char *path, const char *other)
{
    if (program_run("diff -r %s %s", path, other) != 0)
        fail_msg("%s", program.out);
}

/* What may differ with the number of ranks is left out. */
static void save_result(const char *path)
{
    static const char *const keys[] = {"ranks", "threads", "resumed", "seconds", "images_per_second"};
    if (!program.json)
        fail_msg("not one JSON object: %s%s", program.out, program.err);
    for (int i = 0; i < WS_COUNT(keys); i++)
        json_object_del(program.json, keys[i]);
    assert_int_equal(json_dump_file(program.json, path, JSON_INDENT(1)), 0);
}

/* The command writes to out/. That of the plain run is left in plain/. */
static void check_against_a_plain_run(const char *command, int status)
{
    assert_int_equal(program_run("rm -rf plain; %s", command), status);
    save_result("plain.json");
    assert_int_equal(rename("out", "plain"), 0);
    for (int ranks = 1; ranks <= 4; ranks *= 2) {
        assert_int_equal(program_run(MPIRUN "%s", ranks, command), status);
        assert_int_equal(program_number("ranks"), ranks);
        save_result("spread.json");
        assert_same_files("plain.json", "spread.json");
        assert_same_files("plain", "out");
        assert_int_equal(program_run("rm -r out"), 0);
    }
}

static void segment_and_detect_give_the_same_files(void **state)
{
    (void)state;
    write_inputs(150, 5);
    cell_detector_write("cells.onnx");
    check_against_a_plain_run("weedsight detect in -m cells.onnx --threads 1 --json -o out", 0);
    assert_file_contains("plain/detections.json", "\"image_id\":155,");
    write_text("in/140.jpg", "not a picture");
    check_against_a_plain_run("weedsight segment in -m colour.onnx --probabilities --threads 2 --json -o out",
                              1);
    assert_int_equal(count_entries("plain/masks"), 154);
}

#ifdef WS_HAVE_GDAL
static void map_gives_the_same_files(void **state)
{
    (void)state;
    WS_SCOPED(ws_image_free) ws_image field = {0};
    colour_model_write("colour.onnx");
    mosaic_begin(200, 6400, &field);
    for (int top = 20; top < 6300; top += 101)
        mosaic_paint_box(&field, (ws_pixel_box){top % 160, top, 30, 60}, top % 3 ? PAINT_WEED : PAINT_CROP);
    mosaic_write("field.tif", &field, 2);
    /* Tiles and points are stored as they arrive, so those two files are compared as text. */
    for (int ranks = 0; ranks <= 3; ranks += 3) {
        assert_int_equal(
            program_run("%s weedsight map field.tif -m colour.onnx --cell 0.2 --threads 1 --json -o out",
                        ranks ? ws_path_of(MPIRUN, ranks).text : ""),
            0);
        assert_int_equal(program_number("weeds") + program_number("crop_plants"), 63);
        assert_int_equal(program_run("cd out && gdal_translate -q -of PNM classes.tif classes.pgm && "
                                     "ogrinfo -al -q weeds.gpkg | grep -v ^OGRFeature | sort >weeds.txt && "
                                     "rm classes.tif weeds.gpkg && mv ../out ../%d",
                                     ranks),
                         0);
    }
    assert_same_files("0", "3");
}
#endif

static void weigh_gives_the_same_files(void **state)
{
    (void)state;
    dome_write_part("domes", 40, 1);
    dome_write_model("round.onnx", "round");
    check_against_a_plain_run("weedsight weigh domes -m round.onnx --species round --threads 1 --json -o out",
                              0);
    assert_file_contains("plain/weights.csv", "\"round\",");
}

static void write_set(void)
{
    labelled_part_write("leek/train", 6);
    labelled_part_write("leek/val", 2);
}

/* The reports of training tell how long it took. */
#define WITHOUT_REPORTS " && rm out/*.html"

static void ensemble_and_distill_give_the_same_files(void **state)
{
    (void)state;
    write_set();
    write_inputs(12, 30);
    check_against_a_plain_run("weedsight ensemble leek" TINY "--steps 20 -n 5 -o out" WITHOUT_REPORTS, 0);
    assert_true(file_exists("plain/member-005.onnx"));
    assert_int_equal(program_run("mv plain teachers && cp leek/val/images/1.png in/copy.png"), 0);
    check_against_a_plain_run("weedsight distill leek --teacher teachers --unlabelled in --every 2" TINY
                              "--steps 5 --float -o out/student.onnx" WITHOUT_REPORTS,
                              0);
    /* Three more pictures have the names of scored ones. A video's frame takes two files. */
    assert_int_equal(count_entries("plain/student.soft"), 9 + 2 * 15);
}

/* Runs `command` on two ranks, and kills one of them once `path` is there. */
static void kill_rank_at(int rank, const char *command, const char *path)
{
    char line[1024];
    snprintf(line, sizeof line, MPIRUN "sh -c 'echo $$ >pid$OMPI_COMM_WORLD_RANK; exec %s'", 2, command);
    int input = -1;
    const pid_t launcher = program_start(line, &input);
    await_file(path);
    char *pid = read_text(ws_path_of("pid%d", rank).text);
    assert_int_equal(kill((pid_t)strtol(pid, NULL, 10), SIGKILL), 0);
    free(pid);
    close(input);
    assert_int_not_equal(program_wait(launcher), 0);
}

/* A file that is written again is a new one, so it loses the second name that this gives it. */
static void mark_files(void)
{
    assert_int_equal(program_run("rm -rf marks && cp -rl out marks"), 0);
}

static int count_kept(const char *pattern)
{
    assert_int_equal(program_run("find out -links 2 -path '%s'", pattern), 0);
    return count_lines(program.out);
}

static void a_killed_batch_goes_on(void **state)
{
    (void)state;
    enum { PICTURES = 100, FRAMES = 1500 };
    write_inputs(PICTURES, FRAMES);
    assert_int_equal(program_run(SEGMENT "-o plain"), 0);
    for (int rank = 0; rank < 2; rank++) {
        assert_int_equal(program_run("rm -rf out"), 0);
        kill_rank_at(rank, SEGMENT "-o out", "out/masks/0v_000200.png");
        assert_true(file_exists("out/.weedsight-logbook"));
        /* As a kill in the middle of writing leaves them, and one result that somebody removed. */
        assert_int_equal(program_run("echo half >>out/.weedsight-logbook && rm -f out/overlays/0.jpg && "
                                     "touch out/masks/.weedsight-a-1-1.tmp"),
                         0);
        mark_files();
        assert_int_equal(program_run(MPIRUN SEGMENT "-o out", 3 - 2 * rank), 0);
        const int resumed = (int)program_number("resumed");
        assert_in_range(resumed, 1, PICTURES + FRAMES - 1);
        assert_int_equal(count_kept("*/masks/*"), resumed);
        assert_same_files("plain", "out");
    }
}

static void other_settings_start_afresh(void **state)
{
    (void)state;
    write_inputs(4, 40);
    /* A folder in a mask's place fails as a full disk does, and the logbook stays. */
    assert_int_equal(program_run(SEGMENT "-o out"), 0);
    static const struct {
        const char *before, *options;
        int resumed;
    } cases[] = {{"true", "", 31},
                 {"true", "--most-likely", 0},
                 {"touch colour.onnx", "", 0},
                 {"touch in/3.jpg", "", 0},
                 {SEGMENT "-o out --most-likely", "", 0}};
    for (int i = 0; i < WS_COUNT(cases); i++) {
        assert_int_equal(program_run("rm out/masks/0v_000030.png && mkdir out/masks/0v_000030.png"), 0);
        assert_int_equal(program_run(MPIRUN SEGMENT "-o out", 1), 1);
        assert_int_equal(program_run("rmdir out/masks/0v_000030.png && %s", cases[i].before), 0);
        assert_int_equal(program_run(MPIRUN SEGMENT "-o out %s", 1, cases[i].options), 0);
        assert_int_equal(program_number("resumed"), cases[i].resumed);
    }
}

#define ENSEMBLE "weedsight ensemble leek" TINY "--steps 100 -n 6 "

static void a_killed_ensemble_goes_on(void **state)
{
    (void)state;
    write_set();
    assert_int_equal(program_run(ENSEMBLE "-o plain && rm plain/*.html"), 0);
    kill_rank_at(1, ENSEMBLE "-o out", "out/member-002.html");
    mark_files();
    assert_int_equal(program_run(MPIRUN ENSEMBLE "-o out" WITHOUT_REPORTS, 2), 0);
    const int trained = (int)program_number("trained");
    assert_int_equal(count_kept("*.onnx"), 6 - trained);
    assert_in_range(trained, 1, 6);
    assert_same_files("plain", "out");
}

static void killed_labelling_goes_on(void **state)
{
    (void)state;
    enum { FRAMES = 400 };
    write_inputs(1, FRAMES);
#define DISTILL                                                                                              \
    "weedsight distill --teacher colour.onnx --unlabelled in" TINY "--steps 2 --float -o out/s.onnx"
    assert_int_equal(
        program_run(DISTILL WITHOUT_REPORTS " && ls out/s.soft/*.soft | head -n 1 && mv out plain"), 0);
    const ws_path some = ws_path_of("%.*s", (int)strcspn(strstr(program.out, "out/s.soft/"), "\n"),
                                    strstr(program.out, "out/s.soft/"));
    kill_rank_at(1, DISTILL, some.text);
    mark_files();
    const int before = count_kept("*/s.soft/*.soft");
    assert_int_equal(program_run(MPIRUN DISTILL WITHOUT_REPORTS, 2), 0);
    const json_t *computed = json_object_get(json_object_get(program.json, "unlabelled"), "computed");
    assert_int_equal(json_integer_value(computed), 1 + FRAMES - before);
    assert_int_equal(count_kept("*/s.soft/*.soft"), before);
    assert_int_equal(program_run("rm -f out/s.soft/.weedsight-*"), 0);
    assert_same_files("plain", "out");
}

/* Of standard error, without the launcher's notices. */
static int count_own_lines(void)
{
    int count = 0;
    for (const char *line = program.err; *line; line += strcspn(line, "\n"), line += *line != 0)
        count += strncmp(line, "weedsight", strlen("weedsight")) == 0 || strncmp(line, "See ", 4) == 0;
    return count;
}

static void what_cannot_be_spread_runs_once(void **state)
{
    (void)state;
    write_inputs(2, 3);
    assert_int_equal(program_run(MPIRUN "weedsight generate --size 64x64 --json", 3), 0);
    assert_non_null(program.json);
    assert_int_equal(count_own_lines(), 1);
    assert_contains(program.err, "only one of the 3 ranks");
    assert_int_equal(count_entries("runs"), 1);

    assert_int_equal(program_run(MPIRUN "weedsight segment - in/1.jpg --json <in/0v.y4m", 2), 0);
    assert_int_equal(program_number("images"), 4);
    assert_int_equal(program_number("threads"), ws_max(1, ws_cpu_count() / 2));
    assert_int_equal(count_entries("runs"), 2);

    /* Different commands are different jobs. */
    assert_int_equal(program_run(MPIRUN "sh -c 'weedsight segment in/$OMPI_COMM_WORLD_RANK.jpg'", 2), 0);
    assert_int_equal(count_entries("runs"), 4);
}

static void a_failure_is_told_once(void **state)
{
    (void)state;
    write_inputs(2, 1);
    assert_int_equal(program_run(MPIRUN "weedsight segment in -m none.onnx", 3), 1);
    assert_int_equal(count_own_lines(), 1);
    assert_int_equal(program_run(MPIRUN "weedsight segment in --wrong", 2), 2);
    assert_int_equal(count_own_lines(), 2);
    assert_int_equal(
        program_run(MPIRUN "sh -c 'WEEDSIGHT_ISA=$(echo c bad | cut -d\" \" -f$((OMPI_COMM_WORLD_RANK + 1))) "
                           "exec weedsight segment in'",
                    2),
        2);
    assert_contains(program.err, "rank 1 on ");
    assert_contains(program.err, "WEEDSIGHT_ISA is 'bad'");

    /* A copy of the program has no MPI beside it. */
    assert_int_equal(
        program_run("cp \"$0/weedsight\" . && SLURM_STEP_NUM_TASKS=2 ./weedsight segment in -o out"), 1);
    assert_contains(program.err, "one of 2 ranks, but without MPI");
    assert_false(file_exists("out"));
    assert_int_equal(program_run("WEEDSIGHT_MPI=0 SLURM_STEP_NUM_TASKS=2 ./weedsight segment in -o out"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(segment_and_detect_give_the_same_files),
#ifdef WS_HAVE_GDAL
        scratch_test(map_gives_the_same_files),
#endif
        scratch_test(weigh_gives_the_same_files),
        scratch_test(ensemble_and_distill_give_the_same_files),
        scratch_test(a_killed_batch_goes_on),
        scratch_test(other_settings_start_afresh),
        scratch_test(a_killed_ensemble_goes_on),
        scratch_test(killed_labelling_goes_on),
        scratch_test(what_cannot_be_spread_runs_once),
        scratch_test(a_failure_is_told_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
