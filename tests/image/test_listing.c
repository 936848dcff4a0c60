#include <sys/stat.h>

#include "base/file.h"
#include "base/num.h"
#include "image/listing.h"
#include "support/scratch.h"

static void pictures_come_in_natural_order_without_strays(void **state)
{
    (void)state;
    const char *wanted[] = {
        "./IMG_2.JPG", "./IMG_09.png", "./IMG_9.png", "./IMG_010.jpeg", "./IMG_99999999999999999999.tif",
        "./a b.Webp",  "./clip.MP4",   "./été.jpg"};
    const char *strays[] = {".DS_Store", "._IMG_2.JPG", "Thumbs.db", "notes.txt", "jpg", "IMG_2.JPG.xmp"};
    for (int i = WS_COUNT(wanted) - 1; i >= 0; i--)
        write_text(wanted[i], "x");
    for (int i = 0; i < WS_COUNT(strays); i++)
        write_text(strays[i], "x");
    assert_ok(ws_make_folder("folder.jpg", &test_error));
    assert_int_equal(mkfifo("pipe.jpg", 0600), 0);

    ws_listing listing;
    assert_ok(ws_listing_read("./", WS_MEDIA_IMAGE | WS_MEDIA_VIDEO, &listing, &test_error));
    assert_int_equal(listing.count, WS_COUNT(wanted));
    for (int i = 0; i < WS_COUNT(wanted); i++)
        assert_string_equal(listing.paths[i], wanted[i]);
    ws_listing_free(&listing);
    assert_ok(ws_listing_read(".", WS_MEDIA_VIDEO, &listing, &test_error));
    assert_int_equal(listing.count, 1);
    assert_string_equal(listing.paths[0], "./clip.MP4");
    ws_listing_free(&listing);
    assert_fails(ws_listing_read("absent", WS_MEDIA_IMAGE, &listing, &test_error), "absent: cannot read");
}

static void content_decides_between_image_and_video(void **state)
{
    (void)state;
    copy_fixture("card.mp4", "film.jpg");
    copy_fixture("turned.png", "picture");
    write_text("raw.mjpeg", "\xFF\xD8\xFF\xE0");
    write_text("notes.txt", "BMW tractors");
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_int_equal(ws_media_of_file("film.jpg"), WS_MEDIA_VIDEO);
    assert_int_equal(ws_media_of_file("picture"), WS_MEDIA_IMAGE);
    assert_int_equal(ws_media_of_file("raw.mjpeg"), WS_MEDIA_VIDEO);
    assert_int_equal(ws_media_of_file("notes.txt"), WS_MEDIA_OTHER);
    assert_int_equal(ws_media_of_file("absent.ts"), WS_MEDIA_VIDEO);
    assert_int_equal(ws_media_of_file("pipe"), WS_MEDIA_VIDEO);
    assert_int_equal(ws_media_of_file("-"), WS_MEDIA_VIDEO);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(pictures_come_in_natural_order_without_strays),
        scratch_test(content_decides_between_image_and_video),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
