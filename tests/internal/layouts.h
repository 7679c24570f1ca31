/* Ways to lay work out that small problems do not reach by themselves. Between them they hold every
 * kernel family under each of its mappings. */
#ifndef TESTS_LAYOUTS_H
#define TESTS_LAYOUTS_H

#include "internal.h"

typedef struct forced_layout {
    const char *family;
    const test_case *problem;
    variant_name variant;
    view_order order;
    nnpool_dtype dtype, index_dtype;
    nnp_tuning tuning;
    int max_group_size;
} forced_layout;

extern const forced_layout forced_layouts[];
extern const int forced_layout_count;
extern const int essential_layout_count;             /* these come first */
extern const forced_layout *const cut_unpool_layout; /* its boxes are several runs each */

test_case case_of_layout(const forced_layout *layout);

#endif
