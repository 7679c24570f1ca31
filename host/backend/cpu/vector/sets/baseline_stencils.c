#define VECTOR_BYTES 16
#define LANE_BYTES 4
#define FINDER nnp_baseline_stencils
#include "backend/cpu/vector/stencil/table.h"
