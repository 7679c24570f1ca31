// Pools on every device from C++11, which has no designated initialisers for the macros to use.
#include <nnpool/nnpool.h>

#include <array>
#include <iostream>
#include <memory>
#include <stdexcept>

namespace {

template <typename Struct> Struct sized() {
    Struct made{};
    made.struct_size = sizeof made;
    return made;
}

void check(nnpool_status status) {
    if (status != NNPOOL_OK)
        throw std::runtime_error(nnpool_last_error());
}

void pool_on(const char *selector) {
    const std::array<float, 4> row{{1, 5, 8, 2}}, expected{{3, 6.5, 5, 0}};
    std::array<float, 4> means{};
    auto pool = sized<nnpool_desc>();
    pool.op = NNPOOL_AVG;
    pool.dims = 1;
    pool.kernel[0] = 2;
    pool.stride[0] = 1;
    auto x = sized<nnpool_tensor>();
    x.dtype = NNPOOL_F32;
    x.rank = 2;
    x.shape[0] = 1;
    x.shape[1] = row.size();
    auto y = x;
    check(nnpool_output_shape(&pool, &x, &y));
    auto args = sized<nnpool_args>();
    args.x = &x;
    args.y = &y;

    nnpool_context *ctx = nullptr;
    check(nnpool_open(selector, &ctx));
    const std::unique_ptr<nnpool_context, decltype(&nnpool_close)> closer(ctx, nnpool_close);
    check(nnpool_alloc(ctx, &x, NNPOOL_CHANNELS_FIRST));
    check(nnpool_alloc(ctx, &y, NNPOOL_CHANNELS_FIRST));
    check(nnpool_upload(ctx, &x, row.data()));
    check(nnpool_forward(ctx, &pool, &args));
    check(nnpool_download(ctx, &y, means.data()));
    nnpool_free(ctx, &x);
    nnpool_free(ctx, &y);
    if (means != expected)
        throw std::runtime_error("wrong means");
    std::cout << "pooled on " << selector << '\n';
}

} // namespace

int main() {
    for (size_t i = 0; nnpool_device_at(i); i++)
        pool_on(nnpool_device_at(i)->selector);
}
