/* A small network's inference on one OpenCL queue: CLBlast's convolution, a max pool, a global
 * average, and CLBlast's GEMM. Each layer reads the cl_mem that the one before wrote, and the queue
 * keeps them in order, so nothing is copied or waited for between them. */
#include "common.h"

#include <clblast_c.h>
#include <math.h>

enum { BATCH = 2, COLOURS = 3, SIDE = 18, FILTERS = 8, TAPS = 3, CLASSES = 5 };
enum { FEATURE_SIDE = SIDE - TAPS + 1, POOLED_SIDE = FEATURE_SIDE / 2 };

static float images[BATCH * COLOURS * SIDE * SIDE];
static float filters[FILTERS * COLOURS * TAPS * TAPS];
static float weights[CLASSES * FILTERS];

static void check_clblast(CLBlastStatusCode status) {
    if (status != CLBlastSuccess) {
        fprintf(stderr, "CLBlast failed with status %d\n", (int)status);
        exit(EXIT_FAILURE);
    }
}

/* An NCHW tensor of square planes. Its `memory` is a cl_mem. */
static nnpool_tensor allocate(nnpool_context *ctx, int batch, int channels, int side) {
    nnpool_tensor tensor =
        NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 4, .shape = {batch, channels, side, side});
    check(nnpool_alloc(ctx, &tensor, NNPOOL_CHANNELS_FIRST));
    return tensor;
}

static void infer_on_device(nnpool_context *ctx, float scores[BATCH][CLASSES]) {
    nnpool_tensor input = allocate(ctx, BATCH, COLOURS, SIDE);
    nnpool_tensor bank = allocate(ctx, FILTERS, COLOURS, TAPS);
    nnpool_tensor features = allocate(ctx, BATCH, FILTERS, FEATURE_SIDE);
    nnpool_tensor maxima = allocate(ctx, BATCH, FILTERS, POOLED_SIDE);
    nnpool_tensor means = allocate(ctx, BATCH, FILTERS, 1);
    nnpool_tensor matrix = allocate(ctx, CLASSES, FILTERS, 1);
    nnpool_tensor output = allocate(ctx, BATCH, CLASSES, 1);
    check(nnpool_upload(ctx, &input, images));
    check(nnpool_upload(ctx, &bank, filters));
    check(nnpool_upload(ctx, &matrix, weights));

    /* CLBlast borrows nnpool's queue here. A program that has one calls nnpool_join_opencl(). */
    cl_command_queue queue = nnpool_native_stream(ctx);
    const nnpool_desc max_pool = NNPOOL_DESC(.op = NNPOOL_MAX, .dims = 2, .kernel = {2, 2});
    const nnpool_desc average = NNPOOL_DESC(.op = NNPOOL_AVG, .dims = 2, .windows = NNPOOL_GLOBAL);

    check_clblast(CLBlastSconvgemm(CLBlastKernelModeCrossCorrelation, COLOURS, SIDE, SIDE, TAPS,
                                   TAPS, /* padding */ 0, 0, /* stride */ 1, 1, /* dilation */ 1, 1,
                                   FILTERS, BATCH, input.memory, 0, bank.memory, 0, features.memory,
                                   0, &queue, NULL));
    check(nnpool_forward(ctx, &max_pool, &NNPOOL_ARGS(.x = &features, .y = &maxima)));
    check(nnpool_forward(ctx, &average, &NNPOOL_ARGS(.x = &maxima, .y = &means)));
    check_clblast(CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeYes,
                               BATCH, CLASSES, FILTERS, 1, means.memory, 0, FILTERS, matrix.memory,
                               0, FILTERS, 0, output.memory, 0, CLASSES, &queue, NULL));

    check(nnpool_download(ctx, &output, scores));
    nnpool_tensor *const all[] = {&input, &bank,   &features, &maxima,
                                  &means, &matrix, &output,   NULL};
    for (int i = 0; all[i]; i++)
        nnpool_free(ctx, all[i]);
}

/* The same network in plain loops, from its first layer to its last. */

static double feature(int image, int filter, int row, int column) {
    double sum = 0;
    for (int c = 0; c < COLOURS; c++)
        for (int h = 0; h < TAPS; h++)
            for (int w = 0; w < TAPS; w++)
                sum += (double)filters[((filter * COLOURS + c) * TAPS + h) * TAPS + w] *
                       images[((image * COLOURS + c) * SIDE + row + h) * SIDE + column + w];
    return sum;
}

static double mean_of_maxima(int image, int filter) {
    double sum = 0;
    for (int h = 0; h < FEATURE_SIDE; h += 2)
        for (int w = 0; w < FEATURE_SIDE; w += 2)
            sum +=
                fmax(fmax(feature(image, filter, h, w), feature(image, filter, h, w + 1)),
                     fmax(feature(image, filter, h + 1, w), feature(image, filter, h + 1, w + 1)));
    return sum / (POOLED_SIDE * POOLED_SIDE);
}

static double score(int image, int category) {
    double sum = 0;
    for (int filter = 0; filter < FILTERS; filter++)
        sum += weights[category * FILTERS + filter] * mean_of_maxima(image, filter);
    return sum;
}

int main(void) {
    fill_randomly(images, COUNT_OF(images));
    fill_randomly(filters, COUNT_OF(filters));
    fill_randomly(weights, COUNT_OF(weights));

    nnpool_context *ctx;
    check(nnpool_open("opencl", &ctx));
    float scores[BATCH][CLASSES];
    infer_on_device(ctx, scores);
    puts(nnpool_context_device(ctx)->name);
    check_clblast(CLBlastClearCache()); /* its programs would keep the cl_context alive */
    nnpool_close(ctx);

    int wrong = 0;
    for (int image = 0; image < BATCH; image++)
        for (int category = 0; category < CLASSES; category++) {
            const double found = scores[image][category], expected = score(image, category);
            printf("image %d, class %d: %9.5f, on the host %9.5f\n", image, category, found,
                   expected);
            wrong += !(fabs(found - expected) <= 1e-5);
        }
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
