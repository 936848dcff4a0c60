/* Stands in for cuDNN: a descriptor remembers its attributes, and the one engine is a convolution straight
 * from its definition. */
#include "threads.h"

#include <map>
#include <string>
#include <vector>

#include <cuda_bf16.h>
#include <cudnn.h>

namespace
{

struct description {
    cudnnBackendDescriptorType_t type;
    std::map<int, std::string> values;
    std::map<int, description> parts;

    template <class T> T get(int name, int index = 0) const
    {
        return ((const T *)values.at(name).data())[index];
    }
};

struct operand {
    int64_t dims[4], strides[4];
    bool bf16;
    void *data;

    operand(const description &tensor, const description &pack)
    {
        for (int i = 0; i < 4; i++) {
            dims[i] = tensor.get<int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS, i);
            strides[i] = tensor.get<int64_t>(CUDNN_ATTR_TENSOR_STRIDES, i);
        }
        bf16 = tensor.get<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE) == CUDNN_DATA_BFLOAT16;
        int i = 0;
        while (pack.get<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, i) !=
               tensor.get<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID))
            i++;
        data = pack.get<void *>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, i);
        if ((uintptr_t)data % tensor.get<int64_t>(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT) != 0 || strides[1] != 1)
            abort();
    }

    int64_t at(int64_t first, int64_t y, int64_t x) const
    {
        return first * strides[0] + y * strides[2] + x * strides[3];
    }

    std::vector<float> read() const
    {
        std::vector<float> all(dims[0] * strides[0]);
        for (size_t i = 0; i < all.size(); i++)
            all[i] = bf16 ? (float)((__nv_bfloat16 *)data)[i] : ((float *)data)[i];
        return all;
    }

    void write(const std::vector<float> &all) const
    {
        for (size_t i = 0; i < all.size(); i++)
            bf16 ? (void)(((__nv_bfloat16 *)data)[i] = all[i]) : (void)(((float *)data)[i] = all[i]);
    }
};

enum { X, W, Y };

/* Makes operand `result` out of the other two. */
void convolve(const std::vector<operand> &all, const description &window, int result)
{
    int64_t stride[2], dilation[2], pad[2];
    for (int d = 0; d < 2; d++) {
        stride[d] = window.get<int64_t>(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, d);
        dilation[d] = window.get<int64_t>(CUDNN_ATTR_CONVOLUTION_DILATIONS, d);
        pad[d] = window.get<int64_t>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, d);
        const int64_t spare = all[X].dims[2 + d] + 2 * pad[d] - (all[W].dims[2 + d] - 1) * dilation[d] - 1;
        if (spare < 0 || spare / stride[d] + 1 != all[Y].dims[2 + d])
            abort();
    }
    std::vector<float> v[] = {all[X].read(), all[W].read(), all[Y].read()};
    v[result].assign(v[result].size(), 0);
    const int64_t *in = all[X].dims, *kernel = all[W].dims, *out = all[Y].dims;
    for (int64_t pixel = 0; pixel < out[0] * out[2] * out[3]; pixel++)
        for (int64_t tap = 0; tap < kernel[2] * kernel[3]; tap++) {
            const int64_t image = pixel / out[3] / out[2], row = pixel / out[3] % out[2],
                          column = pixel % out[3];
            const int64_t top = row * stride[0] + tap / kernel[3] * dilation[0] - pad[0];
            const int64_t left = column * stride[1] + tap % kernel[3] * dilation[1] - pad[1];
            for (int64_t k = 0; top >= 0 && top < in[2] && left >= 0 && left < in[3] && k < out[1]; k++) {
                float *x = &v[X][all[X].at(image, top, left)],
                      *w = &v[W][all[W].at(k, tap / kernel[3], tap % kernel[3])];
                float &y = v[Y][all[Y].at(image, row, column) + k];
                for (int64_t c = 0; c < in[1]; c++)
                    result == Y ? y += x[c] * w[c] : result == X ? x[c] += y * w[c] : w[c] += y * x[c];
            }
        }
    all[result].write(v[result]);
}

cudaStream_t chosen_stream;

} // namespace

// clang-format off
cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) { *handle = (cudnnHandle_t)&chosen_stream; return CUDNN_STATUS_SUCCESS; }
cudnnStatus_t cudnnSetStream(cudnnHandle_t, cudaStream_t stream) { chosen_stream = stream; return CUDNN_STATUS_SUCCESS; }
void cudnnGetLastErrorString(char *, size_t) {}
cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t) { return CUDNN_STATUS_SUCCESS; }
cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t old) { delete (description *)old; return CUDNN_STATUS_SUCCESS; }
// clang-format on

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type, cudnnBackendDescriptor_t *made)
{
    *made = (cudnnBackendDescriptor_t) new description{type, {}, {}};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t of, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count, const void *values)
{
    const bool wide = type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR || type == CUDNN_TYPE_HANDLE;
    if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR)
        ((description *)of)->parts[name] = **(description *const *)values;
    else
        ((description *)of)->values[name].assign((const char *)values, count * (wide ? 8 : 4));
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t of, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t, int64_t, int64_t *count, void *values)
{
    *count = name != CUDNN_ATTR_ENGINE_NUMERICAL_NOTE && name != CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE;
    if (name == CUDNN_ATTR_ENGINEHEUR_RESULTS)
        **(description **)values = *(description *)of;
    if (name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE)
        *(int64_t *)values = 16;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t, cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t pack)
{
#define NAME(name) CUDNN_ATTR_OPERATION_CONVOLUTION_##name
    static const int names[][4] = {
        {NAME(BWD_DATA_DX), NAME(BWD_DATA_W), NAME(BWD_DATA_DY), NAME(BWD_DATA_CONV_DESC)},
        {NAME(BWD_FILTER_X), NAME(BWD_FILTER_DW), NAME(BWD_FILTER_DY), NAME(BWD_FILTER_CONV_DESC)},
        {NAME(FORWARD_X), NAME(FORWARD_W), NAME(FORWARD_Y), NAME(FORWARD_CONV_DESC)}};
    const description &operation = ((description *)plan)
                                       ->parts.at(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)
                                       .parts.at(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH)
                                       .parts.at(CUDNN_ATTR_OPERATIONGRAPH_OPS);
    const int result = operation.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR         ? Y
                       : operation.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR ? X
                                                                                                        : W;
    std::vector<operand> all;
    for (int i : {X, W, Y})
        all.emplace_back(operation.parts.at(names[result][i]), *(description *)pack);
    const description window = operation.parts.at(names[result][3]);
    emulate_enqueue(chosen_stream, [=] { convolve(all, window, result); });
    return CUDNN_STATUS_SUCCESS;
}
