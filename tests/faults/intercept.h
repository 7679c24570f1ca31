/* The linker sends the library's calls of a few C functions here (see CMakeLists.txt).
 *
 * dlopen() finds the fakes and nothing else, whatever this machine has installed. While a thread is
 * watched, its allocations are counted and can be made to fail. A self-test is kept out of the
 * trace, and passes unless a kernel is miscompiled. */
#ifndef FAULTS_INTERCEPT_H
#define FAULTS_INTERCEPT_H

#include <stdbool.h>

/* Check allocates too, so nothing may be asserted while this is set. */
extern _Thread_local bool watched;

/* Blocks that this thread has allocated, less those that it has freed, while watched. */
extern _Thread_local long live_blocks;

/* Bytes that can be written before the disk is full; negative for no limit. */
extern long disk_room;

/* Has every self-test pass without running, for sweeps that would repeat it thousands of times. */
extern bool skips_self_tests;

#endif
