/* The benchmark's own kernels. After a prelude this file compiles as OpenCL C 1.2 or as CUDA; the
 * part above the entry points is also C, for the cpu back end.
 *
 * Plane (n, c) of a tensor holds pattern (n + c) mod `patterns`, so a few planes from the host are
 * enough to fill a tensor of any size, and to check every element of it. */

enum {
    ELEMENTS_PER_ITEM = 128, /* a work-item's share of a tensor; its tally must fit a byte */
    MAX_COPY_DEPTH = 4
};

/* Places are bytes from the arena's start. */
typedef struct view_args {
    u64 place, element_bytes, elements;
    u64 channels, plane, channels_last;
    u64 batch_stride, channel_stride, spatial_stride;
    u64 patterns;
    u64 lowest, highest; /* the patterns' bounds, which are the same place for exact values */
    u64 scale, batch_step, channel_step; /* as in bench_numbering */
    u64 infinity;                        /* its bits, or 0 for integers */
    u64 tallies;
} view_args;

/* The wrong elements among a work-item's share. */
typedef struct tally {
    u8 count;
    u8 first_step;
} tally;

typedef struct copy_args {
    u64 from, to, vectors, depth;
} copy_args;

typedef struct element {
    u64 batch, channel, position;
    u64 in_view, in_patterns; /* byte offsets */
} element;

/* The view's i-th element in memory order. */
DEVICE element locate_element(const view_args *view, u64 i) {
    const u64 inner = view->channels_last ? view->channels : view->plane;
    const u64 middle = view->channels_last ? view->plane : view->channels;
    const u64 row = i / inner;
    element at;
    at.batch = row / middle;
    at.channel = view->channels_last ? i % inner : row % middle;
    at.position = view->channels_last ? row % middle : i % inner;
    const u64 pattern = (at.batch + at.channel) % view->patterns;
    at.in_patterns = (pattern * view->plane + at.position) * view->element_bytes;
    at.in_view = (at.batch * view->batch_stride + at.channel * view->channel_stride +
                  at.position * view->spatial_stride) *
                 view->element_bytes;
    return at;
}

DEVICE u64 load_bits(GLOBAL const u8 *from, u64 bytes) {
    if (bytes == 8)
        return *(GLOBAL const u64 *)from;
    if (bytes == 4)
        return *(GLOBAL const u32 *)from;
    return bytes == 2 ? *(GLOBAL const u16 *)from : *from;
}

DEVICE void store_bits(GLOBAL u8 *to, u64 bytes, u64 bits) {
    if (bytes == 8)
        *(GLOBAL u64 *)to = bits;
    else if (bytes == 4)
        *(GLOBAL u32 *)to = (u32)bits;
    else if (bytes == 2)
        *(GLOBAL u16 *)to = (u16)bits;
    else
        *to = (u8)bits;
}

/* An integer that orders as the value does. The two zeros are equal, and so are all NaNs, which
 * lie past infinity. */
DEVICE i64 rank_of(const view_args *view, u64 bits) {
    if (!view->infinity)
        return (i64)bits;
    const u64 magnitude = bits & (((u64)1 << (8 * view->element_bytes - 1)) - 1);
    if (magnitude > view->infinity)
        return (i64)view->infinity + 1;
    return magnitude == bits ? (i64)magnitude : -(i64)magnitude;
}

DEVICE u64 pattern_bits(GLOBAL const u8 *patterns, const view_args *view, const element *at) {
    return load_bits(patterns + at->in_patterns, view->element_bytes) * view->scale +
           at->batch * view->batch_step + at->channel * view->channel_step;
}

/* A work-item's share is every `spacing`-th element from `first`. */
DEVICE void spread_share(GLOBAL u8 *arena, const view_args *view, u64 first, u64 spacing) {
    for (u64 step = 0, i = first; step < ELEMENTS_PER_ITEM && i < view->elements; step++) {
        const element at = locate_element(view, i);
        store_bits(arena + view->place + at.in_view, view->element_bytes,
                   pattern_bits(arena + view->lowest, view, &at));
        i += spacing;
    }
}

DEVICE void compare_share(GLOBAL u8 *arena, const view_args *view, u64 item, u64 first,
                          u64 spacing) {
    tally wrong = {0, 0};
    for (u64 step = 0, i = first; step < ELEMENTS_PER_ITEM && i < view->elements; step++) {
        const element at = locate_element(view, i);
        const i64 rank =
            rank_of(view, load_bits(arena + view->place + at.in_view, view->element_bytes));
        if (rank < rank_of(view, pattern_bits(arena + view->lowest, view, &at)) ||
            rank > rank_of(view, pattern_bits(arena + view->highest, view, &at))) {
            if (wrong.count++ == 0)
                wrong.first_step = (u8)step;
        }
        i += spacing;
    }
    ((GLOBAL tally *)(arena + view->tallies))[item] = wrong;
}

#ifdef KERNEL

/* A group takes a contiguous run, `share` units for each of its work-items, interleaved. */
DEVICE u64 first_unit(u64 share) {
    return (u64)group_id() * group_size() * share + local_id();
}

KERNEL void spread_patterns(GLOBAL u8 *arena, view_args view) {
    spread_share(arena, &view, first_unit(ELEMENTS_PER_ITEM), group_size());
}

KERNEL void compare_patterns(GLOBAL u8 *arena, view_args view) {
    compare_share(arena, &view, first_unit(1), first_unit(ELEMENTS_PER_ITEM), group_size());
}

/* The yardstick: each work-item has `depth` 16-byte loads in flight before it stores. */
KERNEL void copy_vectors(GLOBAL u8 *arena, copy_args copy) {
    await_inputs(arena, arena, arena, arena, arena);
    GLOBAL const uint4 *from = (GLOBAL const uint4 *)(arena + copy.from);
    GLOBAL uint4 *to = (GLOBAL uint4 *)(arena + copy.to);
    const u32 depth = (u32)copy.depth;
    const u64 first = first_unit(depth);
    uint4 held[MAX_COPY_DEPTH];
#pragma unroll
    for (u32 k = 0; k < MAX_COPY_DEPTH; k++)
        if (k < depth && first + k * group_size() < copy.vectors)
            held[k] = from[first + k * group_size()];
#pragma unroll
    for (u32 k = 0; k < MAX_COPY_DEPTH; k++)
        if (k < depth && first + k * group_size() < copy.vectors)
            to[first + k * group_size()] = held[k];
}

/* A bare launch, with about the arguments of a pooling kernel. */
KERNEL void do_nothing(GLOBAL u8 *a, GLOBAL u8 *b, GLOBAL u8 *c, GLOBAL u8 *d, view_args e,
                       view_args f) {}

#endif
