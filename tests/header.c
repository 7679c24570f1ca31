/* A program written against the header alone. The build compiles it as C99 and as C++. */
#include <nnpool/nnpool.h>

#include <stdio.h>

int main(void) {
    nnpool_desc pool = NNPOOL_DESC(.op = NNPOOL_MAX, .dims = 1, .kernel = {2});
    nnpool_options options = NNPOOL_OPTIONS(.cpu_threads = 1);
    float input[] = {1, 5, 7, 2}, output[] = {0, 0};
    nnpool_tensor x = NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 2, .shape = {1, 4},
                                    .strides = {4, 1}, .memory = input);
    nnpool_tensor y = NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 2, .shape = {1, 2},
                                    .strides = {2, 1}, .memory = output);
    nnpool_report report = NNPOOL_REPORT(.family = NULL);
    nnpool_args args = NNPOOL_ARGS(.x = &x, .y = &y, .report = &report);
    nnpool_context *ctx = NULL;
    if (nnpool_open_with("cpu", &options, &ctx) || nnpool_forward(ctx, &pool, &args))
        puts(nnpool_last_error());
    nnpool_close(ctx);
    return output[0] == 5 && output[1] == 7 ? 0 : 1;
}
