#include "search.h"

#include "base/error.h"
#include "cli/progress.h"
#include "device/timing.h"
#include "moves.h"

#include <stdlib.h>

enum { FEW_CELLS = 4, MOST_CELLS = 16, MOST_CANDIDATES = 32 };

typedef struct state {
    tune_search *search;
    uint64_t *plans;   /* of each cell, under the best profile */
    size_t first_cell; /* where samples begin: it moves on, so that no cell decides everything */
    double begun_us;
} state;

typedef struct candidate {
    nnp_profile profile;
    char name[96];
    const tune_cell *changed[MOST_CELLS]; /* a sample of the cells whose plans it changes */
    int count;
    bool whole; /* there are no others */
} candidate;

static void adopt(state *s, const nnp_profile *profile) {
    tune_search *search = s->search;
    search->best = *profile;
    for (size_t i = 0; i < search->cells->count; i++)
        s->plans[i] = tune_plan_hash(search->lab, &search->cells->items[i], profile);
}

static bool find_changes(const state *s, candidate *c) {
    const tune_cells *cells = s->search->cells;
    size_t seen = 0;
    for (c->count = 0; seen < cells->count && c->count < MOST_CELLS; seen++) {
        const size_t i = (s->first_cell + seen) % cells->count;
        if (tune_plan_hash(s->search->lab, &cells->items[i], &c->profile) != s->plans[i])
            c->changed[c->count++] = &cells->items[i];
    }
    c->whole = seen == cells->count;
    return c->count > 0;
}

/* Repeats the move until it changes a plan: many parameters are thresholds. */
static bool make_candidate(const state *s, const tune_move *move, candidate *c) {
    enum { MOST_REPEATS = 3 };
    c->profile = s->search->best;
    for (int i = 0; i < MOST_REPEATS && tune_apply(move, &c->profile); i++) {
        if (!find_changes(s, c))
            continue;
        nnp_text value = {0};
        nnp_append_value(&value, &c->profile, move->parameter);
        snprintf(c->name, sizeof c->name, "%s = %s", move->parameter->name,
                 value.failed ? "?" : value.chars);
        free(value.chars);
        return true;
    }
    return false;
}

static void queue_cells(const state *s, const candidate *c, int most) {
    for (int i = 0; i < c->count && i < most; i++) {
        tune_queue(s->search->lab, c->changed[i], &c->profile);
        tune_queue(s->search->lab, c->changed[i], &s->search->best);
    }
}

/* Of the logarithms of the speed-ups. */
typedef struct gain {
    double mean, standard_error;
} gain;

/* A candidate that fails on any cell is out. A cell that the best profile fails on has no say. */
static gain measure_gain(const state *s, const candidate *c, int most) {
    const double hopeless = -1.5; /* as a sum */
    const gain none = {-INFINITY, 0};
    tune_lab *lab = s->search->lab;
    double sum = 0, squares = 0, n = 0;
    for (int i = 0; i < c->count && i < most; i++) {
        if (tune_must_stop(lab) || sum < hopeless ||
            tune_is_overdue(lab, c->changed[i], &c->profile))
            return none;
        const double before = tune_time(lab, c->changed[i], &s->search->best);
        const double after = tune_time(lab, c->changed[i], &c->profile);
        if (isinf(after) && !isinf(before))
            return none;
        if (isinf(before) || isinf(after))
            continue;
        sum += log(before / after);
        squares += pow(log(before / after), 2);
        n++;
    }
    if (n == 0)
        return none;
    return (gain){sum / n, sqrt(fmax(squares - sum * sum / n, 0) / fmax(n - 1, 1) / n)};
}

static bool try_candidate(state *s, const candidate *c) {
    const double least_gain = 0.01;
    const double timing_noise = 0.04; /* of one cell's */
    tune_search *search = s->search;
    bench_progress((size_t)((bench_now_us() - s->begun_us) / 1e6),
                   (size_t)((search->lab->deadline_us - s->begun_us) / 1e6) + 1, "seconds: trying",
                   c->name);
    search->tried++;
    queue_cells(s, c, FEW_CELLS);
    tune_compile_queued(search->lab);
    if (measure_gain(s, c, FEW_CELLS).mean < least_gain)
        return false;
    queue_cells(s, c, MOST_CELLS);
    tune_compile_queued(search->lab);
    const gain found = measure_gain(s, c, MOST_CELLS);
    const double doubt =
        fmax(timing_noise / sqrt(c->count), (c->whole ? 1 : 1.5) * found.standard_error);
    if (found.mean < fmax(least_gain, doubt))
        return false;
    bench_clear_progress();
    printf("%-52s %5.2fx on %d cell%s\n", c->name, exp(found.mean), c->count,
           c->count == 1 ? "" : "s");
    fflush(stdout);
    search->kept++;
    adopt(s, &c->profile);
    return true;
}

static void try_built_in(state *s, const char *name) {
    candidate c;
    nnp_profile_named(name, &c.profile);
    snprintf(c.name, sizeof c.name, "the built-in profile %s", name);
    if (!tune_must_stop(s->search->lab) && find_changes(s, &c))
        try_candidate(s, &c);
}

/* Goes on in a direction for as long as it gains. The first kernels of all are compiled at once. */
static void try_moves(state *s, const tune_move *moves, int count) {
    tune_lab *lab = s->search->lab;
    candidate c;
    for (int i = 0; i < count && lab->crew.size > FEW_CELLS; i++)
        if (make_candidate(s, &moves[i], &c))
            queue_cells(s, &c, FEW_CELLS);
    tune_compile_queued(lab);
    for (int i = 0; i < count; i++) {
        const size_t kept = s->search->kept;
        while (!tune_must_stop(lab) && make_candidate(s, &moves[i], &c) && try_candidate(s, &c))
            continue;
        if (s->search->kept > kept && moves[i].factor > 1)
            i++; /* the next is the way back */
    }
}

static void sweep(state *s, double factor) {
    tune_lab *lab = s->search->lab;
    const int batch = (int)lesser(lab->crew.size, MOST_CANDIDATES);
    tune_move moves[MOST_CANDIDATES + TUNE_MOST_MOVES];
    for (int next = 0; next < nnp_parameter_count && !tune_must_stop(lab);) {
        int count = 0;
        while (count < batch && next < nnp_parameter_count)
            count += tune_moves_of(&nnp_parameters[next++], factor, moves + count);
        try_moves(s, moves, count);
    }
    s->first_cell += s->search->cells->count / 3 + 1;
}

nnpool_status tune_run_search(tune_search *search) {
    static const double factors[] = {2, 4, 1.4};
    enum { FACTORS = sizeof factors / sizeof *factors };
    state s = {.search = search,
               .plans = calloc(search->cells->count, sizeof *s.plans),
               .begun_us = bench_now_us()};
    if (!s.plans)
        return NNP_FAIL_NO_MEMORY("the search");
    adopt(&s, &search->best);
    if (search->tries_built_ins) {
        try_built_in(&s, "default");
        for (const nnp_built_in *built_in = nnp_built_ins; built_in->name; built_in++)
            try_built_in(&s, built_in->name);
    }
    for (int turn = 0, idle = 0; idle < FACTORS && !tune_must_stop(search->lab); turn++) {
        const size_t kept = search->kept;
        sweep(&s, factors[turn % FACTORS]);
        idle = search->kept > kept ? 0 : idle + 1;
    }
    bench_clear_progress();
    free(s.plans);
    return NNPOOL_OK;
}
