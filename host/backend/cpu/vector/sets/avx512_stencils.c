#define VECTOR_BYTES 64
#define LANE_BYTES 4
#define FINDER nnp_avx512_stencils
#include "backend/cpu/vector/stencil/table.h"
