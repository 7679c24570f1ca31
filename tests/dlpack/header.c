/* A program written against the adaptor alone. The build compiles it as C99 and as C++11. */
#include <nnpool/dlpack.h>

int main(void) {
    float values[6];
    int64_t shape[] = {2, 3};
    const DLTensor source = {values, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, NULL, 0};
    nnpool_tensor tensor;
    if (nnpool_from_dlpack(&source, NNPOOL_CPU, &tensor, NULL) != NNPOOL_OK)
        return 1;
    return tensor.memory == values && tensor.strides[0] == 3 ? 0 : 1;
}
