#define VECTOR_BYTES 32
#define LANE_BYTES 4
#define FINDER nnp_avx2_stencils
#include "backend/cpu/vector/stencil/table.h"
