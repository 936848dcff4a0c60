#include "nets/safetensors.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the file's numbers are copied as they are");

enum { MAX_FILE_BYTES = 1 << 30 };

struct ws_safetensors {
    uint8_t *bytes;
    const uint8_t *values; /* offsets count from here */
    size_t value_bytes;
    json_t *header;
};

typedef struct entry {
    const char *type;
    json_t *shape;
    json_int_t begin, end;
} entry;

static ws_status find_entry(const ws_safetensors *file, const char *name, entry *found, ws_error *err)
{
    json_t *object = json_object_get(file->header, name);
    if (!object)
        return WS_FAIL(err, WS_ERR_FORMAT, "there is no tensor called '%.80s'", name);
    if (json_unpack(object, "{ss so s[II!]}", "dtype", &found->type, "shape", &found->shape, "data_offsets",
                    &found->begin, &found->end) != 0 ||
        !json_is_array(found->shape))
        return WS_FAIL(err, WS_ERR_FORMAT, "'%.80s' lacks a type, a shape or its two offsets", name);
    if (found->begin < 0 || found->end < found->begin || (uint64_t)found->end > file->value_bytes)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "'%.80s' lies outside the file, which is cut short or damaged; download it again",
                       name);
    return WS_OK;
}

static ws_status parse(ws_safetensors *file, size_t size, ws_error *err)
{
    uint64_t length = 0;
    if (size >= sizeof length)
        memcpy(&length, file->bytes, sizeof length);
    if (length > 0 && length <= size - sizeof length)
        file->header = json_loadb((const char *)file->bytes + sizeof length, (size_t)length,
                                  JSON_REJECT_DUPLICATES, NULL);
    if (!json_is_object(file->header))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "not a safetensors file, or only the start of one; download model.safetensors itself, "
                       "not a .bin, a .pth or a Git LFS pointer");
    file->values = file->bytes + sizeof length + length;
    file->value_bytes = size - sizeof length - (size_t)length;
    json_object_del(file->header, "__metadata__");
    for (void *at = json_object_iter(file->header); at; at = json_object_iter_next(file->header, at))
        WS_TRY(find_entry(file, json_object_iter_key(at), &(entry){0}, err));
    return WS_OK;
}

ws_status ws_safetensors_open(const char *path, ws_safetensors **file, ws_error *err)
{
    *file = calloc(1, sizeof **file);
    if (!*file)
        return WS_FAIL_MEMORY(err);
    size_t size = 0;
    ws_status status = ws_file_read(path, MAX_FILE_BYTES, &(*file)->bytes, &size, err);
    if (status == WS_OK) {
        status = parse(*file, size, err);
        if (status != WS_OK)
            ws_error_prefix(err, "%s", path);
    }
    if (status != WS_OK) {
        ws_safetensors_close(*file);
        *file = NULL;
    }
    return status;
}

void ws_safetensors_close(ws_safetensors *file)
{
    if (file) {
        json_decref(file->header);
        free(file->bytes);
    }
    free(file);
}

bool ws_safetensors_has(const ws_safetensors *file, const char *prefix)
{
    for (void *at = json_object_iter(file->header); at; at = json_object_iter_next(file->header, at))
        if (strncmp(json_object_iter_key(at), prefix, strlen(prefix)) == 0)
            return true;
    return false;
}

static ws_status find_floats(const ws_safetensors *file, const char *name, entry *found, ws_shape *shape,
                             ws_error *err)
{
    WS_TRY(find_entry(file, name, found, err));
    if (strcmp(found->type, "F32") != 0)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "'%s' is %.16s; save the weights as F32", name, found->type);
    const size_t rank = json_array_size(found->shape);
    *shape = (ws_shape){.rank = rank <= WS_MAX_RANK ? (int)rank : 0};
    for (int d = 0; d < shape->rank; d++) {
        const json_int_t size = json_integer_value(json_array_get(found->shape, (size_t)d));
        shape->dim[d] = size > 0 && size <= MAX_FILE_BYTES ? (int)size : 0;
    }
    if (rank > WS_MAX_RANK || !ws_shape_valid(shape) ||
        ws_shape_count(shape) * sizeof(float) != (size_t)(found->end - found->begin))
        return WS_FAIL(err, WS_ERR_FORMAT, "the shape of '%s' does not match its bytes; the file is damaged",
                       name);
    return WS_OK;
}

ws_status ws_safetensors_shape(const ws_safetensors *file, const char *name, ws_shape *shape, ws_error *err)
{
    return find_floats(file, name, &(entry){0}, shape, err);
}

ws_status ws_safetensors_read(const ws_safetensors *file, const char *name, const ws_shape *shape,
                              float *values, ws_error *err)
{
    entry found;
    ws_shape stored;
    WS_TRY(find_floats(file, name, &found, &stored, err));
    if (!ws_shape_equal(&stored, shape))
        return WS_FAIL(err, WS_ERR_FORMAT, "'%s' has another shape than the network needs", name);
    const size_t count = ws_shape_count(shape);
    memcpy(values, file->values + found.begin, count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return WS_FAIL(err, WS_ERR_FORMAT, "'%s' is not all finite; the file is damaged", name);
    return WS_OK;
}
