/* What the self-test found, and its report. It holds no pointer, so processes can share it. */
#ifndef BENCH_CHECK_FINDINGS_H
#define BENCH_CHECK_FINDINGS_H

#include "backend/backend.h"
#include "cli/settings.h"

typedef enum bench_trait {
    BENCH_FAMILY_TRAIT,
    BENCH_OP_TRAIT,
    BENCH_PASS_TRAIT,
    BENCH_DTYPE_TRAIT,
    BENCH_LAYOUT_TRAIT,
    BENCH_INDICES_TRAIT,
    BENCH_TRAITS
} bench_trait;

typedef enum bench_verdict { BENCH_FAILED, BENCH_PASSED, BENCH_UNSUPPORTED } bench_verdict;

typedef struct bench_outcome {
    bench_verdict verdict;
    bool fallback;
    char traits[BENCH_TRAITS][24]; /* "" where one does not apply */
    char flags[BENCH_LINE_BYTES];  /* of a self-test's case */
    bench_data data;               /* the last that it ran on */
    char message[1024];
    bool miscompiled; /* the fallback is for a kernel that failed the library's own test */
} bench_outcome;

enum { BENCH_MOST_CASES = 2000 };

typedef struct bench_findings {
    nnp_device device; /* read its arrays, not its pointers */
    bool portable;
    char interruption[1024]; /* why the run ended early or badly, outside any case */
    char left_out[512];      /* the subjects of the core cases for which there was no time */
    double seconds;
    size_t count;
    bench_outcome outcomes[BENCH_MOST_CASES];
} bench_findings;

size_t bench_count_verdicts(const bench_findings *findings, bench_verdict verdict);

/* At least one case passed, none failed, and nothing interrupted. */
bool bench_findings_pass(const bench_findings *findings);

void bench_print_findings(FILE *out, const bench_findings *findings);

#endif
