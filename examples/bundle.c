/* Ships a network's kernels, so that its users need no compiler:
 *
 *   bundle write FILE sm_90     when you build: needs NVRTC, but no GPU
 *   bundle write FILE opencl    or on a device of the kind that it will run on
 *   bundle run FILE [DEVICE]    on the user's machine */
#include "common.h"

#include <string.h>
#include <time.h>

typedef struct layer {
    nnpool_desc pool;
    nnpool_tensor x, y;
} layer;

/* The head of a quantised ResNet. */
static layer describe_layer(void) {
    layer l = {NNPOOL_DESC(.op = NNPOOL_AVG, .dims = 2, .windows = NNPOOL_GLOBAL, .x_scale = 0.06,
                           .y_scale = 0.02, .x_zero_point = 3),
               NNPOOL_TENSOR(.dtype = NNPOOL_U8, .rank = 4, .shape = {1, 512, 7, 7}),
               NNPOOL_TENSOR(.dtype = NNPOOL_U8)};
    check(nnpool_output_shape(&l.pool, &l.x, &l.y));
    check(nnpool_make_dense(&l.x, NNPOOL_CHANNELS_LAST));
    check(nnpool_make_dense(&l.y, NNPOOL_CHANNELS_LAST));
    return l;
}

static void write_bundle(const char *path, const char *target) {
    nnpool_context *ctx;
    check(strncmp(target, "sm_", strlen("sm_"))
              ? nnpool_open_with(target, &NNPOOL_OPTIONS(.for_bundle = 1), &ctx)
              : nnpool_open_architecture(target, 0, NULL, &ctx));
    const layer l = describe_layer();
    check(nnpool_prepare(ctx, NNPOOL_FORWARD, &l.pool, &NNPOOL_ARGS(.x = &l.x, .y = &l.y), 0));
    check(nnpool_write_bundle(ctx, path));
    printf("wrote %s for %s\n", path, nnpool_context_device(ctx)->name);
    nnpool_close(ctx);
}

static double milliseconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static void run(const char *path, const char *device) {
    static uint8_t input[512 * 7 * 7], output[512];
    memset(input, 43, sizeof input);
    layer l = describe_layer();
    nnpool_report report = NNPOOL_REPORT(.family = NULL);
    nnpool_context *ctx;
    check(nnpool_open_with(device, &NNPOOL_OPTIONS(.bundle_path = path), &ctx));
    const double opened = milliseconds();
    check(nnpool_alloc(ctx, &l.x, NNPOOL_CHANNELS_LAST));
    check(nnpool_alloc(ctx, &l.y, NNPOOL_CHANNELS_LAST));
    check(nnpool_upload(ctx, &l.x, input));
    check(nnpool_forward(ctx, &l.pool, &NNPOOL_ARGS(.x = &l.x, .y = &l.y, .report = &report)));
    check(nnpool_download(ctx, &l.y, output));
    printf("%s: %d by %s, %d kernels compiled, %.1f ms after opening\n", /* (43 - 3) * 3 */
           nnpool_context_device(ctx)->name, output[0], report.family, report.kernels_compiled,
           milliseconds() - opened);
    nnpool_free(ctx, &l.x);
    nnpool_free(ctx, &l.y);
    nnpool_close(ctx);
}

int main(int argc, char **argv) {
    if (argc == 4 && !strcmp(argv[1], "write")) {
        write_bundle(argv[2], argv[3]);
    } else if ((argc == 3 || argc == 4) && !strcmp(argv[1], "run")) {
        run(argv[2], argv[3]);
    } else {
        fprintf(stderr, "usage: %s write FILE sm_NN|DEVICE, or %s run FILE [DEVICE]\n", *argv,
                *argv);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
