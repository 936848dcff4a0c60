#include "support/weights_file.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "support/check.h"

enum { WIDTH = 4, MAX_VALUES = 500000 };

typedef struct writer {
    json_t *header;
    char prefix[32];
    ws_random random;
    int count;
    float values[MAX_VALUES];
} writer;

static writer file;

static void begin(void)
{
    memset(&file, 0, sizeof file);
    file.header = json_object();
}

static void add(const char *layer, const char *role, json_t *shape, int count, float centre)
{
    char name[96];
    snprintf(name, sizeof name, "%s%s.%s", file.prefix, layer, role);
    json_object_set_new(file.header, name,
                        json_pack("{ss so s[ii]}", "dtype", "F32", "shape", shape, "data_offsets",
                                  4 * file.count, 4 * (file.count + count)));
    assert_true(file.count + count <= MAX_VALUES);
    for (int i = 0; i < count; i++)
        file.values[file.count++] = centre + ws_random_uniform(&file.random, -0.2F, 0.2F);
}

static void add_layer(const char *conv, const char *norm, int outputs, int inputs, int kernel)
{
    add(conv, "weight", json_pack("[iiii]", outputs, inputs, kernel, kernel),
        outputs * inputs * kernel * kernel, 0);
    static const char *const roles[] = {"bias", "weight", "running_mean", "running_var"};
    for (int i = 0; i < 4; i++)
        add(norm, roles[i], json_pack("[i]", outputs), outputs, (float)(i % 2));
}

static void change(json_t *header, const char *text)
{
    json_t *changes = json_loads(text, 0, NULL);
    assert_int_equal(json_object_update_recursive(header, changes), 0);
    for (void *at = json_object_iter(changes); at; at = json_object_iter_next(changes, at))
        if (json_is_null(json_object_iter_value(at)))
            json_object_del(header, json_object_iter_key(at));
    json_decref(changes);
}

static void save(const char *path, const char *changes)
{
    change(file.header, changes);
    char *text = json_dumps(file.header, JSON_COMPACT);
    const uint64_t length = strlen(text);
    FILE *stream = fopen(path, "wb");
    assert_non_null(stream);
    fwrite(&length, sizeof length, 1, stream);
    fputs(text, stream);
    fwrite(file.values, sizeof(float), (size_t)file.count, stream);
    assert_int_equal(fclose(stream), 0);
    free(text);
    json_decref(file.header);
}

void resnet_file_write(const char *path, const char *changes)
{
    begin();
    add_layer("conv1", "bn1", WIDTH, 3, 7);
    for (int i = 0; i < 8; i++) {
        const int outputs = WIDTH << i / 2;
        const int inputs = i > 0 && i % 2 == 0 ? outputs / 2 : outputs;
        snprintf(file.prefix, sizeof file.prefix, "layer%d.%d.", 1 + i / 2, i % 2);
        add_layer("conv1", "bn1", outputs, inputs, 3);
        add_layer("conv2", "bn2", outputs, outputs, 3);
        if (inputs != outputs)
            add_layer("downsample.0", "downsample.1", outputs, inputs, 1);
    }
    save(path, changes);
}

static void add_vector(const char *layer, const char *role, int count, float centre)
{
    add(layer, role, json_pack("[i]", count), count, centre);
}

static void add_linear(const char *layer, int outputs, int inputs)
{
    add(layer, "weight", json_pack("[ii]", outputs, inputs), outputs * inputs, 0);
    add_vector(layer, "bias", outputs, 0);
}

static void add_layer_norm(const char *layer)
{
    add_vector(layer, "weight", DINOV2_WIDTH, 1);
    add_vector(layer, "bias", DINOV2_WIDTH, 0);
}

static float *add_dinov2(void)
{
    const int width = DINOV2_WIDTH, tokens = 1 + DINOV2_GRID * DINOV2_GRID;
    begin();
    add("embeddings", "cls_token", json_pack("[iii]", 1, 1, width), width, 0);
    add("embeddings", "position_embeddings", json_pack("[iii]", 1, tokens, width), tokens * width, 0);
    float *projection = file.values + file.count;
    add("embeddings.patch_embeddings.projection", "weight", json_pack("[iiii]", width, 3, 14, 14),
        width * 3 * 14 * 14, 0);
    add_vector("embeddings.patch_embeddings.projection", "bias", width, 0);
    add_layer_norm("layernorm");
    for (int i = 0; i < DINOV2_BLOCKS; i++) {
        snprintf(file.prefix, sizeof file.prefix, "encoder.layer.%d.", i);
        add_layer_norm("norm1");
        add_linear("attention.attention.query", width, width);
        add_linear("attention.attention.key", width, width);
        add_linear("attention.attention.value", width, width);
        add_linear("attention.output.dense", width, width);
        add_vector("layer_scale1", "lambda1", width, 0.5F);
        add_layer_norm("norm2");
        add_linear("mlp.fc1", 4 * width, width);
        add_linear("mlp.fc2", width, 4 * width);
        add_vector("layer_scale2", "lambda1", width, 0.5F);
    }
    return projection;
}

void dinov2_file_write(const char *path, const char *changes)
{
    add_dinov2();
    save(path, changes);
}

void dinov2_colour_file_write(const char *path)
{
    enum { TAPS = 14 * 14 };
    float *projection = add_dinov2();
    for (int i = DINOV2_WIDTH * 3 * TAPS - 1; i >= 0; i--)
        projection[i] = projection[i - i % TAPS] / 8;
    save(path, "{}");
}
