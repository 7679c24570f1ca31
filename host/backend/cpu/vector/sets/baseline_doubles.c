#define VECTOR_BYTES 16
#define LANE_BYTES 8
#define TABLE nnp_baseline_doubles
#include "backend/cpu/vector/table.h"
