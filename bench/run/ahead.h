/* Fills the disk cache with the cells' kernels, in parallel. */
#ifndef BENCH_AHEAD_H
#define BENCH_AHEAD_H

#include "cases/cell.h"

/* Call it before this process touches a device. It only saves time: a cell that fails here is left
 * to fail again, and be reported, when it is measured. */
void bench_compile_ahead(const char *selector, const nnpool_options *options,
                         const bench_cells *cells, int jobs);

#endif
