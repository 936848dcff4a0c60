#include "support/resnet_file.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "support/check.h"

enum { WIDTH = 4, MAX_VALUES = 50000 };

typedef struct writer {
    json_t *header;
    char prefix[32];
    ws_random random;
    int count;
    float values[MAX_VALUES];
} writer;

static void add(writer *file, const char *layer, const char *role, json_t *shape, int count, float centre)
{
    char name[96];
    snprintf(name, sizeof name, "%s%s.%s", file->prefix, layer, role);
    json_object_set_new(file->header, name,
                        json_pack("{ss so s[ii]}", "dtype", "F32", "shape", shape, "data_offsets",
                                  4 * file->count, 4 * (file->count + count)));
    assert_true(file->count + count <= MAX_VALUES);
    for (int i = 0; i < count; i++)
        file->values[file->count++] = centre + ws_random_uniform(&file->random, -0.2F, 0.2F);
}

static void add_layer(writer *file, const char *conv, const char *norm, int outputs, int inputs, int kernel)
{
    add(file, conv, "weight", json_pack("[iiii]", outputs, inputs, kernel, kernel),
        outputs * inputs * kernel * kernel, 0);
    static const char *const roles[] = {"bias", "weight", "running_mean", "running_var"};
    for (int i = 0; i < 4; i++)
        add(file, norm, roles[i], json_pack("[i]", outputs), outputs, (float)(i % 2));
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

void resnet_file_write(const char *path, const char *changes)
{
    static writer file;
    file = (writer){.header = json_object()};
    add_layer(&file, "conv1", "bn1", WIDTH, 3, 7);
    for (int i = 0; i < 8; i++) {
        const int outputs = WIDTH << i / 2;
        const int inputs = i > 0 && i % 2 == 0 ? outputs / 2 : outputs;
        snprintf(file.prefix, sizeof file.prefix, "layer%d.%d.", 1 + i / 2, i % 2);
        add_layer(&file, "conv1", "bn1", outputs, inputs, 3);
        add_layer(&file, "conv2", "bn2", outputs, outputs, 3);
        if (inputs != outputs)
            add_layer(&file, "downsample.0", "downsample.1", outputs, inputs, 1);
    }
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
