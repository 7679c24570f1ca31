#include "findings.h"

#include "system/system.h"

#include <string.h>

size_t bench_count_verdicts(const bench_findings *findings, bench_verdict verdict) {
    size_t count = 0;
    for (size_t i = 0; i < findings->count; i++)
        count += findings->outcomes[i].verdict == verdict;
    return count;
}

bool bench_findings_pass(const bench_findings *findings) {
    return bench_count_verdicts(findings, BENCH_PASSED) &&
           !bench_count_verdicts(findings, BENCH_FAILED) && !findings->interruption[0];
}

/* ---- The machine ----------------------------------------------------------------------------- */

static void print_limits(FILE *out, const bench_findings *findings) {
    const nnpool_device *info = &findings->device.info;
    const nnp_limits *limits = &findings->device.limits;
    fprintf(out, "Limits     %d compute units, %s", info->compute_units,
            info->has_f64 ? "f64" : "no f64");
    if (info->memory_bytes)
        fprintf(out, ", %.1f GiB", (double)info->memory_bytes / (1 << 30));
    if (info->backend != NNPOOL_CPU)
        fprintf(out, ", groups of %d, %d KiB of local memory", limits->group_size,
                limits->local_bytes >> 10);
    if (limits->compute_capability)
        fprintf(out, ", inline PTX for sm_%d", limits->compute_capability);
    fputs(findings->portable ? "; lowered by --portable\n" : "\n", out);
}

static void print_machine(FILE *out, const bench_findings *findings) {
    fputs("System     ", out);
    bench_print_system(out);
    fputc('\n', out);
    const nnp_device *device = &findings->device;
    if (!device->selector[0])
        return;
    fprintf(out, "Device     %s (%s, a %s)\n", device->name, device->selector,
            device->info.is_gpu ? "GPU" : "CPU");
    if (device->vendor[0])
        fprintf(out, "Vendor     %s\n", device->vendor);
    if (device->driver[0])
        fprintf(out, "Driver     %s\n", device->driver);
    print_limits(out, findings);
}

/* ---- What ran -------------------------------------------------------------------------------- */

/* The cases that ran with this value of the trait, and in this family unless it is NULL. */
typedef struct selection {
    const char *family;
    bench_trait trait;
    const char *value;
} selection;

static bool is_in_family(const bench_outcome *outcome, const char *family) {
    return outcome->verdict != BENCH_UNSUPPORTED &&
           (!family || strcmp(outcome->traits[BENCH_FAMILY_TRAIT], family) == 0);
}

/* Moves on to the trait's next value in alphabetical order; they start at "". */
static bool advance(const bench_findings *findings, selection *s) {
    const char *next = NULL;
    for (size_t i = 0; i < findings->count; i++) {
        const char *value = findings->outcomes[i].traits[s->trait];
        if (is_in_family(&findings->outcomes[i], s->family) && strcmp(value, s->value) > 0 &&
            (!next || strcmp(value, next) < 0))
            next = value;
    }
    s->value = next;
    return next;
}

static size_t count_selected(const bench_findings *findings, const selection *s, bool only_failed) {
    size_t count = 0;
    for (const bench_outcome *o = findings->outcomes; o < findings->outcomes + findings->count; o++)
        count += is_in_family(o, s->family) && strcmp(o->traits[s->trait], s->value) == 0 &&
                 (!only_failed || o->verdict == BENCH_FAILED);
    return count;
}

static void print_counts(FILE *out, const bench_findings *findings, bench_trait trait,
                         const char *family) {
    const char *separator = "";
    for (selection s = {family, trait, ""}; advance(findings, &s); separator = ", ")
        fprintf(out, "%s%s %zu", separator, s.value, count_selected(findings, &s, false));
    fputs(*separator ? "\n" : "none\n", out);
}

static void print_coverage(FILE *out, const bench_findings *findings) {
    static const char *const titles[BENCH_TRAITS] = {"",      "Operators", "Passes",
                                                     "Types", "Layouts",   "Indices"};
    fprintf(out, "\n%-18s %5s %6s  %s\n", "Family", "Cases", "Failed", "Passes");
    for (selection s = {NULL, BENCH_FAMILY_TRAIT, ""}; advance(findings, &s);) {
        fprintf(out, "%-18s %5zu %6zu  ", s.value, count_selected(findings, &s, false),
                count_selected(findings, &s, true));
        print_counts(out, findings, BENCH_PASS_TRAIT, s.value);
    }
    fputc('\n', out);
    for (bench_trait trait = BENCH_OP_TRAIT; trait < BENCH_TRAITS; trait++) {
        fprintf(out, "%-10s ", titles[trait]);
        print_counts(out, findings, trait, NULL);
    }
}

/* ---- What to look into ----------------------------------------------------------------------- */

static void print_case(FILE *out, const bench_findings *findings, const bench_outcome *outcome,
                       const char *text) {
    fprintf(out, "- %s %s %s %s: %s\n", outcome->traits[BENCH_OP_TRAIT],
            outcome->traits[BENCH_DTYPE_TRAIT], outcome->traits[BENCH_LAYOUT_TRAIT],
            outcome->traits[BENCH_PASS_TRAIT], text);
    if (outcome->flags[0])
        fprintf(out, "  nnpool-bench --check --device %s%s %s --data %s\n",
                findings->device.selector, findings->portable ? " --portable" : "", outcome->flags,
                bench_data_names[outcome->data]);
}

static void print_fallbacks(FILE *out, const bench_findings *findings) {
    enum { MOST_SHOWN = 5 };
    size_t count = 0;
    for (size_t i = 0; i < findings->count; i++)
        count += findings->outcomes[i].fallback;
    fprintf(out, "\nFallbacks: %zu%s\n", count, count > MOST_SHOWN ? ", of which the first:" : "");
    for (size_t i = 0, shown = 0; i < findings->count && shown < MOST_SHOWN; i++) {
        const bench_outcome *outcome = &findings->outcomes[i];
        if (!outcome->fallback)
            continue;
        char text[96];
        snprintf(text, sizeof text, "%s%s", outcome->traits[BENCH_FAMILY_TRAIT],
                 outcome->miscompiled ? ", in place of a miscompiled kernel" : "");
        print_case(out, findings, outcome, text);
        shown++;
    }
}

static void print_cases(FILE *out, const bench_findings *findings) {
    print_coverage(out, findings);
    print_fallbacks(out, findings);
    const size_t unsupported = bench_count_verdicts(findings, BENCH_UNSUPPORTED);
    fprintf(out, "Unsupported: %zu%s\n", unsupported,
            findings->device.info.has_f64 ? "" : " (the device has no f64)");
    if (findings->left_out[0])
        fprintf(out, "Left out for lack of time (--seconds 0 runs them): %s\n", findings->left_out);
    fprintf(out, "Failures: %zu\n", bench_count_verdicts(findings, BENCH_FAILED));
    for (const bench_outcome *o = findings->outcomes; o < findings->outcomes + findings->count; o++)
        if (o->verdict == BENCH_FAILED)
            print_case(out, findings, o, o->message);
}

void bench_print_findings(FILE *out, const bench_findings *findings) {
    fprintf(out, "nnpool %s self-test\n", nnpool_version());
    print_machine(out, findings);
    if (findings->count)
        print_cases(out, findings);
    if (findings->interruption[0])
        fprintf(out, "Interrupted: %s\n", findings->interruption);
    const size_t passed = bench_count_verdicts(findings, BENCH_PASSED);
    fprintf(out, "\n%s: %zu of %zu cases agree with the cpu back end (%.0f s)\n",
            bench_findings_pass(findings) ? "PASSED" : "FAILED", passed,
            passed + bench_count_verdicts(findings, BENCH_FAILED), findings->seconds);
}
