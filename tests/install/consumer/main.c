/* Pools on every device, in a program that has functions named as two of the library's own. */
#include <nnpool/nnpool.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void nnp_append(void) {
    abort();
}

void nnp_set_message(void) {
    abort();
}

static void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "wrong: %s (last error: %s)\n", what, nnpool_last_error());
        exit(EXIT_FAILURE);
    }
}

static void pool_on(const char *selector) {
    /* The values as bits, since the program may be built with -ffast-math. */
    enum { ONE = 0x3f800000, TWO = 0x40000000, FOUR = 0x40800000, NOT_A_NUMBER = 0x7fc00000 };
    const uint32_t image[2][4] = {{ONE, FOUR, ONE, NOT_A_NUMBER}, {0, TWO, TWO, 0}};
    uint32_t maxima[2] = {0};
    const nnpool_desc pool = NNPOOL_DESC(.op = NNPOOL_MAX, .dims = 2, .kernel = {2, 2});
    nnpool_tensor x = NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 3, .shape = {1, 2, 4});
    nnpool_tensor y = NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 3, .shape = {1, 1, 2});
    nnpool_context *ctx;
    require(!nnpool_open(selector, &ctx) && !nnpool_alloc(ctx, &x, NNPOOL_CHANNELS_FIRST) &&
                !nnpool_alloc(ctx, &y, NNPOOL_CHANNELS_FIRST) && !nnpool_upload(ctx, &x, image) &&
                !nnpool_forward(ctx, &pool, &NNPOOL_ARGS(.x = &x, .y = &y)) &&
                !nnpool_download(ctx, &y, maxima),
            selector);
    require(maxima[0] == FOUR && (maxima[1] & NOT_A_NUMBER) == NOT_A_NUMBER, "the maxima");
    printf("pooled on %s\n", selector);
    nnpool_free(ctx, &x);
    nnpool_free(ctx, &y);
    nnpool_close(ctx);
}

int main(void) {
    require(strcmp(nnpool_version(), NNPOOL_VERSION) == 0, "the library's version");
    nnpool_context *ctx;
    require(nnpool_open("abacus", &ctx) && strstr(nnpool_last_error(), "abacus"), "a refusal");
    for (size_t i = 0; nnpool_device_at(i); i++)
        pool_on(nnpool_device_at(i)->selector);
    return 0;
}
