#include "grid.h"

nnp_grid nnp_dense_grid(void *first, const nnp_sizes *sizes, nnpool_dtype dtype) {
    nnp_grid grid = {.first = first, .dtype = dtype, .bytes = (int)nnpool_dtype_size(dtype)};
    int64_t stride = 1;
    for (int dim = DIMS - 1; dim >= 0; dim--) {
        grid.stride[dim] = stride;
        stride *= sizes->of[dim];
    }
    return grid;
}

bool nnp_is_dense(const nnp_grid *grid, const nnp_sizes *sizes) {
    int64_t stride = 1;
    for (int dim = DIMS - 1; dim >= 0; dim--) {
        if (sizes->of[dim] > 1 && grid->stride[dim] != stride)
            return false;
        stride *= sizes->of[dim];
    }
    return true;
}

nnp_loops nnp_loops_over(const nnp_grid *to, const nnp_grid *from, const nnp_sizes *sizes) {
    nnp_loops loops = {.turns = {1, 1, 1, 1, 1},
                       .to = to->first,
                       .from = from->first,
                       .to_bytes = to->bytes,
                       .from_bytes = from->bytes};
    int last = -1;
    for (int dim = DIMS - 1; dim >= 0; dim--) {
        if (sizes->of[dim] == 1)
            continue;
        if (last < 0 || to->stride[dim] != loops.turns[last] * loops.to_step[last] ||
            from->stride[dim] != loops.turns[last] * loops.from_step[last]) {
            last++;
            loops.to_step[last] = to->stride[dim];
            loops.from_step[last] = from->stride[dim];
        }
        loops.turns[last] *= sizes->of[dim];
    }
    return loops;
}

bool nnp_next_turn(nnp_loops *loops, int inner) {
    for (int i = inner; i < DIMS && loops->turns[i] > 1; i++) {
        const int64_t moved = loops->turn[i] + 1 < loops->turns[i] ? 1 : -loops->turn[i];
        loops->turn[i] += moved;
        loops->to += moved * loops->to_step[i] * loops->to_bytes;
        loops->from += moved * loops->from_step[i] * loops->from_bytes;
        if (moved == 1)
            return true;
    }
    return false;
}

/* The kernel writes a piece at a time to the stack. All but a row's first begin a cache line. */
static void stream_rows(const nnp_kernels *kernels, nnp_row_kernel *kernel, const nnp_rows *rows,
                        int64_t to_bytes, int64_t from_bytes) {
    _Alignas(NNP_CACHE_LINE) char buffer[2048];
    const bool copies = kernel == kernels->map && rows->mapping == NNP_COPY && rows->from_step == 1;
    nnp_rows piece = *rows;
    piece.rows = 1;
    piece.to = buffer;
    for (int64_t row = 0; row < rows->rows; row++) {
        char *to = (char *)rows->to + row * rows->to_pitch * to_bytes;
        for (int64_t done = 0; done < rows->count;
             done += piece.count, to += piece.count * to_bytes) {
            const int64_t room = (int64_t)(sizeof buffer - (uintptr_t)to % NNP_CACHE_LINE);
            piece.count = copies ? rows->count : lesser(rows->count - done, room / to_bytes);
            piece.from = (const char *)rows->from +
                         (row * rows->from_pitch + done * rows->from_step) * from_bytes;
            if (!copies)
                kernel(&piece);
            kernels->stream(to, copies ? piece.from : buffer, (size_t)(piece.count * to_bytes));
        }
    }
}

void nnp_move(const nnp_kernels *kernels, nnp_row_kernel *kernel, nnp_rows rows, const nnp_grid *to,
              const nnp_grid *from, const nnp_sizes *sizes) {
    enum { LEAST_STREAMED_BYTES = 4 * NNP_CACHE_LINE };
    nnp_loops loops = nnp_loops_over(to, from, sizes);
    rows.count = loops.turns[0];
    rows.to_step = loops.to_step[0];
    rows.from_step = loops.from_step[0];
    rows.rows = loops.turns[1];
    rows.to_pitch = loops.to_step[1];
    rows.from_pitch = loops.from_step[1];
    const bool streams =
        to->streams && rows.to_step == 1 && rows.count * to->bytes >= LEAST_STREAMED_BYTES;
    do {
        rows.to = loops.to;
        rows.from = loops.from;
        if (streams)
            stream_rows(kernels, kernel, &rows, to->bytes, from->bytes);
        else
            kernel(&rows);
    } while (nnp_next_turn(&loops, 2));
}

static void clear_rows(const nnp_rows *r) {
    const size_t bytes = nnpool_dtype_size(r->dtype);
    const bool adjacent = r->to_step == 1;
    for (int64_t row = 0; row < r->rows; row++) {
        for (int64_t i = 0; i < (adjacent ? 1 : r->count); i++)
            memset((char *)r->to + (row * r->to_pitch + i * r->to_step) * bytes, 0,
                   adjacent ? r->count * bytes : bytes);
    }
}

void nnp_clear(const nnp_grid *grid, const nnp_sizes *sizes) {
    nnp_grid cached = *grid;
    cached.streams = false;
    nnp_move(NULL, clear_rows, (nnp_rows){.dtype = grid->dtype}, &cached, grid, sizes);
}

void nnp_load(const nnp_kernels *kernels, nnp_mapping mapping, double operand,
              const nnp_grid *lanes, const nnp_grid *tensor, const nnp_sizes *sizes) {
    const nnp_rows rows = {.dtype = tensor->dtype, .mapping = mapping, .operand = operand};
    const bool converts = tensor->dtype != kernels->dtype;
    if (converts)
        nnp_move(kernels, kernels->widen, rows, lanes, tensor, sizes);
    if (!converts || mapping != NNP_COPY)
        nnp_move(kernels, kernels->map, rows, lanes, converts ? lanes : tensor, sizes);
}

void nnp_store(const nnp_kernels *kernels, nnp_mapping mapping, double operand,
               const nnp_grid *tensor, const nnp_grid *lanes, const nnp_sizes *sizes) {
    const nnp_rows rows = {.dtype = tensor->dtype,
                           .mapping = mapping,
                           .operand = operand,
                           .is_exact = lanes->is_exact};
    const bool converts = tensor->dtype != kernels->dtype;
    if (!converts || mapping != NNP_COPY)
        nnp_move(kernels, kernels->map, rows, converts ? lanes : tensor, lanes, sizes);
    if (converts)
        nnp_move(kernels, kernels->narrow, rows, tensor, lanes, sizes);
}
