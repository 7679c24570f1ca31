#define VECTOR_BYTES 16
#define LANE_BYTES 2
#define TABLE nnp_baseline_shorts
#include "backend/cpu/vector/ranks/table.h"
