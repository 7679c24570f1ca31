/* Makes the table named TABLE, for vectors of VECTOR_BYTES and lanes of LANE_BYTES. Each file in
 * sets/ includes this once, and is compiled for its own instruction set. */
#include "aim.h"
#include "average.h"
#include "convert.h"
#include "fold.h"
#include "map.h"
#include "repeat.h"
#include "scan.h"
#include "scatter.h"
#include "slide.h"
#include "strand.h"
#include "stream.h"
#include "transpose.h"

const nnp_kernels TABLE = {
    .dtype = LANE_BYTES == 4 ? NNPOOL_F32 : NNPOOL_F64,
    .lanes = LANES,
    .widen = widen,
    .narrow = narrow,
    .map = map,
    .read_indices = read_indices,
    .write_indices = write_indices,
    .divide = divide_rows,
    .round_averages = round_averages,
    .repeat = repeat,
    .stream = stream,
    .end_streams = end_streams,
    .rows_to_lanes = rows_to_lanes,
    .lanes_to_rows = lanes_to_rows,
    .reduce = {[NNP_BY_TAPS] = slide, [NNP_BY_SCAN] = scan, [NNP_BY_FOLD] = fold},
    .reduce_strand = strand,
    .aim = aim,
    .scatter = scatter,
    .gather = gather};
