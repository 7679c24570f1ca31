#define VECTOR_BYTES 16
#define LANE_BYTES 4
#define TABLE nnp_baseline_floats
#include "backend/cpu/vector/table.h"
