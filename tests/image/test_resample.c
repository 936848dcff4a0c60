#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/num.h"
#include "base/pool.h"
#include "base/random.h"
#include "image/resample.h"
#include "support/check.h"

/* Random planes, each of which ends where unreadable memory begins. */
typedef struct guarded {
    ws_frame frame;
    uint8_t *maps[3];
    size_t sizes[3];
} guarded;

static guarded guarded_frame(ws_pixel_format format, int width, int height, ws_random *random)
{
    guarded g = {.frame = {.format = format, .width = width, .height = height}};
    g.frame.full_range = ws_random_below(random, 2);
    g.frame.bt709 = ws_random_below(random, 2);
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    ws_plane_shape shapes[3];
    for (int p = 0; p < ws_frame_planes(format, width, height, shapes); p++) {
        const size_t row = (size_t)shapes[p].width * (size_t)shapes[p].channels;
        g.frame.strides[p] = row + (size_t)ws_random_below(random, 4);
        const size_t bytes = g.frame.strides[p] * (size_t)(shapes[p].height - 1) + row;
        g.sizes[p] = ws_align_up(bytes, page) + page;
        g.maps[p] = mmap(NULL, g.sizes[p], PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        uint8_t *guard = g.maps[p] + g.sizes[p] - page;
        assert_int_equal(mprotect(guard, page, PROT_NONE), 0);
        for (uint8_t *byte = guard - bytes; byte < guard; byte++)
            *byte = (uint8_t)ws_random_bits(random);
        g.frame.planes[p] = guard - bytes;
    }
    return g;
}

static void guarded_free(const guarded *g)
{
    for (int p = 0; p < 3 && g->maps[p]; p++)
        munmap(g->maps[p], g->sizes[p]);
}

static bool is_yuv(const ws_frame *f)
{
    return f->format >= WS_PIXEL_YUV420;
}

static int sample(const ws_frame *f, int channel, int x, int y)
{
    const int plane = channel == 0 || !is_yuv(f) || f->format == WS_PIXEL_YUYV ? 0
                      : f->format == WS_PIXEL_NV12                             ? 1
                                                                               : channel;
    const int places[] = {[WS_PIXEL_RGB] = 3 * x + channel,
                          [WS_PIXEL_RGBX] = 4 * x + channel,
                          [WS_PIXEL_BGR] = 3 * x + 2 - channel,
                          [WS_PIXEL_GREY] = x,
                          [WS_PIXEL_YUV420] = x,
                          [WS_PIXEL_NV12] = channel ? 2 * x + channel - 1 : x,
                          [WS_PIXEL_YUYV] = channel ? 4 * x + 2 * channel - 1 : 2 * x};
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the frame has every plane of its format */
    return f->planes[plane][(size_t)y * f->strides[plane] + (size_t)places[f->format]];
}

/* The textbook weight of sample `s` in output `i`, at `scale` samples to an output. */
static double weight(int s, int i, double scale)
{
    if (scale <= 1)
        return fmax(1 - fabs((i + 0.5) * scale - 0.5 - s), 0);
    return fmax(fmin(s + 1, (i + 1) * scale) - fmax(s, i * scale), 0) / scale;
}

static double exact_channel(const ws_frame *f, int channel, int x, int y, const ws_resample_options *o)
{
    const int step_x = is_yuv(f) && channel ? 2 : 1, step_y = f->format == WS_PIXEL_YUYV ? 1 : step_x;
    const double scale_x = (double)f->width / step_x / o->width,
                 scale_y = (double)f->height / step_y / o->height;
    double sum = 0;
    for (int row = (int)(y * scale_y) - 1; row <= (int)((y + 1) * scale_y) + 1; row++)
        for (int column = (int)(x * scale_x) - 1; column <= (int)((x + 1) * scale_x) + 1; column++)
            sum += weight(row, y, scale_y) * weight(column, x, scale_x) *
                   sample(f, channel, ws_clamp(column, 0, (f->width - 1) / step_x),
                          ws_clamp(row, 0, (f->height - 1) / step_y));
    return sum;
}

static void exact_pixel(const ws_frame *f, int x, int y, const ws_resample_options *o, double rgb[3])
{
    for (int c = 0; c < 3; c++)
        rgb[c] = exact_channel(f, c, x, y, o);
    if (!is_yuv(f))
        return;
    const double kr = f->bt709 ? 0.2126 : 0.299, kb = f->bt709 ? 0.0722 : 0.114;
    const double luma = f->full_range ? rgb[0] : (rgb[0] - 16) * 255 / 219,
                 gain = f->full_range ? 2 : 255.0 / 112;
    const double red = luma + (rgb[2] - 128) * gain * (1 - kr),
                 blue = luma + (rgb[1] - 128) * gain * (1 - kb);
    rgb[0] = red;
    rgb[1] = (luma - kr * red - kb * blue) / (1 - kr - kb);
    rgb[2] = blue;
}

typedef struct row_job {
    ws_resampler *resampler;
    uint8_t *rows;
    size_t stride;
} row_job;

static void row_task(void *context, int y, int worker)
{
    const row_job *job = context;
    ws_resampler_row(job->resampler, y, job->rows + (size_t)y * job->stride, worker);
}

static size_t stride_of(const ws_resample_options *o)
{
    return 4 * (size_t)o->padded_width + 64;
}

/* The caller frees the rows. */
static uint8_t *resample(const ws_frame *frame, ws_resample_options options, ws_pool *pool)
{
    options.workers = ws_pool_threads(pool);
    row_job job = {.rows = calloc((size_t)options.padded_height, stride_of(&options)),
                   .stride = stride_of(&options)};
    const ws_frame like = ws_frame_packed(frame->format, frame->width, frame->height, NULL);
    assert_ok(ws_resampler_create(&like, &options, &job.resampler, &test_error));
    assert_true(ws_resampler_fits(job.resampler, frame));
    ws_resampler_bind(job.resampler, frame);
    ws_pool_run(pool, options.padded_height, row_task, &job);
    ws_resampler_free(job.resampler);
    return job.rows;
}

static void expect_exact(const ws_frame *frame, const ws_resample_options *o, const uint8_t *rows)
{
    /* Rounded weights on noise, which YUV's matrix then magnifies. */
    const double ratio = fmax((double)frame->width / o->width, (double)frame->height / o->height);
    const double tolerance = (is_yuv(frame) ? 2.4 : 1) * (2.2 + 0.3 * sqrt(ratio));
    for (int y = 0; y < o->padded_height; y++)
        for (int x = 0; x < o->padded_width; x++) {
            double rgb[3];
            exact_pixel(frame, ws_min(x, o->width - 1), ws_min(y, o->height - 1), o, rgb);
            for (int c = 0; c < 3; c++) {
                const int got = rows[(size_t)y * stride_of(o) + 4 * (size_t)x + (size_t)c];
                if (fabs(got - fmin(fmax(rgb[c], 0), 255)) > tolerance)
                    fail_msg("format %d, %dx%d to %dx%d, at %d, %d: %d is not %.1f", frame->format,
                             frame->width, frame->height, o->width, o->height, x, y, got, rgb[c]);
            }
        }
}

static void check_sizes(const int sizes[4], ws_pool *pool, ws_random *random)
{
    for (ws_pixel_format format = WS_PIXEL_RGB; format <= WS_PIXEL_YUYV; format++) {
        const guarded g = guarded_frame(format, sizes[0], sizes[1], random);
        ws_resample_options o = {sizes[2],     sizes[3], sizes[2] + ws_random_below(random, 3),
                                 sizes[3] + 1, 1,        WS_ISA_C};
        uint8_t *plain = resample(&g.frame, o, NULL);
        expect_exact(&g.frame, &o, plain);
        for (o.isa = WS_ISA_C; o.isa < WS_ISA_COUNT; o.isa++) {
            if (!ws_isa_available(o.isa))
                continue;
            uint8_t *fast = resample(&g.frame, o, pool);
            for (size_t y = 0; y < (size_t)o.padded_height; y++)
                assert_memory_equal(fast + y * stride_of(&o), plain + y * stride_of(&o),
                                    4 * (size_t)o.padded_width);
            free(fast);
        }
        free(plain);
        guarded_free(&g);
    }
}

static void every_level_matches_plain_c_and_the_textbook(void **state)
{
    (void)state;
    static const int chosen[][4] = {{1, 1, 1, 1},       {1, 1, 9, 5},     {640, 8, 320, 4}, {641, 7, 320, 3},
                                    {131, 5, 131, 5},   {16, 2, 16, 2},   {15, 3, 15, 3},   {1920, 9, 427, 2},
                                    {4000, 25, 320, 2}, {300, 9, 100, 3}, {33, 200, 70, 9}, {9, 9, 1, 1}};
    ws_pool *pool = NULL;
    assert_ok(ws_pool_create(3, &pool, &test_error));
    ws_random random = {1};
    for (int i = 0; i < WS_COUNT(chosen); i++)
        check_sizes(chosen[i], pool, &random);
    for (int i = 0; i < 30; i++) {
        int sizes[4];
        for (int s = 0; s < 4; s++)
            sizes[s] = 1 + ws_random_below(&random, s == 0 ? 300 : s == 2 ? 120 : 9);
        check_sizes(sizes, pool, &random);
    }
    ws_pool_free(pool);
}

static double mean_red(const ws_image *image)
{
    double sum = 0;
    const size_t count = (size_t)image->frame.width * (size_t)image->frame.height;
    for (size_t i = 0; i < count; i++)
        sum += image->pixels[4 * i];
    return sum / (double)count;
}

static void shrinking_keeps_the_brightness(void **state)
{
    (void)state;
    ws_random random = {2};
    const guarded g = guarded_frame(WS_PIXEL_GREY, 600, 400, &random);
    ws_image same = {0}, small = {0};
    assert_ok(ws_image_resize(&g.frame, 600, 400, &same, &test_error));
    assert_int_equal(same.pixels[4 * (600 + 7)], sample(&g.frame, 0, 7, 1));
    for (int width = 300; width > 100; width -= 77) {
        assert_ok(ws_image_resize(&g.frame, width, 2 * width / 3, &small, &test_error));
        assert_true(fabs(mean_red(&small) - mean_red(&same)) < 0.1);
    }
    /* More samples than a weight has steps. */
    assert_ok(ws_image_resize(&g.frame, 1, 1, &small, &test_error));
    assert_true(fabs(mean_red(&small) - mean_red(&same)) < 2);
    ws_image_free(&same);
    ws_image_free(&small);
    guarded_free(&g);
}

static void bad_frames_are_refused(void **state)
{
    (void)state;
    const uint8_t pixels[32] = {0};
    ws_image out = {0};
    ws_frame frame = ws_frame_packed(WS_PIXEL_YUV420, 3, 3, pixels);
    assert_int_equal(ws_frame_packed_bytes(WS_PIXEL_YUV420, 3, 3), 17);
    assert_fails(ws_image_resize(&frame, 0, 4, &out, &test_error), "empty");
    assert_fails(ws_image_resize(&frame, 20000, 20000, &out, &test_error), "200 megapixels");
    frame.planes[2] = NULL;
    assert_fails(ws_image_resize(&frame, 4, 4, &out, &test_error), "plane 2");
    frame.strides[1] = 1;
    assert_fails(ws_image_resize(&frame, 4, 4, &out, &test_error), "stride");
    frame.format = WS_PIXEL_YUYV + 1;
    assert_fails(ws_image_resize(&frame, 4, 4, &out, &test_error), "unknown pixel format");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_level_matches_plain_c_and_the_textbook),
        cmocka_unit_test(shrinking_keeps_the_brightness),
        cmocka_unit_test(bad_frames_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
