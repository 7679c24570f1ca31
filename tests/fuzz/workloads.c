/* Any text as a file of workloads. One that is read holds only pools that the library takes. */
#include "input.h"

#include "cases/workload.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup(size ? (const char *)data : "", size);
    MUST(text);
    bench_workloads list = {0};
    if (bench_parse_workloads(&list, text, "the-file") == NNPOOL_OK)
        MUST(list.count > 0);
    else
        MUST(strstr(nnpool_last_error(), "the-file"));
    for (size_t i = 0; i < list.count; i++) {
        const bench_workload *workload = &list.items[i];
        MUST(*workload->name && memchr(workload->name, '\0', sizeof workload->name));
        nnpool_tensor x = NNPOOL_TENSOR(.rank = workload->pool.dims + 2), y = x;
        memcpy(x.shape, workload->shape, sizeof x.shape);
        MUST(nnpool_output_shape(&workload->pool, &x, &y) == NNPOOL_OK);
    }
    bench_free_workloads(&list);
    free(text);
    return 0;
}
