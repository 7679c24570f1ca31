/* Places a row-major array in device memory as a view, with every byte around it watched. */
#ifndef TESTS_VIEW_H
#define TESTS_VIEW_H

#include <nnpool/nnpool.h>

#include <stdbool.h>

typedef enum view_order {
    CHANNELS_FIRST,
    CHANNELS_LAST,
    SCRAMBLED /* the axes in a random order, with gaps */
} view_order;

/* What a view leaves out of a larger buffer. */
typedef struct crop_spec {
    int before[NNPOOL_MAX_DIMS], after[NNPOOL_MAX_DIMS]; /* along D, H and W */
    int skipped_channels;                                /* after each that it takes */
} crop_spec;

typedef struct view_spec {
    view_order order;
    int offset;                          /* elements by which the view misses an aligned address */
    int channels_before, channels_after; /* of a wider buffer that the view is a slice of */
    crop_spec crop;
    unsigned broadcast_axes; /* bit a: axis a of N, C, D, H, W has stride 0 */
    bool bare;               /* no guard regions, so that a sanitizer sees reads past the ends */
} view_spec;

/* N, C, D, H, W, of which a tensor of lower rank shows the last `dims` and perhaps not N. */
typedef struct extents {
    int64_t axes[5];
    int dims;
    bool unbatched;
} extents;

size_t element_count(const extents *shape);

/* A tensor of this shape and type, without strides or memory. */
nnpool_tensor shaped_tensor(const extents *shape, nnpool_dtype dtype);

/* Gives a tensor with a batch axis the strides of a crop of a dense one. */
void crop_tensor(const crop_spec *crop, nnpool_layout layout, nnpool_tensor *tensor);

/* Repeats the elements of a row-major array along a view's broadcast axes. */
void broadcast_elements(const view_spec *spec, const extents *shape, void *array, size_t size);

typedef struct view {
    nnpool_tensor tensor;     /* what a pass is given */
    nnpool_tensor allocation; /* the bytes around it too */
    size_t count;             /* of the tensor's elements */
    size_t bytes;             /* of the allocation, and of the image */
    size_t *places;           /* each element's place in the allocation, in elements */
    unsigned char *image;     /* what was uploaded */
} view;

/* Allocates the view. Its image is filled with the byte `poison`, and not yet uploaded. */
view create_view(nnpool_context *ctx, const view_spec *spec, const extents *shape,
                 nnpool_dtype dtype, unsigned char poison, uint64_t seed);
void destroy_view(nnpool_context *ctx, view *v);

/* Downloads the allocation, for the caller to free. */
unsigned char *download_view(nnpool_context *ctx, const view *v);

/* Whether a download equals the image, leaving out the view's own elements if it is an output. */
bool is_untouched(const view *v, const unsigned char *download, bool is_output);

/* Device memory of so many bytes, to be freed with nnpool_free(). */
nnpool_tensor allocate_bytes(nnpool_context *ctx, size_t bytes);

#endif
