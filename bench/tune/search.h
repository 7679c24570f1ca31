/* Improves a profile one parameter at a time. A candidate is tried on a few of the cells whose
 * plans it changes, on more if those gain, and is kept if the gain stands out from their scatter.
 */
#ifndef TUNE_SEARCH_H
#define TUNE_SEARCH_H

#include "lab.h"

typedef struct tune_search {
    tune_lab *lab;
    const tune_cells *cells;
    bool tries_built_ins;
    nnp_profile best; /* where to start, and then the result */
    size_t tried, kept;
} tune_search;

/* Runs until the lab must stop, or no step gains any more. Prints each change that it keeps. */
nnpool_status tune_run_search(tune_search *search);

#endif
