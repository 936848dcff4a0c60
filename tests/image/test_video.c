#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/num.h"
#include "image/video.h"
#include "support/card.h"

enum { FIXTURE_FRAMES = 10 };

typedef void frame_check(const ws_frame *frame);

/* Reads to the end or the first error. */
static ws_status play(const char *path, frame_check *check, int *frames)
{
    ws_video *video = NULL;
    const ws_frame *frame = NULL;
    *frames = 0;
    WS_TRY(ws_video_open(path, &video, &test_error));
    ws_status status = WS_OK;
    while ((status = ws_video_next(video, &frame, &test_error)) == WS_OK && frame) {
        check(frame);
        ++*frames;
    }
    const int64_t declared = ws_video_frame_count(video);
    assert_true(status != WS_OK || declared == 0 || declared == *frames);
    ws_video_close(video);
    return status;
}

#define ODD_Y4M                                                                                              \
    "YUV4MPEG2 W3 H3 F30:1 Ip A1:1 C420jpeg XCOLORRANGE=FULL\nFRAME\nabcdefghiUUUUVVVVFRAME "                \
    "Ip\nabcdefghiUUUUVVVV"

static void check_odd_frame(const ws_frame *frame)
{
    assert_true(frame->format == WS_PIXEL_YUV420 && frame->width == 3 && frame->height == 3 &&
                frame->full_range);
    assert_memory_equal(frame->planes[0] + 2 * frame->strides[0], "ghi", 3);
    assert_memory_equal(frame->planes[1] + frame->strides[1], "UU", 2);
    assert_memory_equal(frame->planes[2], "VV", 2);
}

static void y4m_comes_from_files_and_pipes(void **state)
{
    (void)state;
    int frames = 0, ends[2];
    write_text("a.bin", ODD_Y4M);
    assert_ok(play("a.bin", check_odd_frame, &frames));
    assert_int_equal(frames, 2);

    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], ODD_Y4M, strlen(ODD_Y4M)), strlen(ODD_Y4M));
    assert_int_equal(dup2(ends[0], STDIN_FILENO), STDIN_FILENO);
    close(ends[0]);
    close(ends[1]);
    assert_ok(play("-", check_odd_frame, &frames));
    assert_int_equal(frames, 2);
    assert_fails(play("-", check_odd_frame, &frames), "standard input: not a Y4M stream");
}

static void check_yuyv_frame(const ws_frame *frame)
{
    assert_true(frame->format == WS_PIXEL_YUYV && !frame->full_range);
    assert_memory_equal(frame->planes[0], "aBb2cDc4", 8);
}

static void finer_chroma_becomes_yuyv(void **state)
{
    (void)state;
    const char *streams[] = {"YUV4MPEG2 W3 H1 C422\nFRAME\nabcBD24",
                             "YUV4MPEG2 W3 H1 C444\nFRAME\nabcACD134"};
    for (int i = 0; i < WS_COUNT(streams); i++) {
        int frames = 0;
        write_text("a.y4m", streams[i]);
        assert_ok(play("a.y4m", check_yuyv_frame, &frames));
        assert_int_equal(frames, 1);
    }
}

static void bad_y4m_is_explained(void **state)
{
    (void)state;
    const char *cases[][2] = {{ODD_Y4M "FRAME\nabc", "a.y4m: after 2 frames: the Y4M stream is truncated"},
                              {ODD_Y4M "FRA", "truncated"},
                              {ODD_Y4M "xFRAME\n", "does not start with FRAME"},
                              {"YUV4MPEG2 W3 H3\n", "no frames"},
                              {"YUV4MPEG2 W3", "truncated"},
                              {"YUV4MPEG2 W3\n", "empty"},
                              {"YUV4MPEG2 W-3 H-3\n", "empty"},
                              {"YUV4MPEG2 W20000 H20000\n", "200 megapixels"},
                              {"YUV4MPEG2 W99999999999999999999 H4294967297\n", "200 megapixels"},
                              {"YUV4MPEG2 W4 H4 C420p10\n", "-pix_fmt yuv420p"}};
    int frames = 0;
    for (int i = 0; i < WS_COUNT(cases); i++) {
        write_text("a.y4m", cases[i][0]);
        assert_fails(play("a.y4m", check_odd_frame, &frames), cases[i][1]);
    }
    assert_fails(play("absent.y4m", check_odd_frame, &frames), "absent.y4m: cannot open");
}

static void check_card(const ws_frame *frame)
{
    assert_int_equal(frame->width, CARD_WIDTH);
    assert_int_equal(frame->height, CARD_HEIGHT);
    assert_in_range(card_error(frame), 0, 6);
}

#ifdef WS_HAVE_FFMPEG

static void videos_come_upright_in_their_own_colours(void **state)
{
    (void)state;
    const char *names[] = {"card.mp4",  "card.avi", "webcam.avi", "fine.avi",
                           "bt709.mkv", "deep.mov", "turned.mp4"};
    for (int i = 0; i < WS_COUNT(names); i++) {
        int frames = 0;
        copy_fixture(names[i], "10:30 früh");
        assert_ok(play("10:30 früh", check_card, &frames));
        assert_int_equal(frames, FIXTURE_FRAMES);
    }
}

/* Unmapped, the card is out by over 60. */
static void check_mapped_card(const ws_frame *frame)
{
    assert_in_range(card_error(frame), 0, 14);
}

static void hdr_videos_get_ordinary_colours(void **state)
{
    (void)state;
    const char *names[] = {"hlg.mp4", "pq.mp4"};
    for (int i = 0; i < WS_COUNT(names); i++) {
        int frames = 0;
        copy_fixture(names[i], "phone");
        assert_ok(play("phone", check_mapped_card, &frames));
        assert_int_equal(frames, FIXTURE_FRAMES);
    }
}

static void a_cut_video_gives_good_frames_and_then_an_error(void **state)
{
    (void)state;
    const char *names[] = {"card.mp4", "card.avi", "bt709.mkv", "deep.mov"};
    for (int i = 0; i < WS_COUNT(names); i++) {
        copy_fixture(names[i], "cut");
        int most_frames = 0;
        for (size_t size = file_size("cut") - 1; size > 100; size -= 13) {
            cut_file("cut", size);
            int frames = 0;
            const ws_status status = play("cut", check_card, &frames);
            if (frames < FIXTURE_FRAMES) {
                assert_fails(status, "cut: ");
                most_frames = ws_max(most_frames, frames);
            }
        }
        assert_true(most_frames > 0 || strcmp(names[i], "deep.mov") == 0); /* whose index comes last */
    }
}

static void ffmpeg_prints_nothing(void **state)
{
    (void)state;
    copy_fixture("bt709.mkv", "cut");
    cut_file("cut", file_size("cut") - 200);
    const int saved = dup(STDERR_FILENO), log = creat("log", 0600);
    int frames = 0;
    dup2(log, STDERR_FILENO);
    const ws_status status = play("cut", check_card, &frames);
    dup2(saved, STDERR_FILENO);
    close(saved);
    close(log);
    assert_fails(status, "truncated");
    assert_int_equal(file_size("log"), 0);
}

static void playlists_are_not_followed(void **state)
{
    (void)state;
    int frames = 0;
    copy_fixture("card.mp4", "card.mp4");
    write_text("list.mp4", "ffconcat version 1.0\nfile card.mp4\n");
    assert_fails(play("list.mp4", check_card, &frames), "not a video");
    write_text("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\ncard.mp4\n#EXT-X-ENDLIST\n");
    assert_fails(play("list.m3u8", check_card, &frames), "not a video");
    assert_fails(play("concat:card.mp4", check_card, &frames), "cannot open");
}

#else

static void the_field_build_says_what_it_reads(void **state)
{
    (void)state;
    int frames = 0;
    copy_fixture("card.mp4", "a.mp4");
    assert_fails(play("a.mp4", check_card, &frames), "field build");
}

#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(y4m_comes_from_files_and_pipes),
        scratch_test(finer_chroma_becomes_yuyv),
        scratch_test(bad_y4m_is_explained),
#ifdef WS_HAVE_FFMPEG
        scratch_test(videos_come_upright_in_their_own_colours),
        scratch_test(hdr_videos_get_ordinary_colours),
        scratch_test(a_cut_video_gives_good_frames_and_then_an_error),
        scratch_test(ffmpeg_prints_nothing),
        scratch_test(playlists_are_not_followed),
#else
        scratch_test(the_field_build_says_what_it_reads),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
