#include "margins.h"

#include <string.h>

bench_margins bench_choose_margins(const nnpool_tensor *view, int32_t width) {
    bench_margins margins = {0};
    if (width == 0)
        return margins;
    const int last = view->rank - 3;
    uint64_t start = 0; /* only its parity counts, so it may wrap */
    for (int axis = 0; axis <= last; axis++) {
        margins.before[axis] = margins.after[axis] = width;
        const int64_t size = view->shape[axis + 2] + 2 * (int64_t)width + (axis == last);
        start = start * (uint64_t)size + (uint64_t)width;
    }
    (start % 2 ? margins.after : margins.before)[last]++;
    return margins;
}

size_t bench_margin_offset(const nnpool_tensor *view, const bench_margins *margins) {
    int64_t offset = 0;
    for (int axis = 2; axis < view->rank; axis++)
        offset += margins->before[axis - 2] * view->strides[axis];
    return (size_t)offset;
}

nnpool_tensor bench_widen(const nnpool_tensor *view, const bench_margins *margins) {
    nnpool_tensor frame = *view;
    for (int axis = 2; axis < view->rank; axis++)
        frame.shape[axis] += margins->before[axis - 2] + margins->after[axis - 2];
    return frame;
}

/* Where a row of the planes begins among their frames, in elements. */
static size_t framed_row_start(size_t row, const nnpool_tensor *view, const nnpool_tensor *frame,
                               const bench_margins *margins) {
    const int last = view->rank - 1;
    size_t start = (size_t)margins->before[last - 2], pitch = (size_t)frame->shape[last];
    for (int axis = last - 1; axis >= 2; axis--) {
        const size_t size = (size_t)view->shape[axis];
        start += (row % size + (size_t)margins->before[axis - 2]) * pitch;
        row /= size;
        pitch *= (size_t)frame->shape[axis];
    }
    return start + row * pitch;
}

void bench_insert_margins(void *planes, size_t count, const nnpool_tensor *view,
                          const bench_margins *margins) {
    const nnpool_tensor frame = bench_widen(view, margins);
    const size_t element = nnpool_dtype_size(view->dtype);
    const int last = view->rank - 1;
    const size_t row_bytes = (size_t)view->shape[last] * element;
    size_t rows = count, end = count * (size_t)frame.shape[last] * element;
    for (int axis = 2; axis < last; axis++) {
        rows *= (size_t)view->shape[axis];
        end *= (size_t)frame.shape[axis];
    }
    if (end == rows * row_bytes)
        return;
    /* From the last row back, so that none is overwritten before it has moved. */
    char *bytes = planes;
    while (rows-- > 0) {
        const size_t start = framed_row_start(rows, view, &frame, margins) * element;
        memmove(bytes + start, bytes + rows * row_bytes, row_bytes);
        memset(bytes + start + row_bytes, 0xFF, end - start - row_bytes);
        end = start;
    }
    memset(bytes, 0xFF, end);
}
