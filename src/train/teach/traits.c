#include "train/teach/traits.h"

#include <string.h>

#include "base/scope.h"

enum { AXES = WS_TRAITS - 2, ROUNDS = 8 };

/* A leaf is likelier to be what the rest of its clump is. */
static const double clump_share = 0.3;
static const double size_weight = 0.3;
static const double constant_trait = 0.5;

static float dot(const float *a, const float *b, int count)
{
    float sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void add_times(float *restrict sum, const float *restrict values, float factor, int count)
{
    for (int i = 0; i < count; i++)
        sum[i] += factor * values[i];
}

/* Gives each plant's features length 1, and takes their mean away. */
static void centre(const ws_lesson *lesson, float *mean)
{
    const int count = lesson->feature_count;
    float total = 0;
    for (const ws_studied_plant *plant = lesson->plants; plant < lesson->plants + lesson->plant_count;
         plant++) {
        const float length = sqrtf(dot(plant->features, plant->features, count)) + 1e-9F;
        for (int c = 0; c < count; c++)
            plant->features[c] /= length;
        add_times(mean, plant->features, ws_plant_weight(plant), count);
        total += ws_plant_weight(plant);
    }
    for (int i = 0; i < lesson->plant_count; i++)
        add_times(lesson->plants[i].features, mean, -1 / total, count);
}

/* The leading eigenvectors, by repeated multiplication. Only the space that they span matters. Where the
 * plants are too few to fill it, the last ones are zeros. */
static void find_axes(const float *covariance, int count, float *axes, float *spare)
{
    ws_random random = {1};
    for (int i = 0; i < AXES * count; i++)
        axes[i] = ws_random_normal(&random);
    for (int round = 0; round < ROUNDS; round++)
        for (float *axis = axes; axis < axes + AXES * count; axis += count) {
            memset(spare, 0, (size_t)count * sizeof *spare);
            for (int c = 0; c < count; c++)
                add_times(spare, covariance + c * count, axis[c], count);
            const float before = sqrtf(dot(spare, spare, count));
            for (const float *other = axes; other < axis; other += count)
                add_times(spare, other, -dot(spare, other, count), count);
            const float length = sqrtf(dot(spare, spare, count));
            for (int c = 0; c < count; c++)
                axis[c] = length > 1e-3F * before ? spare[c] / length : 0;
        }
}

/* Makes traits `first` to `end` - 1 have this root mean square length. */
static void scale_traits(const ws_lesson *lesson, int first, int end, float length)
{
    double square = 1e-12;
    for (int i = 0; i < lesson->plant_count; i++)
        square += dot(lesson->traits[i].values + first, lesson->traits[i].values + first, end - first);
    const float factor = length / (float)sqrt(square / lesson->plant_count);
    for (int i = 0; i < lesson->plant_count; i++)
        for (int t = first; t < end; t++)
            lesson->traits[i].values[t] *= factor;
}

/* `clumps` starts as zeros. Each gets the sums over its cells, and their number in place of the size. */
static void add_clumps(const ws_lesson *lesson, ws_traits *clumps)
{
    float mean_size = 0;
    for (int i = 0; i < lesson->plant_count; i++) {
        float *clump = clumps[lesson->plants[i].clump].values;
        add_times(clump, lesson->traits[i].values, (float)lesson->plants[i].cells, AXES);
        clump[AXES] += (float)lesson->plants[i].cells;
    }
    for (int i = 0; i < lesson->plant_count; i++)
        mean_size += logf(clumps[lesson->plants[i].clump].values[AXES]) / (float)lesson->plant_count;
    for (int i = 0; i < lesson->plant_count; i++) {
        const float *clump = clumps[lesson->plants[i].clump].values;
        float *own = lesson->traits[i].values;
        for (int t = 0; t < AXES; t++)
            own[t] += (float)clump_share * (clump[t] / clump[AXES] - own[t]);
        /* Plants of one size leave only rounding here, which scaling must not magnify. */
        own[AXES] = roundf(16 * (logf(clump[AXES]) - mean_size));
        own[AXES + 1] = (float)constant_trait;
    }
}

ws_status ws_traits_find(ws_lesson *lesson, ws_error *err)
{
    const int count = lesson->feature_count;
    const size_t plants = (size_t)lesson->plant_count, row = (size_t)count * sizeof(float);
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    float *covariance = WS_TRY_ALLOC(ws_region_alloc(&memory, (size_t)count, row), err);
    float *axes = WS_TRY_ALLOC(ws_region_alloc(&memory, AXES + 1, row), err), *spare = axes + AXES * count;
    ws_traits *clumps = WS_TRY_ALLOC(ws_region_alloc(&memory, plants, sizeof *clumps), err);
    lesson->traits = WS_TRY_ALLOC(ws_region_alloc(&lesson->study_memory, plants, sizeof *clumps), err);
    centre(lesson, spare);
    for (int i = 0; i < lesson->plant_count; i += ws_plant_step(lesson)) {
        const float *features = lesson->plants[i].features;
        for (int c = 0; c < count; c++)
            add_times(covariance + c * count, features, ws_plant_weight(&lesson->plants[i]) * features[c],
                      count);
    }
    find_axes(covariance, count, axes, spare);
    for (int i = 0; i < lesson->plant_count; i++)
        for (int t = 0; t < AXES; t++)
            lesson->traits[i].values[t] = dot(lesson->plants[i].features, axes + t * count, count);
    add_clumps(lesson, clumps);
    scale_traits(lesson, 0, AXES, 1);
    scale_traits(lesson, AXES, AXES + 1, (float)size_weight);
    return WS_OK;
}
