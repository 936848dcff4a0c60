#include "graph/onnx_values.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/half.h"
#include "base/path.h"
#include "graph/infer.h"

enum { EXTERNAL_DATA = 1 };

static const char *entry_of(const Ws__Tensor *tensor, const char *key, const char *otherwise)
{
    for (size_t i = 0; i < tensor->n_external_data; i++)
        if (strcmp(tensor->external_data[i]->key, key) == 0)
            return tensor->external_data[i]->value;
    return otherwise;
}

static ws_status read_part(const char *path, off_t offset, ProtobufCBinaryData part, ws_error *err)
{
    FILE *stream = fopen(path, "rbe");
    const bool whole =
        stream && fseeko(stream, offset, SEEK_SET) == 0 && fread(part.data, 1, part.len, stream) == part.len;
    const int cause = errno;
    if (stream)
        fclose(stream);
    return whole ? WS_OK : WS_FAIL(err, WS_ERR_IO, "cannot read %s: %s", path, strerror(cause));
}

/* A model from a stranger must not be able to read files elsewhere. */
static ws_status read_external(Ws__Tensor *tensor, ws_onnx_source *source, ws_region *memory, ws_error *err)
{
    const char *name = entry_of(tensor, "location", "");
    if (!source->folder || strchr(name, '/'))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "external data must lie in the model's own folder; save the model as one file");
    const ws_path path = ws_path_join(source->folder, name);
    struct stat file;
    if (stat(path.text, &file) != 0 || !S_ISREG(file.st_mode))
        return WS_FAIL(err, WS_ERR_IO, "its external data, %s, is missing; copy it along with the model",
                       path.text);
    const int64_t offset = strtoll(entry_of(tensor, "offset", "0"), NULL, 10);
    const int64_t rest = offset >= 0 ? file.st_size - offset : -1;
    const char *stated = entry_of(tensor, "length", NULL);
    const int64_t length = stated ? strtoll(stated, NULL, 10) : rest;
    WS_REQUIRE(length >= 0 && length <= rest, err, "its external data, %s, is truncated", path.text);
    source->bytes += (uint64_t)length;
    if (source->bytes > WS_MAX_ONNX_BYTES)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "the external data is above the limit of %d MB",
                       WS_MAX_ONNX_BYTES >> 20);
    tensor->has_raw_data = true;
    tensor->raw_data.len = (size_t)length;
    tensor->raw_data.data = WS_TRY_ALLOC(ws_region_alloc(memory, (size_t)length + 1, 1), err);
    return read_part(path.text, offset, tensor->raw_data, err);
}

/* Halves are 32 bits wide unless they are raw. */
static float float_at(const Ws__Tensor *tensor, size_t i)
{
    if (tensor->data_type == WS__TENSOR__TYPE__DOUBLE) {
        double wide = 0;
        memcpy(&wide, (tensor->has_raw_data ? tensor->raw_data.data : (uint8_t *)tensor->double_data) + 8 * i,
               8);
        return (float)wide;
    }
    uint16_t bits = 0;
    memcpy(&bits, tensor->has_raw_data ? tensor->raw_data.data + 2 * i : (uint8_t *)&tensor->int32_data[i],
           2);
    float value = ws_float_of_half(bits);
    if (tensor->data_type == WS__TENSOR__TYPE__BFLOAT16)
        memcpy(&value, &(uint32_t){(uint32_t)bits << 16}, sizeof value);
    return value;
}

ws_status ws_onnx_plain_tensor(const Ws__Tensor *in, ws_onnx_source *source, ws_region *memory,
                               Ws__Tensor *plain, ws_error *err)
{
    *plain = *in;
    if (in->data_location == EXTERNAL_DATA)
        WS_TRY(read_external(plain, source, memory, err));
    if (!ws_onnx_is_other_float(in->data_type))
        return WS_OK;
    const bool wide = in->data_type == WS__TENSOR__TYPE__DOUBLE;
    const size_t count = plain->has_raw_data ? plain->raw_data.len / (wide ? 8 : 2)
                         : wide              ? in->n_double_data
                                             : in->n_int32_data;
    float *floats = WS_TRY_ALLOC(ws_region_alloc(memory, count + 1, sizeof *floats), err);
    for (size_t i = 0; i < count; i++)
        floats[i] = float_at(plain, i);
    plain->data_type = WS__TENSOR__TYPE__FLOAT;
    plain->has_raw_data = true;
    plain->raw_data = (ProtobufCBinaryData){count * sizeof *floats, (uint8_t *)floats};
    return WS_OK;
}
