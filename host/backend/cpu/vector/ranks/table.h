/* Makes the table named TABLE, for lanes of ranks. Each file of those in sets/ includes this once.
 *
 * A rank is an unsigned integer that orders as a value of the same 8 or 16 bits does. A max needs
 * no more, unless it has indices, and so fills a vector with two or four times as many as of
 * floats. */
#include "../rows.h"
#include "../scan.h"
#include "../slide.h"
#include "../strand.h"
#include "../stream.h"
#include "fold.h"
#include "transpose.h"

enum { SIGN = 1 << (8 * LANE_BYTES - 1), HIGHEST = 2 * SIGN - 1 };

NNP_INLINE Real flip_sign(Real bits) {
    return bits ^ SIGN;
}

CONVERSION(between_signed, Real, Real, flip_sign)

#if LANE_BYTES == 2

/* Every NaN gets the highest rank, which no number has. */
NNP_INLINE Real rank_of_float(Real bits, int16_t infinity) {
    const Real below_zero = (Real)((int16_t)bits >> 15);
    const Real is_nan = (int16_t)(bits & (SIGN - 1)) > infinity ? HIGHEST : 0;
    return (Real)((bits ^ (below_zero | SIGN)) | is_nan);
}

NNP_INLINE Real rank_of_f16(Real bits) {
    return rank_of_float(bits, 0x7c00);
}

NNP_INLINE Real rank_of_bf16(Real bits) {
    return rank_of_float(bits, 0x7f80);
}

NNP_INLINE Real float_of_rank(Real rank) {
    return (Real)(rank ^ (~((int16_t)rank >> 15) | SIGN));
}

CONVERSION(from_f16, Real, Real, rank_of_f16)
CONVERSION(from_bf16, Real, Real, rank_of_bf16)
CONVERSION(to_floats, Real, Real, float_of_rank)

static void widen(const nnp_rows *rows) {
    (rows->dtype == NNPOOL_F16    ? from_f16
     : rows->dtype == NNPOOL_BF16 ? from_bf16
                                  : between_signed)(*rows);
}

static void narrow(const nnp_rows *rows) {
    (rows->dtype == NNPOOL_I16 ? between_signed : to_floats)(*rows);
}

#else

static void widen(const nnp_rows *rows) {
    between_signed(*rows);
}

static void narrow(const nnp_rows *rows) {
    between_signed(*rows);
}

#endif

CONVERSION(copy, Real, Real, (Real))

/* `to` may be `from`. */
NNP_INLINE void subtract_row(Real operand, Real *to, int64_t to_step, const Real *from,
                             int64_t from_step, int64_t count) {
    NNP_INDEPENDENT_TURNS
    for (int64_t i = 0; i < count; i++)
        to[i * to_step] = (Real)(operand - from[i * from_step]);
}

static void map(const nnp_rows *given) {
    const nnp_rows rows = *given;
    if (rows.mapping == NNP_COPY) {
        copy(rows);
        return;
    }
    FOR_EACH_ROW(rows, Real, Real, subtract_row, (Real)rows.operand)
}

const nnp_kernels TABLE = {
    .dtype = LANE_BYTES == 1 ? NNPOOL_U8 : NNPOOL_U16,
    .lanes = LANES,
    .widen = widen,
    .narrow = narrow,
    .map = map,
    .stream = stream,
    .end_streams = end_streams,
    .rows_to_lanes = rows_to_lanes,
    .lanes_to_rows = lanes_to_rows,
    .reduce = {[NNP_BY_TAPS] = slide, [NNP_BY_SCAN] = scan, [NNP_BY_FOLD] = fold},
    .reduce_strand = strand};
