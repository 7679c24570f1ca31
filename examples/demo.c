/* Pools a small image, unpools it and back-propagates through it on every device, and shows that
 * they all give what the host gives. */
#include "common.h"

#include <stdbool.h>

enum { ROWS = 5, COLUMNS = 7, POOLED_ROWS = 2, POOLED_COLUMNS = 3 };
enum { CELLS = ROWS * COLUMNS, WINDOWS = POOLED_ROWS * POOLED_COLUMNS };

/* The windows overlap, so one element can win several and collect all their gradients. */
static const float image[ROWS][COLUMNS] = {{1, 3, 2, 0, 1, 4, 2},
                                           {0, 2, 1, 3, 2, 7, 1},
                                           {4, 1, 9, 2, 0, 3, 5},
                                           {2, 0, 3, 1, 4, 2, 0},
                                           {1, 5, 2, 6, 1, 0, 8}};
static const float pooled_gradient[WINDOWS] = {1, 2, 3, 4, 5, 6};

typedef struct results {
    float pooled[WINDOWS], unpooled[CELLS], gradient[CELLS];
    int64_t indices[WINDOWS];
} results;

static results run_on(const char *selector) {
    const nnpool_desc pool =
        NNPOOL_DESC(.op = NNPOOL_MAX, .dims = 2, .kernel = {3, 3}, .stride = {2, 2});
    nnpool_tensor x = NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 4, .shape = {1, 1, ROWS, COLUMNS});
    nnpool_tensor y = x, unpooled = x, dx = x;
    check(nnpool_output_shape(&pool, &x, &y));
    nnpool_tensor dy = y, indices = y;
    indices.dtype = NNPOOL_I64;

    nnpool_context *ctx;
    check(nnpool_open(selector, &ctx));
    nnpool_tensor *const tensors[] = {&x, &y, &indices, &unpooled, &dy, &dx, NULL};
    for (int i = 0; tensors[i]; i++)
        check(nnpool_alloc(ctx, tensors[i], NNPOOL_CHANNELS_FIRST));
    check(nnpool_upload(ctx, &x, image));
    check(nnpool_upload(ctx, &dy, pooled_gradient));

    check(nnpool_forward(ctx, &pool, &NNPOOL_ARGS(.x = &x, .y = &y, .indices = &indices)));
    check(nnpool_unpool(ctx, &pool, &NNPOOL_ARGS(.x = &y, .indices = &indices, .y = &unpooled)));
    check(nnpool_backward(ctx, &pool, &NNPOOL_ARGS(.dy = &dy, .indices = &indices, .dx = &dx)));

    results out;
    check(nnpool_download(ctx, &y, out.pooled));
    check(nnpool_download(ctx, &indices, out.indices));
    check(nnpool_download(ctx, &unpooled, out.unpooled));
    check(nnpool_download(ctx, &dx, out.gradient));
    for (int i = 0; tensors[i]; i++)
        nnpool_free(ctx, tensors[i]);
    nnpool_close(ctx);
    return out;
}

static bool agree(const results *a, const results *b) {
    bool same = true;
    for (int i = 0; i < WINDOWS; i++)
        same = same && a->pooled[i] == b->pooled[i] && a->indices[i] == b->indices[i];
    for (int i = 0; i < CELLS; i++)
        same = same && a->unpooled[i] == b->unpooled[i] && a->gradient[i] == b->gradient[i];
    return same;
}

static void print_row(const float *plane, size_t row) {
    for (size_t column = 0; column < COLUMNS; column++)
        printf("%3g", plane[row * COLUMNS + column]);
    printf("   ");
}

static void print_results(const results *out) {
    printf("3x3 max pool, stride 2:");
    for (int i = 0; i < WINDOWS; i++)
        printf(" %g at %d%s", out->pooled[i], (int)out->indices[i], i + 1 < WINDOWS ? "," : "\n\n");
    printf("  %-24s%-24s%s\n", "input", "unpooled", "gradient for dy = 1..6");
    for (size_t row = 0; row < ROWS; row++) {
        print_row(image[row], 0);
        print_row(out->unpooled, row);
        print_row(out->gradient, row);
        printf("\n");
    }
    printf("\n");
}

int main(void) {
    const results expected = run_on("cpu");
    print_results(&expected);

    bool all_agree = true;
    const nnpool_device *device;
    for (size_t i = 0; (device = nnpool_device_at(i)); i++) {
        const results found = run_on(device->selector);
        const bool same = agree(&found, &expected);
        printf("%-10s %-8s %s\n", device->selector, same ? "agrees" : "DIFFERS", device->name);
        all_agree = all_agree && same;
    }
    if (nnpool_probe(NNPOOL_CUDA) != NNPOOL_OK)
        printf("%-10s %-8s %s\n", "cuda", "absent", nnpool_last_error());
    if (nnpool_probe(NNPOOL_OPENCL) != NNPOOL_OK)
        printf("%-10s %-8s %s\n", "opencl", "absent", nnpool_last_error());
    return all_agree ? EXIT_SUCCESS : EXIT_FAILURE;
}
