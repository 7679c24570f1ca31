#include "cases.h"

#include "base/hash.h"
#include "base/text.h"
#include "cases/call.h"
#include "cases/data.h"
#include "cli/parse.h"

#include <stdlib.h>

#define STEM "--shape 2x32x27x35 --kernel 3 --stride 2 --pad 1 "
#define BINS "--shape 2x32x24x19 --out 7x5 "
#define HEAD "--shape 4x96x7x7 --out 1 "
#define LONG "--shape 1x4x45x60 --kernel 25x31 --stride 1 --pad 12x15 "
#define FRACTIONAL "--op fractional_max --shape 2x32x27x35 --kernel 3x2 --out 13x25 "

/* Breadth first, since a slow compiler may not get to the end. Most have the kernels of the
 * families test, so that the tests compile them only once. */
static const struct {
    const char *subject, *flags;
} core[] = {
    /* Each kernel family. */
    {"slide-staged", "--op max " STEM "--dtype f32 --layout first --pass train --offset 1"},
    {"unpool", "--op unpool " STEM "--dtype f32 --layout first --pass infer"},
    {"reduce-staged",
     "--op adaptive_max " BINS "--dtype bf16 --layout first --pass train --indices window"},
    {"spread-staged",
     "--op adaptive_avg " BINS "--dtype f32 --layout first --pass backward --offset 2"},
    {"tally",
     "--op adaptive_max " BINS "--dtype f32 --layout last --pass backward --indices window"},
    {"scatter",
     "--op adaptive_max --shape 2x32x45x29 --out 4x2 --dtype f32 --layout first --pass backward"},
    {"broadcast", "--op adaptive_max " HEAD "--dtype f16 --layout first --pass backward"},
    {"gather",
     "--op max " STEM "--dtype f16 --layout last --pass double-backward --indices window"},
    {"convert", "--op max " STEM "--dtype f32 --layout first --pass convert --indices window16 "
                "--convert-to tensor-column-major"},
    {"check", "--op max " STEM "--dtype f32 --layout first --pass check-indices"},
    {"generic",
     "--op max --shape 2x3x19x11 --kernel 2x3 --dilation 2x1 --pad same_lower --dtype f32 "
     "--layout last --pass train --generic"},
    {"trickle-direct", FRACTIONAL "--dtype f16 --layout last --pass backward --indices window"},
    {"lp-backward", "--op lp --shape 2x3x19x11 --kernel 3 --stride 2 --p 2.5 --dtype f32 "
                    "--layout first --pass backward --mixed-layouts"},
    {"sweep", "--op max " LONG "--dtype f32 --layout first --pass train"},
    {"funnel", "--op max --shape 1x2x65x70 --kernel 65x67 --stride 1 --pad 32x33 --dtype f32 "
               "--layout first --pass backward"},
    {"repack", "--op avg --shape 2x32x63x65 --kernel 3 --stride 1 --pad 1 --dtype f32 --layout "
               "first --pass infer --mixed-layouts"},

    /* The tiled ones under their other mapping. */
    {"slide-direct",
     "--op max " STEM "--dtype f16 --layout last --pass train --indices window --slice 8:8"},
    {"route-direct",
     "--op max --shape 2x16x6x10x13 --kernel 2 --dtype f16 --layout last --pass backward"},
    {"reduce-direct",
     "--op adaptive_avg --shape 1x1x521x523 --out 1 --dtype f32 --layout first --pass infer"},
    {"spread-direct",
     "--op adaptive_lp " HEAD "--p 2.5 --dtype bf16 --layout last --pass backward --accumulate"},

    /* The other operators, passes and types. */
    {"crowded max backward",
     "--op max --shape 2x6x19x19 --kernel 13 --stride 1 --pad 6 --dtype f16 "
     "--layout first --pass backward"},
    {"max backward", "--op max " STEM "--dtype f32 --layout first --pass backward --offset 3"},
    {"average backward",
     "--op avg --shape 2x16x6x10x13 --kernel 2 --dtype bf16 --layout last --pass backward "
     "--accumulate"},
    {"sliding Lp", "--op lp " STEM "--p 2.5 --dtype f32 --layout first --pass infer"},
    {"fractional forward", FRACTIONAL "--dtype f32 --layout first --pass train"},
    {"average double backward",
     "--op avg --shape 3x5x333 --kernel 3 --stride 1 --pad 1 --divisor input --dtype f16 "
     "--layout first --pass double-backward --slice 1:2"},
    {"clearing scatter",
     "--op adaptive_max --shape 3x701x11x13 --out 1 --dtype f16 --layout first --pass backward"},
    {"max backward from x", "--op max " STEM "--dtype f32 --layout first --pass backward-from-x"},
    {"unpool backward",
     "--op unpool " STEM "--dtype f32 --layout first --pass backward --indices int32"},
    {"uint8 unpool",
     "--op unpool " STEM "--dtype uint8 --layout last --pass infer --indices window"},
    {"f16 min", "--op min " STEM "--dtype f16 --layout last --pass infer"},
    {"quantised average", "--op avg " STEM "--dtype int8 --layout last --pass infer --quantised"},
    {"int8 max", "--op max " STEM "--dtype int8 --layout first --pass train"},
};

const size_t bench_core_cases = BENCH_COUNT(core);

const char *bench_core_subject(size_t number) {
    return core[number].subject;
}

enum { MOST_DRAWS = 1000 }; /* about one in ten is valid */

typedef struct draft {
    uint64_t seed;
    nnp_text text;
    int dims;
} draft;

static int between(draft *d, int least, int most) {
    return least + (int)bench_random_below(&d->seed, (size_t)most - (size_t)least + 1);
}

static bool one_in(draft *d, int count) {
    return between(d, 1, count) == 1;
}

static void add_choice(draft *d, const char *flag, const char *const *choices) {
    int count = 0;
    while (choices[count])
        count++;
    nnp_append(&d->text, " %s %s", flag, choices[between(d, 0, count - 1)]);
}

/* `lead` comes before the first number. */
static void add_axes(draft *d, const char *lead, int least, int most) {
    for (int axis = 0; axis < d->dims; axis++)
        nnp_append(&d->text, "%s%d", axis ? "x" : lead, between(d, least, most));
}

static void add_shape(draft *d) {
    static const int channels[] = {1, 3, 4, 7, 8, 16, 24, 33, 64}, longest[] = {1500, 60, 17};
    nnp_append(&d->text, " --shape %d", between(d, 1, 3));
    nnp_append(&d->text, "x%d", channels[between(d, 0, BENCH_COUNT(channels) - 1)]);
    add_axes(d, "x", 1, longest[d->dims - 1]);
}

static void add_sliding_window(draft *d) {
    static const char *const same[] = {"same_upper", "same_lower", NULL};
    add_axes(d, " --kernel ", 1, d->dims < 3 && one_in(d, 5) ? 13 : 3);
    if (!one_in(d, 3))
        add_axes(d, " --stride ", 1, 3);
    if (one_in(d, 6))
        add_axes(d, " --dilation ", 1, 3);
    if (one_in(d, 4))
        nnp_append(&d->text, " --ceil");
    if (one_in(d, 6))
        add_choice(d, "--pad", same);
    else if (one_in(d, 2))
        for (int axis = 0; axis < d->dims; axis++) {
            nnp_append(&d->text, "%s%d", axis ? "x" : " --pad ", between(d, 0, 1));
            nnp_append(&d->text, ":%d", between(d, 0, 1));
        }
}

static void add_workload(draft *d) {
    static const char *const exponents[] = {"0.5", "1", "2", "3", "3.7", "inf", NULL};
    const bench_op op = (bench_op)between(d, 0, BENCH_OPS - 1);
    d->dims = between(d, 1, NNPOOL_MAX_DIMS);
    nnp_append(&d->text, "--op %s", bench_op_names[op]);
    add_shape(d);
    if (op == BENCH_FRACTIONAL_MAX) {
        add_axes(d, " --kernel ", 1, 3);
        add_axes(d, " --out ", 1, 36 / d->dims);
    } else if (op == BENCH_ADAPTIVE_MAX || op == BENCH_ADAPTIVE_AVG || op == BENCH_ADAPTIVE_LP) {
        add_axes(d, " --out ", 1, one_in(d, 3) ? 1 : 9);
    } else {
        add_sliding_window(d);
    }
    if (op == BENCH_AVG && one_in(d, 2))
        nnp_append(&d->text, " --divisor input");
    if ((op == BENCH_AVG || op == BENCH_ADAPTIVE_AVG) && one_in(d, 2))
        nnp_append(&d->text, " --quantised");
    if (op == BENCH_LP || op == BENCH_ADAPTIVE_LP)
        add_choice(d, "--p", exponents);
}

static void add_pass(draft *d) {
    /* The index calls have few kernels between them, and so are drawn less often. */
    const bench_pass pass =
        (bench_pass)between(d, 0, one_in(d, 2) ? BENCH_BACKWARD : BENCH_CHECK_INDICES);
    const int last_kind = pass == BENCH_CONVERT ? BENCH_INTERLEAVED_BATCH : BENCH_WINDOW16;
    nnp_append(&d->text, " --pass %s --indices %s", bench_pass_names[pass],
               bench_indices_names[between(d, 0, last_kind)]);
    if (pass == BENCH_CONVERT)
        add_choice(d, "--convert-to", bench_indices_names);
    if ((pass == BENCH_BACKWARD || pass == BENCH_BACKWARD_FROM_X) && one_in(d, 4))
        nnp_append(&d->text, " --accumulate");
}

static void add_form(draft *d) {
    add_choice(d, "--dtype", bench_dtype_names);
    add_choice(d, "--layout", bench_layout_names);
    if (one_in(d, 3))
        nnp_append(&d->text, " --offset %d", between(d, 1, 7));
    if (one_in(d, 5)) {
        nnp_append(&d->text, " --slice %d", between(d, 0, 8));
        nnp_append(&d->text, ":%d", between(d, 1, 8));
    }
    if (one_in(d, 8))
        nnp_append(&d->text, " --generic");
    else if (one_in(d, 8))
        nnp_append(&d->text, " --fixed-shape");
}

static nnpool_status judge(nnpool_context *cpu, const char *flags) {
    bench_command command;
    nnpool_status status = bench_read_command(flags, &command);
    if (status == NNPOOL_OK)
        status = bench_prepare(cpu, command.cells.items, NULL);
    bench_free_command(&command);
    return status;
}

nnpool_status bench_case_flags(nnpool_context *cpu, size_t number, char flags[BENCH_LINE_BYTES]) {
    if (number < bench_core_cases) {
        snprintf(flags, BENCH_LINE_BYTES, "%s", core[number].flags);
        return NNPOOL_OK;
    }
    const uint64_t wide_number = number;
    draft d = {.seed = nnp_hash(&wide_number, sizeof wide_number)};
    nnpool_status status = NNPOOL_INVALID;
    for (int draw = 0; draw < MOST_DRAWS && status == NNPOOL_INVALID; draw++) {
        d.text.length = 0;
        add_workload(&d);
        add_pass(&d);
        add_form(&d);
        status = d.text.failed ? NNP_FAIL_NO_MEMORY("a case") : judge(cpu, d.text.chars);
    }
    snprintf(flags, BENCH_LINE_BYTES, "%s", d.text.failed ? "" : d.text.chars);
    free(d.text.chars);
    return status;
}
