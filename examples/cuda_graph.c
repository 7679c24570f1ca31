/* A CUDA runtime program with its own memory and stream. It captures a max pool's forward and
 * backward pass in a graph, replays that on new data, and compares each replay with the host. */
#include "common.h"

#include <cuda_runtime_api.h>

enum { BATCH = 4, CHANNELS = 16, SIDE = 56, POOLED_SIDE = 28, REPLAYS = 3 };
enum {
    INPUTS = BATCH * CHANNELS * SIDE * SIDE,
    OUTPUTS = BATCH * CHANNELS * POOLED_SIDE * POOLED_SIDE
};

/* One training step's memory, be it on the GPU or on the host. */
typedef struct buffers {
    float x[INPUTS], dx[INPUTS], y[OUTPUTS], dy[OUTPUTS];
    uint8_t indices[OUTPUTS];
} buffers;

typedef struct layer {
    nnpool_desc pool;
    nnpool_tensor x, dx, y, dy, indices;
} layer;

static void check_cuda(cudaError_t error) {
    if (error != cudaSuccess) {
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
        exit(error == cudaErrorNoDevice || error == cudaErrorInsufficientDriver ? EXIT_NO_DEVICE
                                                                                : EXIT_FAILURE);
    }
}

/* A tensor only describes memory, so wrapping a pointer costs nothing. */
static nnpool_tensor wrap(void *memory, nnpool_dtype dtype, int side) {
    nnpool_tensor tensor = NNPOOL_TENSOR(.dtype = dtype, .rank = 4,
                                         .shape = {BATCH, CHANNELS, side, side}, .memory = memory);
    check(nnpool_make_dense(&tensor, NNPOOL_CHANNELS_FIRST));
    return tensor;
}

static layer layer_over(buffers *memory) {
    return (layer){
        .pool =
            NNPOOL_DESC(.op = NNPOOL_MAX, .dims = 2, .index_layout = NNPOOL_WINDOW_INDICES,
                        .kernel = {3, 3}, .stride = {2, 2}, .pad_begin = {1, 1}, .pad_end = {1, 1}),
        .x = wrap(memory->x, NNPOOL_F32, SIDE),
        .dx = wrap(memory->dx, NNPOOL_F32, SIDE),
        .y = wrap(memory->y, NNPOOL_F32, POOLED_SIDE),
        .dy = wrap(memory->dy, NNPOOL_F32, POOLED_SIDE),
        .indices = wrap(memory->indices, NNPOOL_U8, POOLED_SIDE),
    };
}

/* Each pass takes the tensors that it needs, so both can have the same arguments. */
static nnpool_args args_of(const layer *l, cudaStream_t stream) {
    return NNPOOL_ARGS(.x = &l->x, .y = &l->y, .indices = &l->indices, .dy = &l->dy, .dx = &l->dx,
                       .stream = stream);
}

static cudaGraphExec_t capture_step(nnpool_context *ctx, buffers *memory, cudaStream_t stream) {
    const layer l = layer_over(memory);
    const nnpool_args args = args_of(&l, stream);
    /* Compile and load the kernels first, so that the capture sees nothing but launches. */
    check(nnpool_prepare(ctx, NNPOOL_FORWARD, &l.pool, &args, 0));
    check(nnpool_prepare(ctx, NNPOOL_BACKWARD, &l.pool, &args, 0));

    cudaGraph_t graph;
    check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    check(nnpool_forward(ctx, &l.pool, &args));
    check(nnpool_backward(ctx, &l.pool, &args));
    check_cuda(cudaStreamEndCapture(stream, &graph));

    cudaGraphExec_t step;
    check_cuda(cudaGraphInstantiate(&step, graph, 0));
    check_cuda(cudaGraphDestroy(graph));
    return step;
}

static void step_on_host(buffers *memory) {
    const layer l = layer_over(memory);
    const nnpool_args args = args_of(&l, NULL);
    nnpool_context *cpu;
    check(nnpool_open("cpu", &cpu));
    check(nnpool_forward(cpu, &l.pool, &args));
    check(nnpool_backward(cpu, &l.pool, &args));
    nnpool_close(cpu);
}

static int count_differences(const buffers *a, const buffers *b) {
    int count = 0;
    for (int i = 0; i < OUTPUTS; i++)
        count += (a->y[i] != b->y[i]) + (a->indices[i] != b->indices[i]);
    for (int i = 0; i < INPUTS; i++)
        count += a->dx[i] != b->dx[i];
    return count;
}

int main(void) {
    void *device;
    cudaStream_t stream;
    check_cuda(cudaSetDevice(0));
    check_cuda(cudaMalloc(&device, sizeof(buffers)));
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

    nnpool_context *ctx;
    check(nnpool_join_cuda(NULL, NULL, &ctx)); /* the context that the runtime has made current */
    cudaGraphExec_t step = capture_step(ctx, device, stream);

    int differences = 0;
    for (int replay = 0; replay < REPLAYS; replay++) {
        static buffers host, found;
        fill_randomly(host.x, INPUTS);
        fill_randomly(host.dy, OUTPUTS);
        check_cuda(cudaMemcpyAsync(device, &host, sizeof host, cudaMemcpyHostToDevice, stream));
        check_cuda(cudaGraphLaunch(step, stream));
        check_cuda(cudaMemcpyAsync(&found, device, sizeof found, cudaMemcpyDeviceToHost, stream));
        check_cuda(cudaStreamSynchronize(stream));
        step_on_host(&host);
        differences += count_differences(&found, &host);
    }
    printf("%s: %d replays, %d results differ from the host's\n", nnpool_context_device(ctx)->name,
           REPLAYS, differences);

    check_cuda(cudaGraphExecDestroy(step)); /* before the context, whose kernels it holds */
    nnpool_close(ctx);
    check_cuda(cudaStreamDestroy(stream));
    check_cuda(cudaFree(device));
    return differences ? EXIT_FAILURE : EXIT_SUCCESS;
}
