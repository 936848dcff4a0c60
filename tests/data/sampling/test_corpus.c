#include "support/labelled.h"

#include <stdio.h>
#include <string.h>

#include "base/num.h"
#include "data/sampling/corpus.h"
#include "data/sets/split.h"
#include "support/colour_model.h"

static ws_corpus corpus;

static ws_status load(const char *data)
{
    ws_corpus_free(&corpus);
    ws_pool *pool = NULL;
    assert_ok(ws_pool_create(3, &pool, &test_error));
    const ws_corpus_options options = {.data = &data, .count = 1, .working_size = 32, .aside_share = 0.1};
    const ws_status status = ws_corpus_load(&options, pool, &corpus, &test_error);
    ws_pool_free(pool);
    return status;
}

static void a_set_and_its_part_load_alike(void **state)
{
    (void)state;
    labelled_part_write("leek/train", 12);
    labelled_part_write("leek/val", 2);
    assert_ok(load("leek"));
    const uint32_t checksum = corpus.checksum;
    assert_int_equal(corpus.sets->train.count, 11);
    assert_int_equal(corpus.sets->aside.count, 1);
    assert_string_equal(corpus.sets->part.examples[10].stem, "10");

    write_text("leek/train/images/.DS_Store", "x");
    write_text("leek/train/images/._0.png", "x");
    write_text("leek/train/images/Thumbs.db", "x");
    write_text("leek/train/masks/unused.png", "x");
    write_text("leek/train/masks/3.jpg", "x");
    assert_int_equal(rename("leek/train/masks/3.png", "leek/train/masks/3.PNG"), 0);
    assert_ok(load("leek/train/"));
    assert_int_equal(corpus.checksum, checksum);
    assert_string_equal(corpus.sets->part.name, "leek");

    labelled_mask_write("leek/train/masks/0.png", 96, 64, WS_MASK_SOIL);
    assert_ok(load("leek"));
    assert_int_not_equal(corpus.checksum, checksum);
    assert_int_equal(corpus.sets->weedy.count, 10);
}

static void pictures_are_kept_small_with_their_labels(void **state)
{
    (void)state;
    labelled_example_write("set", "a", 768, 512);
    labelled_example_write("set", "b", 24, 16);
    assert_ok(load("set"));
    const ws_picture *large = &corpus.sets->pictures[0];
    assert_int_equal(large->image.frame.width, 96);
    assert_int_equal(large->image.frame.height, 64);
    assert_int_equal(corpus.sets->pictures[1].image.frame.height, 32);
    uint8_t labels[96 * 64];
    ws_picture_labels(large, labels);
    assert_true(colour_agreement(labels, 96, 64) == 1);
    assert_true(large->weed_spots.count > WS_MAX_SPOTS / 2);
    for (int i = 0; i < large->weed_spots.count; i++)
        assert_int_equal(labels[large->weed_spots.at[i]], WS_MASK_WEED);
}

enum { MANY = 60 };

/* About twelve of the pictures fit. */
static void load_streamed(ws_pool *pool)
{
    ws_corpus_free(&corpus);
    const ws_corpus_options options = {.data = (const char *[]){"many"},
                                       .count = 1,
                                       .working_size = 32,
                                       .aside_share = 0.1,
                                       .memory_mb = 0.072};
    assert_ok(ws_corpus_load(&options, pool, &corpus, &test_error));
}

/* A bit for each picture in memory. */
static uint64_t pictures_in_memory(void)
{
    uint64_t held = 0, listed = 0;
    for (int i = 0; i < MANY; i++)
        held |= (uint64_t)(corpus.sets->pictures[i].image.pixels != NULL) << i;
    for (int i = 0; i < corpus.sets->loaded.count; i++)
        listed |= (uint64_t)1 << (corpus.sets->loaded.pictures[i] - corpus.sets->pictures);
    assert_int_equal(held, listed);
    return held;
}

static void a_large_set_goes_round_through_a_window(void **state)
{
    (void)state;
    labelled_part_write("many", MANY);
    ws_pool *pool = NULL;
    assert_ok(ws_pool_create(3, &pool, &test_error));
    load_streamed(pool);
    assert_true(ws_corpus_streams(&corpus));
    uint64_t seen = 0;
    for (int samples = 0; samples <= 2000; samples += 8) {
        assert_ok(ws_corpus_seek(&corpus, samples, pool, &test_error));
        assert_int_equal(__builtin_popcountll(pictures_in_memory()), 12);
        seen |= pictures_in_memory();
    }
    assert_int_equal(__builtin_popcountll(seen), corpus.sets->train.count);
    assert_false(seen >> (corpus.sets->aside.pictures[0] - corpus.sets->pictures) & 1);

    const uint64_t after_steps = pictures_in_memory();
    const ptrdiff_t first = corpus.sets->loaded.pictures[0] - corpus.sets->pictures;
    load_streamed(pool);
    assert_ok(ws_corpus_seek(&corpus, 2000, pool, &test_error));
    assert_int_equal(pictures_in_memory(), after_steps);
    assert_ptr_equal(corpus.sets->loaded.pictures[0], corpus.sets->pictures + first);
    ws_pool_free(pool);
}

static void a_picture_out_of_memory_is_read_again_unless_it_changed(void **state)
{
    (void)state;
    labelled_part_write("many", MANY);
    load_streamed(NULL);
    const ws_picture *aside = corpus.sets->aside.pictures[0], *loaded = NULL;
    ws_picture_reader reader = {0};
    assert_ok(ws_picture_fetch(aside, &reader, &loaded, &test_error));
    uint8_t labels[48 * 32];
    ws_picture_labels(loaded, labels);
    assert_true(colour_agreement(labels, 48, 32) == 1);
    labelled_mask_write(aside->source.example->mask, 96, 64, WS_MASK_SOIL);
    assert_fails(ws_picture_fetch(aside, &reader, &loaded, &test_error), "changed during the run");
    ws_picture_reader_free(&reader);
}

static void each_fault_is_named(void **state)
{
    (void)state;
    assert_fails(load("set"), "set: no such folder");
    assert_fails(load("."), "no images/ folder");
    labelled_part_write("set", 1);
    labelled_mask_write("set/masks/0.png", 96, 64, WS_MASK_UNLABELLED);
    assert_fails(load("set"), "nothing to train on");
    labelled_part_write("set", 9);
    labelled_mask_write("set/masks/8.png", 96, 64, 7);
    assert_fails(load("set"), "set/masks/8.png");
    labelled_mask_write("set/masks/5.png", 64, 96, 0);
    assert_fails(load("set"), "set/masks/5.png: the mask is 64x96 but its image, upright, is 96x64");
    write_text("set/images/2.png", "not a picture");
    assert_fails(load("set"), "set/images/2.png");
    assert_int_equal(remove("set/masks/4.png"), 0);
    assert_fails(load("set"), "masks/4.png, is missing (1 of 9");
    colour_picture_write("set/images/1.jpg", 96, 64);
    assert_fails(load("set"), "would share one mask");
}

enum { MOST = 300 };
static bool aside[MOST];

/* Splits `count` frames of videos that have `frames` each, and returns how many were set aside. */
static int split(int count, int frames, const char *joint)
{
    static char stems[MOST][32];
    ws_example examples[MOST] = {0};
    for (int i = 0; i < count; i++) {
        snprintf(stems[i], sizeof stems[i], "ride_%d%s%05d", i / frames, joint, i % frames);
        examples[i].stem = stems[i];
    }
    ws_split_aside(examples, count, 0.1, aside);
    int taken = 0;
    for (int i = 0; i < count; i++)
        taken += aside[i];
    return taken;
}

static int runs_in(int count)
{
    int runs = aside[0];
    for (int i = 1; i < count; i++)
        runs += aside[i] && !aside[i - 1];
    return runs;
}

static void whole_videos_are_set_aside(void **state)
{
    (void)state;
    for (int frames = 7; frames <= 30; frames++) {
        assert_in_range(split(MOST, frames, "_"), 15, 50);
        for (int i = 0; i < MOST; i++)
            assert_int_equal(aside[i], aside[i - i % frames]);
    }
}

static void none_of_a_few_videos_is_set_aside_whole(void **state)
{
    (void)state;
    enum { FRAMES = 40 };
    assert_int_equal(split(MOST, FRAMES, "_"), 30);
    for (int first = 0; first + FRAMES <= MOST; first += FRAMES)
        assert_non_null(memchr(aside + first, false, FRAMES));
}

static void other_names_give_a_few_runs(void **state)
{
    (void)state;
    static const int cases[][3] = {{1, 0, 0}, {2, 0, 0}, {5, 1, 1}, {20, 2, 1}, {200, 20, 2}, {MOST, 30, 3}};
    for (int i = 0; i < WS_COUNT(cases); i++) {
        assert_int_equal(split(cases[i][0], 10, "-"), cases[i][1]);
        assert_int_equal(runs_in(cases[i][0]), cases[i][2]);
    }
    /* Half of the data is too much to give up. */
    assert_int_equal(split(100, 50, "_"), 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_set_and_its_part_load_alike),
        scratch_test(pictures_are_kept_small_with_their_labels),
        scratch_test(a_large_set_goes_round_through_a_window),
        scratch_test(a_picture_out_of_memory_is_read_again_unless_it_changed),
        scratch_test(each_fault_is_named),
        cmocka_unit_test(whole_videos_are_set_aside),
        cmocka_unit_test(none_of_a_few_videos_is_set_aside_whole),
        cmocka_unit_test(other_names_give_a_few_runs),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    ws_corpus_free(&corpus);
    return failed;
}
