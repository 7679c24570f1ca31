/* Writes out the programs that the library would build for a GPU, for its offline compiler. */
#include "catalogue.h"

#include "runtime/source.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    gpu device;
    size_t most; /* kernels of each family and mapping */
    const char *folder;
    char **workloads; /* paths, ended by NULL */
} request;

/* A family under a mapping. */
static int kind_of(const listed_kernel *kernel) {
    return 2 * (int)kernel->step.family + kernel->step.constants.staged;
}

/* About the bytes that a work-item loads at once, and so how hard it presses on the registers. */
static int64_t weight_of(const listed_kernel *kernel) {
    const nnp_constants *constants = &kernel->step.constants;
    int64_t loads = greater(constants->strip, 1) * constants->components;
    for (int a = 0; a < AXES; a++)
        loads *= greater(constants->slots[a], 1);
    return loads * (greater(constants->value_bytes, 4) + (constants->index_bytes ? 4 : 0));
}

static int by_kind_then_heaviest(const void *first, const void *second) {
    const listed_kernel *a = first, *b = second;
    if (kind_of(a) != kind_of(b))
        return kind_of(a) - kind_of(b);
    if (weight_of(a) != weight_of(b))
        return weight_of(a) > weight_of(b) ? -1 : 1;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

/* The first line says where the program comes from. */
static void write_program(const listed_kernel *kernel) {
    const nnp_step *step = &kernel->step;
    nnp_text path = {0}, source = {0};
    nnp_append(&path, "%s/%s%s-%016" PRIx64 ".%s", request.folder, nnp_entry_name(step->family),
               step->constants.staged ? "-staged" : "", kernel->hash,
               request.device.backend == NNPOOL_CUDA ? "cu" : "cl");
    nnp_append(&source, "/* %s%s */\n", kernel->origin, kernel->fixed_shape ? ", fixed shape" : "");
    nnp_append_constants(&source, step, kernel->fixed_shape);
    nnp_append_program(&source, step, request.device.backend);
    ck_assert(!path.failed && !source.failed);
    FILE *file = fopen(path.chars, "w");
    ck_assert_msg(file && fputs(source.chars, file) >= 0 && fclose(file) == 0, "cannot write %s",
                  path.chars);
    free(path.chars);
    free(source.chars);
}

/* The heaviest kernels are half of the sample. The other half is spread over the rest. */
static void write_sample(const listed_kernel *kernels, size_t count) {
    const size_t heavy = count > request.most ? request.most / 2 : count;
    const size_t spread = count > request.most ? request.most - heavy : 0;
    for (size_t i = 0; i < heavy; i++)
        write_program(&kernels[i]);
    for (size_t i = 0; i < spread; i++)
        write_program(&kernels[heavy + (2 * i + 1) * (count - heavy) / (2 * spread)]);
}

START_TEST(write_every_family)
{
    catalogue list = {.device = &request.device};
    for (char **path = request.workloads; *path; path++)
        list_workloads(&list, *path);
    list_test_cases(&list);
    qsort(list.kernels, list.count, sizeof *list.kernels, by_kind_then_heaviest);
    unsigned families = 0;
    for (size_t first = 0, end = 0; first < list.count; first = end) {
        while (end < list.count && kind_of(&list.kernels[end]) == kind_of(&list.kernels[first]))
            end++;
        write_sample(list.kernels + first, end - first);
        families |= 1U << list.kernels[first].step.family;
    }
    free(list.kernels);
    ck_assert_uint_eq(families, (1U << NNP_FAMILIES) - 1);
    printf("%s: the planner picks %zu kernels\n", request.device.name, list.count);
}
END_TEST

static void kernels_suite(void) {
    run_test(write_every_family, 1);
}

int main(int argc, char **argv) {
    enum { GPU = 1, MOST, FOLDER, WORKLOADS };
    if (argc > FOLDER)
        request.most = strcmp(argv[MOST], "all") ? strtoul(argv[MOST], NULL, 10) : SIZE_MAX;
    if (request.most == 0 || !find_gpu(argv[GPU], &request.device)) {
        printf("usage: %s " GPU_NAMES " COUNT|all FOLDER [WORKLOADS...]\n"
               "COUNT is the most kernels to write of each family and mapping.\n",
               argv[0]);
        return EXIT_FAILURE;
    }
    request.folder = argv[FOLDER];
    request.workloads = argv + WORKLOADS;
    /* The helpers that plan a case report through Check, so this runs as a test. */
    char *as_a_test[] = {argv[0], "kernels", "host"};
    return run_suites(COUNT_OF(as_a_test), as_a_test, &(test_suite){"kernels", kernels_suite}, 1);
}
