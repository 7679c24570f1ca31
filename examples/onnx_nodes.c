/* Runs ONNX's pooling nodes through the mapping in onnx_attributes.h. The expected results are
 * those of the reference evaluator in onnx 1.21. */
#include "common.h"
#include "onnx_attributes.h"

#include <math.h>
#include <stdbool.h>

enum { MOST = 24 }; /* elements in any tensor below */

/* Each node's input is the beginning of this. */
static const float input[MOST] = {3,  -7, 5,  1, -2, 8,  -4, 6,  9,  0,  -5,  2,
                                  -1, 4,  -9, 7, 10, -3, 11, -6, -8, 12, -10, 13};

typedef struct example {
    onnx_node node;
    int64_t shape[NNPOOL_MAX_RANK]; /* the input's */
    int outputs;
    float y[MOST];
    int64_t indices[MOST]; /* MaxPool's second output, or MaxUnpool's second input */
} example;

/* clang-format off */
static const example examples[] = {
    {{"MaxPool", .kernel_shape = {2}},
     {1, 1, 5}, 4, .y = {3, 5, 5, 1}, .indices = {0, 2, 2, 3}},
    {{"MaxPool", .kernel_shape = {2, 2}, .strides = {1, 2}},
     {1, 2, 3, 4}, 8, .y = {8, 6, 9, 6, 10, 11, 12, 13}, .indices = {5, 7, 8, 7, 16, 18, 21, 23}},
    {{"MaxPool", .kernel_shape = {2, 2}, .strides = {1, 2}, .storage_order = 1},
     {1, 2, 3, 4}, 8, .y = {8, 6, 9, 6, 10, 11, 12, 13}, .indices = {4, 10, 2, 10, 13, 19, 17, 23}},
    {{"MaxPool", .kernel_shape = {2, 1, 2}, .strides = {2, 1, 2}, .storage_order = 1},
     {2, 1, 2, 2, 3}, 4, .y = {6, 1, 11, 12}, .indices = {5, 2, 13, 15}},
    {{"MaxPool", .kernel_shape = {2, 3}, .strides = {2, 2}, .pads = {1, 2, 0, 1}},
     {1, 1, 3, 4}, 6, .y = {3, 5, 5, 9, 9, 6}, .indices = {0, 2, 2, 8, 8, 7}},
    {{"MaxPool", .kernel_shape = {2}, .strides = {2}, .dilations = {2}, .ceil_mode = 1},
     {1, 1, 8}, 4, .y = {5, 5, -2, -4}, .indices = {2, 2, 4, 6}},
    {{"MaxUnpool", .kernel_shape = {2}},
     {1, 2, 2}, 6, .y = {3, 0, -7, 0, 5, 1}, .indices = {0, 2, 4, 5}},
    {{"AveragePool", .kernel_shape = {3}, .pads = {1, 1}},
     {1, 1, 4}, 4, .y = {-2, 1 / 3.f, -1 / 3.f, 3}},
    {{"AveragePool", .kernel_shape = {3}, .pads = {1, 1}, .count_include_pad = 1},
     {1, 1, 4}, 4, .y = {-4 / 3.f, 1 / 3.f, -1 / 3.f, 2}},
    {{"AveragePool", "SAME_UPPER", .kernel_shape = {2}, .strides = {2}},
     {1, 1, 5}, 3, .y = {-2, 3, -2}},
    {{"AveragePool", "SAME_LOWER", .kernel_shape = {2}, .strides = {2}},
     {1, 1, 5}, 3, .y = {3, -1, -0.5f}},
    {{"AveragePool", "VALID", .kernel_shape = {2}, .strides = {2}},
     {1, 1, 5}, 2, .y = {-2, 3}},
    {{"LpPool", .kernel_shape = {2}},
     {1, 1, 4}, 3, .y = {7.615773f, 8.602325f, 5.09902f}},
    {{.op_type = "GlobalMaxPool"},
     {1, 2, 3, 4}, 2, .y = {9, 13}},
    {{.op_type = "GlobalAveragePool"},
     {1, 2, 3, 4}, 2, .y = {4 / 3.f, 5 / 3.f}},
    {{"GlobalLpPool", .p = 3}, /* which the evaluator lacks: this is its LpPool of a whole plane */
     {1, 2, 3, 4}, 2, .y = {12.92262f, 20.91424f}},
};
/* clang-format on */

typedef struct tensors {
    nnpool_tensor x, y, plane_indices, onnx_indices;
} tensors;

static void max_pool(nnpool_context *ctx, const nnpool_desc *pool, nnpool_index_layout layout,
                     const tensors *t) {
    const nnpool_args args = NNPOOL_ARGS(.x = &t->x, .y = &t->y, .indices = &t->plane_indices,
                                         .converted = &t->onnx_indices, .converted_layout = layout);
    check(nnpool_forward(ctx, pool, &args));
    check(nnpool_convert_indices(ctx, pool, &args));
}

static void max_unpool(nnpool_context *ctx, const nnpool_desc *pool, const tensors *t) {
    nnpool_desc as_onnx = *pool;
    as_onnx.index_layout = NNPOOL_TENSOR_INDICES;
    /* A conversion's x is the tensor that the indices point into, which here is the output. */
    check(nnpool_convert_indices(ctx, &as_onnx,
                                 &NNPOOL_ARGS(.x = &t->y, .indices = &t->onnx_indices,
                                              .converted = &t->plane_indices,
                                              .converted_layout = NNPOOL_PLANE_INDICES)));
    check(nnpool_unpool(ctx, pool,
                        &NNPOOL_ARGS(.x = &t->x, .y = &t->y, .indices = &t->plane_indices)));
}

/* Runs the node, and returns how many elements it put into y. */
static int run(nnpool_context *ctx, const example *e, float *y, int64_t *indices) {
    tensors t = {.x = NNPOOL_TENSOR(.dtype = NNPOOL_F32), .y = NNPOOL_TENSOR(.dtype = NNPOOL_F32)};
    for (; t.x.rank < NNPOOL_MAX_RANK && e->shape[t.x.rank]; t.x.rank++)
        t.x.shape[t.x.rank] = e->shape[t.x.rank];
    nnpool_desc pool;
    const char *refusal = onnx_describe(&e->node, t.x.rank, &pool);
    if (refusal) {
        fprintf(stderr, "%s: %s\n", e->node.op_type, refusal);
        exit(EXIT_FAILURE);
    }
    const bool unpools = onnx_is(e->node.op_type, "MaxUnpool");
    check(unpools ? nnpool_unpool_shape(&pool, &t.x, &t.y)
                  : nnpool_output_shape(&pool, &t.x, &t.y));
    t.plane_indices = unpools ? t.x : t.y;
    t.plane_indices.dtype = NNPOOL_I64;
    t.onnx_indices = t.plane_indices;
    nnpool_tensor *const all[] = {&t.x, &t.y, &t.plane_indices, &t.onnx_indices, NULL};
    for (int i = 0; all[i]; i++)
        check(nnpool_alloc(ctx, all[i], NNPOOL_CHANNELS_FIRST));

    check(nnpool_upload(ctx, &t.x, input));
    check(nnpool_upload(ctx, &t.onnx_indices, indices));
    if (unpools)
        max_unpool(ctx, &pool, &t);
    else if (onnx_is(e->node.op_type, "MaxPool"))
        max_pool(ctx, &pool, onnx_index_layout(&e->node), &t);
    else
        check(nnpool_forward(ctx, &pool, &NNPOOL_ARGS(.x = &t.x, .y = &t.y)));
    check(nnpool_download(ctx, &t.y, y));
    check(nnpool_download(ctx, &t.onnx_indices, indices));

    for (int i = 0; all[i]; i++)
        nnpool_free(ctx, all[i]);
    return (int)(t.y.shape[0] * t.y.strides[0]);
}

int main(void) {
    nnpool_context *ctx;
    check(nnpool_open("auto", &ctx));
    bool all_agree = true;
    for (const example *e = examples; e < examples + COUNT_OF(examples); e++) {
        float y[MOST];
        int64_t indices[MOST] = {0};
        if (onnx_is(e->node.op_type, "MaxUnpool"))
            memcpy(indices, e->indices, sizeof indices);
        const int outputs = run(ctx, e, y, indices);
        bool same = outputs == e->outputs && !memcmp(indices, e->indices, sizeof indices);
        printf("%-18s", e->node.op_type);
        for (int i = 0; i < outputs; i++) {
            printf(" %.4g", y[i]);
            same = same && fabsf(y[i] - e->y[i]) <= 1e-5f * fabsf(e->y[i]);
        }
        puts(same ? "" : "  DIFFERS from ONNX");
        all_agree = all_agree && same;
    }
    nnpool_close(ctx);
    return all_agree ? EXIT_SUCCESS : EXIT_FAILURE;
}
