#include <nnpool/nnpool.h>
#include <stdio.h>
#include <stdlib.h>

static void check(nnpool_status status) {
    if (status != NNPOOL_OK) {
        fprintf(stderr, "%s\n", nnpool_last_error());
        exit(EXIT_FAILURE);
    }
}

int main(void) {
    const float image[2][4] = {{1, 5, 2, 0}, {3, 4, 8, 7}};
    float maxima[2];
    nnpool_desc pool = NNPOOL_DESC(.op = NNPOOL_MAX, .dims = 2, .kernel = {2, 2});
    nnpool_tensor x = NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 4, .shape = {1, 1, 2, 4});
    nnpool_tensor y = NNPOOL_TENSOR(.dtype = NNPOOL_F32);
    check(nnpool_output_shape(&pool, &x, &y));

    nnpool_context *ctx;
    check(nnpool_open("auto", &ctx)); /* or "cuda:1", "opencl:amd", "cpu" */
    check(nnpool_alloc(ctx, &x, NNPOOL_CHANNELS_FIRST));
    check(nnpool_alloc(ctx, &y, NNPOOL_CHANNELS_FIRST));
    check(nnpool_upload(ctx, &x, image));
    check(nnpool_forward(ctx, &pool, &NNPOOL_ARGS(.x = &x, .y = &y)));
    check(nnpool_download(ctx, &y, maxima));
    printf("%s: %g %g\n", nnpool_context_device(ctx)->name, maxima[0], maxima[1]); /* 5 8 */

    nnpool_free(ctx, &x);
    nnpool_free(ctx, &y);
    nnpool_close(ctx);
    return 0;
}
