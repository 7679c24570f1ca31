/* Checks a cell without trusting the device to check itself: the buffers are filled and compared on
 * the host, and only the pass runs on the device, on a copy of them. */
#ifndef BENCH_CHECK_MIRROR_H
#define BENCH_CHECK_MIRROR_H

#include "cases/cell.h"
#include "device/rig.h"

/* `host` is a rig on the cpu back end. It is NNPOOL_DEVICE_ERROR if an element is wrong, if any
 * other byte changed, or if a second run, with a workspace, differs in any bit. `report` is filled
 * in once the pass has been prepared. */
nnpool_status bench_mirror_cell(bench_rig *host, bench_arena *device, const bench_cell *cell,
                                nnpool_report *report);

#endif
