#include "view.h"

#include "numbers.h"
#include "runner.h"

#include <stdlib.h>
#include <string.h>

enum { AXES = 5, GUARD_BYTES = 512 };

size_t element_count(const extents *shape) {
    size_t count = 1;
    for (int a = 0; a < AXES; a++)
        count *= (size_t)shape->axes[a];
    return count;
}

static bool is_shown(const extents *shape, int axis) {
    return axis == 0 ? !shape->unbatched : axis == 1 || axis >= AXES - shape->dims;
}

static int copy_shown(const extents *shape, const int64_t *all, int64_t *shown) {
    int rank = 0;
    for (int a = 0; a < AXES; a++)
        if (is_shown(shape, a))
            shown[rank++] = all[a];
    return rank;
}

nnpool_tensor shaped_tensor(const extents *shape, nnpool_dtype dtype) {
    nnpool_tensor tensor = NNPOOL_TENSOR(.dtype = dtype);
    tensor.rank = copy_shown(shape, shape->axes, tensor.shape);
    return tensor;
}

/* The buffer's elements before the view's along an axis. */
static int64_t margin_before(const view_spec *spec, const extents *shape, int axis) {
    return axis == 0 || !is_shown(shape, axis) ? 0
           : axis == 1                         ? spec->channels_before
                                               : spec->crop.before[axis - 2];
}

static int64_t margin_after(const view_spec *spec, const extents *shape, int axis) {
    return axis == 0 || !is_shown(shape, axis) ? 0
           : axis == 1 ? spec->channels_after + spec->crop.skipped_channels * shape->axes[1]
                       : spec->crop.after[axis - 2];
}

/* Returns how many elements the buffer that the view is cut from has. */
static int64_t choose_strides(const view_spec *spec, const extents *shape, rng *random,
                              int64_t *strides, int64_t *first) {
    static const int inner_to_outer[2][AXES] = {{4, 3, 2, 1, 0}, {1, 4, 3, 2, 0}};
    int order[AXES];
    memcpy(order, inner_to_outer[spec->order == CHANNELS_LAST], sizeof order);
    bool scrambled = spec->order == SCRAMBLED;
    for (int i = AXES - 1; scrambled && i > 0; i--) {
        int64_t other = random_between(random, 0, i);
        int axis = order[i];
        order[i] = order[other];
        order[other] = axis;
    }
    int64_t step = scrambled ? random_between(random, 2, 3) : 1;
    *first = 0;
    for (int i = 0; i < AXES; i++) {
        int a = order[i];
        strides[a] = spec->broadcast_axes >> a & 1 ? 0 : step;
        if (strides[a] == 0)
            continue;
        *first += margin_before(spec, shape, a) * step;
        strides[a] *= a == 1 ? 1 + spec->crop.skipped_channels : 1;
        int64_t length =
            margin_before(spec, shape, a) + shape->axes[a] + margin_after(spec, shape, a);
        step *= length > 0 ? length : 1;
        step += scrambled ? random_between(random, 0, 2) : 0;
    }
    return step;
}

void crop_tensor(const crop_spec *crop, nnpool_layout layout, nnpool_tensor *tensor) {
    nnpool_tensor larger = *tensor;
    larger.shape[1] *= 1 + crop->skipped_channels;
    for (int i = 2; i < tensor->rank; i++) {
        int a = NNPOOL_MAX_DIMS - tensor->rank + i;
        larger.shape[i] += crop->before[a] + crop->after[a];
    }
    assert_ok(nnpool_make_dense(&larger, layout));
    memcpy(tensor->strides, larger.strides, sizeof larger.strides);
    tensor->strides[1] *= 1 + crop->skipped_channels;
}

static size_t *list_places(const extents *shape, const int64_t *strides, int64_t first) {
    size_t count = element_count(shape), filled = 1;
    size_t *places = allocate(count, sizeof *places);
    places[0] = (size_t)first;
    for (int a = AXES - 1; a >= 0 && count > 0; a--) {
        size_t block = filled;
        for (; filled < block * (size_t)shape->axes[a]; filled++)
            places[filled] = places[filled - block] + (size_t)strides[a];
    }
    return places;
}

void broadcast_elements(const view_spec *spec, const extents *shape, void *array, size_t size) {
    if (!spec->broadcast_axes)
        return;
    int64_t strides[AXES], step = 1;
    for (int a = AXES - 1; a >= 0; a--) {
        strides[a] = spec->broadcast_axes >> a & 1 ? 0 : step;
        step *= shape->axes[a];
    }
    size_t *sources = list_places(shape, strides, 0);
    for (size_t i = 0; i < (size_t)step; i++)
        memmove((char *)array + i * size, (char *)array + sources[i] * size, size);
    free(sources);
}

nnpool_tensor allocate_bytes(nnpool_context *ctx, size_t bytes) {
    nnpool_tensor tensor = NNPOOL_TENSOR(.dtype = NNPOOL_U8, .rank = 1, .shape = {(int64_t)bytes});
    assert_ok(nnpool_alloc(ctx, &tensor, NNPOOL_CHANNELS_FIRST));
    return tensor;
}

view create_view(nnpool_context *ctx, const view_spec *spec, const extents *shape,
                 nnpool_dtype dtype, unsigned char poison, uint64_t seed) {
    int64_t strides[AXES], first;
    int64_t elements = choose_strides(spec, shape, &(rng){seed}, strides, &first);
    size_t size = element_size(dtype);
    int64_t guard = spec->bare ? 0 : GUARD_BYTES / (int64_t)size;
    first += guard + spec->offset;
    size_t bytes = (size_t)(guard + spec->offset + elements + guard) * size;

    view v = {.tensor = shaped_tensor(shape, dtype),
              .allocation = allocate_bytes(ctx, bytes),
              .count = element_count(shape),
              .bytes = bytes};
    copy_shown(shape, strides, v.tensor.strides);
    v.tensor.flags = spec->broadcast_axes ? NNPOOL_TENSOR_REPEATS : 0;
    v.tensor.memory = v.allocation.memory;
    v.tensor.byte_offset = (size_t)first * size;
    v.places = list_places(shape, strides, first);
    v.image = memset(allocate(bytes, 1), poison, bytes);
    return v;
}

void destroy_view(nnpool_context *ctx, view *v) {
    if (v->image)
        nnpool_free(ctx, &v->allocation);
    free(v->places);
    free(v->image);
}

unsigned char *download_view(nnpool_context *ctx, const view *v) {
    unsigned char *bytes = allocate(v->bytes, 1);
    assert_ok(nnpool_download(ctx, &v->allocation, bytes));
    return bytes;
}

bool is_untouched(const view *v, const unsigned char *download, bool is_output) {
    size_t bytes = v->bytes, size = element_size(v->tensor.dtype);
    unsigned char *expected = memcpy(allocate(bytes, 1), v->image, bytes);
    for (size_t i = 0; is_output && i < v->count; i++)
        memcpy(expected + v->places[i] * size, download + v->places[i] * size, size);
    bool same = !memcmp(expected, download, bytes);
    free(expected);
    return same;
}
