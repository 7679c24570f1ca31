#include "instruction_sets.h"

#include "base/error.h"
#include "base/platform.h"

#include <stdlib.h>

extern const nnp_kernels nnp_baseline_floats, nnp_baseline_doubles;
extern const nnp_kernels nnp_avx2_floats, nnp_avx2_doubles;
extern const nnp_kernels nnp_avx512_floats, nnp_avx512_doubles;
extern const nnp_kernels nnp_baseline_bytes, nnp_baseline_shorts;
extern const nnp_kernels nnp_avx2_bytes, nnp_avx2_shorts;
extern nnp_stencil_finder nnp_baseline_stencils, nnp_avx2_stencils, nnp_avx512_stencils;

#ifdef NNP_HAS_AVX
#define IF_AVX(kernels) (kernels)
#else
#define IF_AVX(kernels) NULL
#endif

/* AVX-512 shares AVX2's ranks: few rows would fill 64 lanes. */
static const nnp_instruction_set known[] = {
    {"baseline", &nnp_baseline_floats, &nnp_baseline_doubles, &nnp_baseline_bytes,
     &nnp_baseline_shorts, nnp_baseline_stencils},
    {"avx2", IF_AVX(&nnp_avx2_floats), IF_AVX(&nnp_avx2_doubles), IF_AVX(&nnp_avx2_bytes),
     IF_AVX(&nnp_avx2_shorts), IF_AVX(nnp_avx2_stencils)},
    {"avx512", IF_AVX(&nnp_avx512_floats), IF_AVX(&nnp_avx512_doubles), IF_AVX(&nnp_avx2_bytes),
     IF_AVX(&nnp_avx2_shorts), IF_AVX(nnp_avx512_stencils)}};

static int usable = 1;

#ifdef NNP_HAS_AVX
#include <cpuid.h>

static bool has_all(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

/* A set needs both its instructions and an operating system that saves its registers. */
static void ask_the_cpu(void) {
    enum { AVX_REGISTERS = 0x06, AVX512_REGISTERS = 0xe6 };
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !has_all(c, bit_OSXSAVE | bit_AVX | bit_F16C))
        return;
    unsigned saved;
    __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || !has_all(b, bit_AVX2) ||
        !has_all(saved, AVX_REGISTERS))
        return;
    const bool avx512 = has_all(b, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL) &&
                        has_all(saved, AVX512_REGISTERS);
    usable = avx512 ? 3 : 2;
}
#else
static void ask_the_cpu(void) {}
#endif

int nnp_instruction_sets(const nnp_instruction_set **sets) {
    static nnp_once once = NNP_ONCE_INIT;
    nnp_run_once(&once, ask_the_cpu);
    *sets = known;
    return usable;
}

nnpool_status nnp_choose_instruction_set(const nnp_instruction_set **set) {
    const char *name = getenv("NNPOOL_CPU_INSTRUCTIONS");
    int most = sizeof known / sizeof *known - 1;
    while (name && *name && most >= 0 && strcmp(name, known[most].name) != 0)
        most--;
    NNP_REQUIRE(most >= 0, "NNPOOL_CPU_INSTRUCTIONS = \"%s\" must be baseline, avx2 or avx512",
                name);
    const int best = nnp_instruction_sets(set) - 1;
    *set += lesser(best, most);
    return NNPOOL_OK;
}
