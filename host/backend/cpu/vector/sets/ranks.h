/* lanes.h's operations for ranks, in the baseline and AVX2. They also have these, for the blocks of
 * 16 bytes that make up a vector:
 *
 *   vector_of(blocks), block_of(vector, number)
 *   load_piece(from, bytes), store_piece(to, block, bytes)
 *       move a block's first 1, 2, 4, 8 or 16 bytes; the others load as zero */
#ifndef NNP_CPU_SETS_RANKS_H
#define NNP_CPU_SETS_RANKS_H

typedef uint64_t Block NNP_VECTOR(BLOCK_BYTES);

#if VECTOR_BYTES == 16

NNP_INLINE Reals vector_of(const Block blocks[BLOCKS]) {
    return (Reals)blocks[0];
}

NNP_INLINE Block block_of(Reals vector, int number) {
    (void)number;
    return (Block)vector;
}

NNP_INLINE Reals maximum(Reals later, Reals earlier) {
    const Reals wins = (Reals)(later > earlier);
    return (later & wins) | (earlier & ~wins);
}

#define ZIP_4(n) a[n], b[n], a[(n) + 1], b[(n) + 1], a[(n) + 2], b[(n) + 2], a[(n) + 3], b[(n) + 3]

NNP_INLINE void zip(Reals a, Reals b, Reals *low, Reals *high) {
#if LANE_BYTES == 1
    *low = (Reals){ZIP_4(0), ZIP_4(4)};
    *high = (Reals){ZIP_4(8), ZIP_4(12)};
#else
    *low = (Reals){ZIP_4(0)};
    *high = (Reals){ZIP_4(4)};
#endif
}

NNP_INLINE void stream_vector(void *to, Reals vector) {
    memcpy(to, &vector, sizeof vector);
}

static void end_streams(void) {}

#else

#include <immintrin.h>

/* An intrinsic's name for this width of lane. */
#if LANE_BYTES == 1
#define TYPED(name) name##8
#else
#define TYPED(name) name##16
#endif

NNP_INLINE Reals vector_of(const Block blocks[BLOCKS]) {
    return (Reals)_mm256_setr_m128i((__m128i)blocks[0], (__m128i)blocks[1]);
}

NNP_INLINE Block block_of(Reals vector, int number) {
    return (Block)(number == 0 ? _mm256_castsi256_si128((__m256i)vector)
                               : _mm256_extracti128_si256((__m256i)vector, 1));
}

NNP_INLINE Reals maximum(Reals later, Reals earlier) {
    return (Reals)TYPED(_mm256_max_epu)((__m256i)later, (__m256i)earlier);
}

NNP_INLINE void zip(Reals a, Reals b, Reals *low, Reals *high) {
    *low = (Reals)TYPED(_mm256_unpacklo_epi)((__m256i)a, (__m256i)b);
    *high = (Reals)TYPED(_mm256_unpackhi_epi)((__m256i)a, (__m256i)b);
}

NNP_INLINE void stream_vector(void *to, Reals vector) {
    _mm256_stream_si256(to, (__m256i)vector);
}

static void end_streams(void) {
    _mm_sfence();
}

#endif

NNP_INLINE Block load_piece(const void *from, int bytes) {
    uint64_t low = 0;
    Block block;
    memcpy(bytes < BLOCK_BYTES ? (void *)&low : &block, from, (size_t)bytes);
    return bytes < BLOCK_BYTES ? (Block){low, 0} : block;
}

NNP_INLINE void store_piece(void *to, Block block, int bytes) {
    const uint64_t low = block[0];
    memcpy(to, bytes < BLOCK_BYTES ? (const void *)&low : &block, (size_t)bytes);
}

/* No instruction masks such narrow lanes. But two pieces that overlap cover any length up to twice
 * theirs, and lanes may be in any order as long as a store undoes it. */

NNP_INLINE Reals load_pieces(const Real *from, int count, int bytes) {
    const Block head = load_piece(from, bytes);
    const Block tail = load_piece(from + count - bytes / LANE_BYTES, bytes);
    return vector_of((Block[]){bytes < BLOCK_BYTES ? (Block){head[0], tail[0]} : head, tail});
}

NNP_INLINE void store_pieces(Real *to, Reals vector, int count, int bytes) {
    const Block head = block_of(vector, 0);
    const Block tail = bytes < BLOCK_BYTES ? (Block){head[1], 0} : block_of(vector, 1);
    store_piece(to, head, bytes);
    store_piece(to + count - bytes / LANE_BYTES, tail, bytes);
}

/* Calls a function with the largest piece that fits `count` lanes, as a constant last argument. */
#define WITH_PIECE(count, function, ...)                                 \
    ((count) >= 16 / LANE_BYTES  ? function(__VA_ARGS__, 16)             \
     : (count) >= 8 / LANE_BYTES ? function(__VA_ARGS__, 8)              \
     : (count) >= 4 / LANE_BYTES ? function(__VA_ARGS__, 4)              \
     : (count) >= 2              ? function(__VA_ARGS__, 2 * LANE_BYTES) \
                                 : function(__VA_ARGS__, LANE_BYTES))

NNP_INLINE Reals load_first(const Real *from, int count) {
    return WITH_PIECE(count, load_pieces, from, count);
}

NNP_INLINE void store_first(Real *to, Reals vector, int count) {
    WITH_PIECE(count, store_pieces, to, vector, count);
}

#endif
