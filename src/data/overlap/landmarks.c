/* Landmarks are the strongest blobs of any size (extremes of a difference of Gaussians). Each is described by
 * the signs of the low frequencies of the patch around it, after turning and mirroring that to a standard
 * pose. */
#include "data/overlap/landmarks.h"

#include <libdeflate.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/num.h"
#include "image/resample.h"

enum { STEPS = 3, LEVELS = STEPS + 3, OCTAVES = 3, PATCH = 12, WAVES = 9, MAX_RADIUS = 10, MAX_SIDE = 2000 };

#define FIRST_SIGMA 1.5F
#define PATCH_STEP 1.1F /* between a patch's samples, in sigmas */
#define FAINTEST 1.0F   /* in grey levels */

typedef struct plane {
    float *values;
    int width, height;
} plane;

typedef struct blob {
    float strength, x, y, level; /* in its octave */
    int octave;
} blob;

typedef struct finder {
    plane levels[OCTAVES][LEVELS];
    float *differences, *unused; /* within one allocation, which the levels are cut from */
    blob *blobs;
    int blob_count;
    float waves[WAVES][PATCH], bell[PATCH];
    ws_region memory;
} finder;

static float sigma_of(float level)
{
    return FIRST_SIGMA * exp2f(level / STEPS);
}

typedef float four_floats __attribute__((vector_size(4 * sizeof(float)), aligned(sizeof(float)), may_alias));

/* One pass of a blur: the sum of weights[i] * (before[i] + after[i]), from 0 up to the radius. */
typedef struct blur_taps {
    four_floats weights[MAX_RADIUS + 1];
    const float *before[MAX_RADIUS + 1], *after[MAX_RADIUS + 1];
    int radius;
} blur_taps;

/* The last block overlaps the one before it, and no row is shorter than a block. */
static void add_taps(const blur_taps *t, float *out, int width)
{
    enum { BLOCK = 12 };
    _Static_assert((int)BLOCK <= (int)PATCH, "an octave is wider than a patch");
    for (int next = 0; next < width; next += BLOCK) {
        const int x = ws_min(next, width - BLOCK);
        four_floats sums[BLOCK / 4] = {0};
        for (int i = 0; i <= t->radius; i++)
            for (int k = 0; k < BLOCK / 4; k++)
                sums[k] += t->weights[i] * (*(const four_floats *)(t->before[i] + x + 4 * k) +
                                            *(const four_floats *)(t->after[i] + x + 4 * k));
        for (int k = 0; k < BLOCK / 4; k++)
            *(four_floats *)(out + x + 4 * k) = sums[k];
    }
}

static void blur(const plane *from, float sigma, const plane *to)
{
    const int radius = ws_min((int)(2.5F * sigma + 1), MAX_RADIUS), width = from->width;
    float weights[MAX_RADIUS + 1], total = 0, padded[MAX_SIDE + 2 * MAX_RADIUS], *row = padded + MAX_RADIUS;
    for (int i = 0; i <= radius; i++)
        total += 2 * (weights[i] = i ? expf(-0.5F * (float)(i * i) / (sigma * sigma)) : 0.5F);
    blur_taps across = {.radius = radius};
    for (int i = 0; i <= radius; i++) {
        across.weights[i] += weights[i] / total;
        across.before[i] = row - i;
        across.after[i] = row + i;
    }
    blur_taps down = across;
    for (int y = 0; y < from->height; y++) {
        for (int i = 0; i <= radius; i++) {
            down.before[i] = from->values + ws_max(y - i, 0) * width;
            down.after[i] = from->values + ws_min(y + i, from->height - 1) * width;
        }
        add_taps(&down, row, width);
        for (int i = 1; i <= radius; i++) {
            row[-i] = row[0];
            row[width - 1 + i] = row[width - 1];
        }
        add_taps(&across, to->values + y * width, width);
    }
}

static void build_octave(finder *f, int octave, const plane *grey)
{
    plane *levels = f->levels[octave];
    const int width = grey->width >> octave, height = grey->height >> octave;
    for (int i = 0; i < LEVELS; i++, f->unused += width * height)
        levels[i] = (plane){f->unused, width, height};
    if (octave == 0)
        blur(grey, sqrtf(FIRST_SIGMA * FIRST_SIGMA - 0.25F), &levels[0]);
    const plane *above = octave ? &f->levels[octave - 1][STEPS] : NULL;
    for (int y = 0; above && y < height; y++)
        for (int x = 0; x < width; x++)
            levels[0].values[y * width + x] = above->values[2 * (y * above->width + x)];
    for (int i = 1; i < LEVELS; i++) {
        const float now = sigma_of((float)i), before = sigma_of((float)i - 1);
        blur(&levels[i - 1], sqrtf(now * now - before * before), &levels[i]);
    }
}

/* Marks the few values that stand out from their four neighbours, without a branch. */
static void mark_peaks(const float *row, int width, uint8_t *restrict marks)
{
    for (int x = 1; x < width - 1; x++) {
        const float left = row[x - 1], right = row[x + 1], above = row[x - width], below = row[x + width];
        const float most = ws_maxf(ws_maxf(left, right), ws_maxf(above, below));
        const float least = ws_minf(ws_minf(left, right), ws_minf(above, below));
        marks[x] = ((row[x] > most) & (row[x] >= FAINTEST)) | ((row[x] < least) & (row[x] <= -FAINTEST));
    }
}

/* `row` and `layer` are the distances to the neighbours below and in the next level. */
static bool is_extreme(const float *at, int row, int layer)
{
    const float sign = *at > 0 ? 1 : -1;
    for (int level = -1; level <= 1; level++)
        for (int y = -1; y <= 1; y++)
            for (int x = -1; x <= 1; x++)
                if ((level || y || x) && sign * at[level * layer + y * row + x] >= sign * *at)
                    return false;
    /* A ridge has no definite place along itself. */
    const float xx = at[-1] + at[1] - 2 * *at, yy = at[-row] + at[row] - 2 * *at;
    const float xy = (at[row + 1] + at[-row - 1] - at[row - 1] - at[1 - row]) / 4;
    return (xx + yy) * (xx + yy) < 12 * (xx * yy - xy * xy);
}

static float peak_offset(const float *at, int step)
{
    return 0.5F * (at[-step] - at[step]) / (at[-step] + at[step] - 2 * *at);
}

static bool find_blobs(finder *f, int octave)
{
    const plane *levels = f->levels[octave];
    const int width = levels->width, height = levels->height, layer = width * height;
    for (int level = 0; level < LEVELS - 1; level++)
        for (int i = 0; i < layer; i++)
            f->differences[level * layer + i] = levels[level + 1].values[i] - levels[level].values[i];
    for (int level = 1; level <= STEPS; level++) {
        const int margin = (int)(0.35F * PATCH * PATCH_STEP * sigma_of((float)level));
        for (int y = margin; y < height - margin; y++) {
            const float *row = f->differences + level * layer + y * width;
            uint8_t marks[MAX_SIDE];
            mark_peaks(row, width, marks);
            for (int x = margin; x < width - margin; x++) {
                const uint8_t *mark = memchr(marks + x, 1, (size_t)(width - margin - x));
                if (!mark)
                    break;
                x = (int)(mark - marks);
                const float *at = row + x;
                if (!is_extreme(at, width, layer))
                    continue;
                const blob found = {fabsf(*at), (float)x + peak_offset(at, 1),
                                    (float)y + peak_offset(at, width), (float)level + peak_offset(at, layer),
                                    octave};
                if (!WS_APPEND(&f->memory, f->blobs, f->blob_count, found))
                    return false;
            }
        }
    }
    return true;
}

static float sample(const plane *p, float x, float y)
{
    x = x < 0 ? 0 : x;
    y = y < 0 ? 0 : y;
    const int left = ws_min((int)x, p->width - 2), top = ws_min((int)y, p->height - 2);
    const float across = x < (float)left + 1 ? x - (float)left : 1,
                down = y < (float)top + 1 ? y - (float)top : 1;
    const float *at = p->values + top * p->width + left;
    const float upper = at[0] + across * (at[1] - at[0]);
    return upper + down * (at[p->width] + across * (at[p->width + 1] - at[p->width]) - upper);
}

static float from_middle(int index)
{
    return (float)index - (PATCH - 1) / 2.0F;
}

static void cut_patch(const finder *f, const blob *b, float angle, float patch[PATCH][PATCH])
{
    const plane *p = &f->levels[b->octave][lroundf(b->level)];
    const float step = PATCH_STEP * sigma_of(b->level), c = step * cosf(angle), s = step * sinf(angle);
    for (int v = 0; v < PATCH; v++)
        for (int u = 0; u < PATCH; u++)
            patch[v][u] = sample(p, b->x + c * from_middle(u) - s * from_middle(v),
                                 b->y + s * from_middle(u) + c * from_middle(v));
}

/* Towards the brighter side. */
static float direction_of(const finder *f, float patch[PATCH][PATCH])
{
    float x = 0, y = 0;
    for (int v = 0; v < PATCH; v++) {
        for (int u = 0; u < PATCH; u++) {
            const float weighted = f->bell[u] * f->bell[v] * patch[v][u];
            x += weighted * from_middle(u);
            y += weighted * from_middle(v);
        }
    }
    return atan2f(y, x);
}

static ws_landmark describe(const finder *f, const blob *b)
{
    float patch[PATCH][PATCH], columns[WAVES][PATCH] = {0}, spectrum[WAVES][WAVES] = {0};
    cut_patch(f, b, 0, patch);
    const float angle = direction_of(f, patch);
    cut_patch(f, b, angle, patch);
    for (int v = 0; v < WAVES; v++) {
        for (int y = 0; y < PATCH; y++)
            for (int x = 0; x < PATCH; x++)
                columns[v][x] += f->waves[v][y] * patch[y][x];
        for (int u = 0; u < WAVES; u++)
            for (int x = 0; x < PATCH; x++)
                spectrum[v][u] += f->waves[u][x] * columns[v][x];
    }
    /* Mirroring negates the odd rows. The first four terms are spent on brightness and pose. */
    const float unit = (float)(16 << b->octave);
    ws_landmark spot = {.x = (int16_t)lroundf(unit * b->x + 8),
                        .y = (int16_t)lroundf(unit * b->y + 8),
                        .size = (uint8_t)lroundf(16 * ((float)b->octave + b->level / STEPS)),
                        .angle = (uint8_t)lroundf(angle * (float)(128 / M_PI)),
                        .mirrored = spectrum[1][1] < 0};
    for (int v = 0; v < WAVES; v++)
        for (int u = v < 2 ? 2 : 0; u < WAVES && u * u + v * v < 80; u++)
            spot.looks = spot.looks << 1 | ((spectrum[v][u] < 0) != (spot.mirrored && v % 2));
    return spot;
}

static int stronger_first(const void *a, const void *b)
{
    const float first = ((const blob *)a)->strength, second = ((const blob *)b)->strength;
    return (first < second) - (first > second);
}

/* The grey picture, the differences, and octaves that each have a quarter of the pixels. */
enum { PLANES = 1 + (LEVELS - 1) + LEVELS * 4 / 3 };

static bool study(finder *f, const ws_image *small, float *planes, ws_landmarks *landmarks)
{
    const size_t count = (size_t)landmarks->width * (size_t)landmarks->height;
    const plane grey = {planes, landmarks->width, landmarks->height};
    f->differences = planes + count;
    f->unused = f->differences + (LEVELS - 1) * count;
    for (size_t i = 0; i < count; i++)
        grey.values[i] =
            (float)(small->pixels[4 * i] + 2 * small->pixels[4 * i + 1] + small->pixels[4 * i + 2]) / 4;
    landmarks->checksum = (uint64_t)libdeflate_adler32(1, grey.values, count * sizeof(float)) << 32 |
                          libdeflate_crc32(0, grey.values, count * sizeof(float));
    for (int octave = 0; octave < OCTAVES && ws_min(grey.width, grey.height) >> octave > PATCH; octave++) {
        build_octave(f, octave, &grey);
        if (!find_blobs(f, octave))
            return false;
    }
    for (int x = 0; x < PATCH; x++) {
        f->bell[x] = expf(-from_middle(x) * from_middle(x) / 12);
        for (int u = 0; u < WAVES; u++)
            f->waves[u][x] = cosf((float)(M_PI * u * (x + 0.5) / PATCH));
    }
    if (f->blob_count > 0)
        qsort(f->blobs, (size_t)f->blob_count, sizeof *f->blobs, stronger_first);
    for (; landmarks->count < ws_min(f->blob_count, WS_LANDMARKS); landmarks->count++)
        landmarks->spots[landmarks->count] = describe(f, &f->blobs[landmarks->count]);
    return true;
}

ws_status ws_landmarks_find(const ws_frame *frame, ws_landmarks *landmarks, ws_error *err)
{
    /* Enlarging more than twice shows nothing new. */
    const double fit = WS_LANDMARK_SIDE * sqrt(4.0 / 3 / ((double)frame->width * frame->height));
    const double scale = fmin(fmin(fit, 2), (double)MAX_SIDE / ws_max(frame->width, frame->height));
    *landmarks = (ws_landmarks){.width = ws_max((int)lround(scale * frame->width), 1),
                                .height = ws_max((int)lround(scale * frame->height), 1)};
    WS_SCOPED(ws_image_free) ws_image small = {0};
    finder f = {0};
    float *planes = malloc(PLANES * sizeof *planes * (size_t)landmarks->width * (size_t)landmarks->height);
    ws_status status = ws_image_resize(frame, landmarks->width, landmarks->height, &small, err);
    if (status == WS_OK && !(planes && study(&f, &small, planes, landmarks)))
        status = WS_FAIL_MEMORY(err);
    free(planes);
    ws_region_free(&f.memory);
    return status;
}
