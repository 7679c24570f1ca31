/* Maps the attributes of ONNX's pooling operators, and of ONNX Runtime's quantised ones, to a
 * descriptor. Copying them across is not enough: where one is absent, ONNX means something other
 * than nnpool's zero. */
#ifndef EXAMPLES_ONNX_ATTRIBUTES_H
#define EXAMPLES_ONNX_ATTRIBUTES_H

#include <nnpool/nnpool.h>

#include <string.h>

/* A node as a model's parser would give it. An attribute that is absent is zero. */
typedef struct onnx_node {
    const char *op_type, *auto_pad;
    int64_t kernel_shape[NNPOOL_MAX_DIMS], strides[NNPOOL_MAX_DIMS], dilations[NNPOOL_MAX_DIMS];
    int64_t pads[2 * NNPOOL_MAX_DIMS]; /* every axis's beginning, then every axis's end */
    int64_t ceil_mode, count_include_pad, storage_order, p;
    /* Inputs of the QLinear operators. Their channels_last is a matter of the tensors' strides. */
    float x_scale, y_scale;
    int32_t x_zero_point, y_zero_point;
} onnx_node;

static inline int onnx_is(const char *text, const char *name) {
    return text && !strcmp(text, name);
}

/* Describes the node's pool of an input of this rank. Returns NULL, or why there is none; the
 * numbers are left for nnpool to check. */
static inline const char *onnx_describe(const onnx_node *node, int rank, nnpool_desc *pool) {
    const char *type = node->op_type;
    const int quantised =
        onnx_is(type, "QLinearAveragePool") || onnx_is(type, "QLinearGlobalAveragePool");
    if (rank < 3 || rank > NNPOOL_MAX_RANK)
        return "the input must have N, C and 1 to 3 spatial axes";
    *pool = NNPOOL_DESC(.dims = rank - 2);

    if (onnx_is(type, "MaxPool") || onnx_is(type, "GlobalMaxPool") || onnx_is(type, "MaxUnpool")) {
        pool->op = NNPOOL_MAX;
    } else if (onnx_is(type, "AveragePool") || onnx_is(type, "GlobalAveragePool") || quantised) {
        pool->op = NNPOOL_AVG;
        pool->divisor = node->count_include_pad ? NNPOOL_COUNT_PADDING : NNPOOL_COUNT_INPUT;
    } else if (onnx_is(type, "LpPool") || onnx_is(type, "GlobalLpPool")) {
        pool->op = NNPOOL_LP;
        pool->p = node->p ? (double)node->p : 2;
    } else {
        return "op_type is no pooling operator";
    }
    if (quantised) {
        pool->x_scale = node->x_scale;
        pool->y_scale = node->y_scale;
        pool->x_zero_point = node->x_zero_point;
        pool->y_zero_point = node->y_zero_point;
    }
    if (strstr(type, "Global")) {
        pool->windows = NNPOOL_GLOBAL;
        return NULL;
    }

    if (onnx_is(node->auto_pad, "SAME_UPPER"))
        pool->padding = NNPOOL_PAD_SAME_UPPER;
    else if (onnx_is(node->auto_pad, "SAME_LOWER"))
        pool->padding = NNPOOL_PAD_SAME_LOWER;
    else if (node->auto_pad && !onnx_is(node->auto_pad, "NOTSET") &&
             !onnx_is(node->auto_pad, "VALID")) /* a VALID node has no pads */
        return "auto_pad must be NOTSET, VALID, SAME_UPPER or SAME_LOWER";
    pool->ceil_mode = node->ceil_mode != 0;
    for (int axis = 0; axis < pool->dims; axis++) {
        pool->kernel[axis] = node->kernel_shape[axis];
        pool->stride[axis] = node->strides[axis] ? node->strides[axis] : 1;
        pool->dilation[axis] = node->dilations[axis];
        pool->pad_begin[axis] = node->pads[axis];
        pool->pad_end[axis] = node->pads[pool->dims + axis];
    }
    return NULL;
}

/* ONNX's indices count through the whole tensor. The passes' count within a plane, and
 * nnpool_convert_indices() goes between the two. */
static inline nnpool_index_layout onnx_index_layout(const onnx_node *node) {
    return node->storage_order ? NNPOOL_TENSOR_COLUMN_MAJOR_INDICES : NNPOOL_TENSOR_INDICES;
}

#endif
