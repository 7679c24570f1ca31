#include "search.h"

#include "base/error.h"
#include "cli/progress.h"
#include "moves.h"
#include "system/system.h"

#include <stdlib.h>

enum { FEW_CELLS = 4, MOST_CELLS = 16 };

/* A move and its opposite. */
typedef struct dial {
    tune_move ways[2];
    int reach; /* how many plans of a sample they change */
    int order; /* in the list of parameters */
} dial;

typedef struct state {
    tune_search *search;
    uint64_t *plans;   /* of each cell, under the best profile */
    size_t first_cell; /* where samples begin: it moves on, so that no cell decides everything */
    dial *dials;       /* room for all */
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

static const tune_cell *if_changed(const state *s, size_t number, const nnp_profile *profile) {
    const tune_cells *cells = s->search->cells;
    const size_t i = (s->first_cell + number) % cells->count;
    const bool changes = tune_plan_hash(s->search->lab, &cells->items[i], profile) != s->plans[i];
    return changes ? &cells->items[i] : NULL;
}

static bool find_changes(const state *s, candidate *c) {
    const size_t all = s->search->cells->count;
    size_t seen = 0;
    for (c->count = 0; seen < all && c->count < MOST_CELLS; seen++) {
        c->changed[c->count] = if_changed(s, seen, &c->profile);
        c->count += c->changed[c->count] != NULL;
    }
    c->whole = seen == all;
    return c->count > 0;
}

/* Repeats the move until it changes a plan: many parameters are thresholds. Planning every cell is
 * slow and most moves change none, so the farthest is looked at first. */
static bool make_candidate(const state *s, const tune_move *move, candidate *c) {
    enum { MOST_REPEATS = 3 };
    int repeats = 0;
    c->profile = s->search->best;
    while (repeats < MOST_REPEATS && tune_apply(move, &c->profile))
        repeats++;
    if (!repeats || tune_must_stop(s->search->lab) || !find_changes(s, c))
        return false;
    c->profile = s->search->best;
    while (repeats-- && tune_apply(move, &c->profile)) {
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

static int by_reach(const void *first, const void *second) {
    const dial *a = first, *b = second;
    return a->reach != b->reach ? b->reach - a->reach : a->order - b->order;
}

static int reach_of(const state *s, const tune_move *move) {
    enum { SAMPLE = 32 };
    nnp_profile moved = s->search->best;
    int reach = 0;
    if (!tune_must_stop(s->search->lab) && tune_apply(move, &moved))
        for (size_t i = 0; i < SAMPLE; i++)
            reach += if_changed(s, i, &moved) != NULL;
    return reach;
}

/* Lists those that change the most plans first, since the time may run out. */
static int list_dials(const state *s, double factor, dial *dials) {
    int count = 0;
    for (int parameter = 0; parameter < nnp_parameter_count; parameter++) {
        tune_move moves[TUNE_MOST_MOVES];
        const int move_count = tune_moves_of(&nnp_parameters[parameter], factor, moves);
        for (int i = 0; i < move_count; i += 2, count++) {
            const int reach = (int)greater(reach_of(s, &moves[i]), reach_of(s, &moves[i + 1]));
            dials[count] = (dial){{moves[i], moves[i + 1]}, reach, count};
        }
    }
    qsort(dials, (size_t)count, sizeof *dials, by_reach);
    return count;
}

/* Keeps many compilers busy with the first kernels of some dials. */
static void compile_ahead(const state *s, const dial *dials, int count) {
    tune_lab *lab = s->search->lab;
    candidate c;
    for (int i = 0; i < 2 * count && lab->crew.size > FEW_CELLS; i++)
        if (make_candidate(s, &dials[i / 2].ways[i % 2], &c))
            queue_cells(s, &c, FEW_CELLS);
    tune_compile_queued(lab);
}

/* Goes on in one direction for as long as it gains. Returns whether it did. */
static bool turn_dial(state *s, const dial *d) {
    tune_lab *lab = s->search->lab;
    bool gained = false;
    candidate c;
    for (int way = 0; way < 2 && !gained; way++) {
        while (!tune_must_stop(lab) && make_candidate(s, &d->ways[way], &c)) {
            /* A step after a gain is likely to need all its cells. */
            queue_cells(s, &c, gained ? lab->crew.size : 0);
            if (!try_candidate(s, &c))
                break;
            gained = true;
        }
    }
    return gained;
}

/* A gain changes the kernels of the dials to come, so it looks further ahead the longer none has.
 */
static bool sweep(state *s, double factor) {
    const int count = list_dials(s, factor, s->dials);
    const int least_ahead = (int)ceil_div(s->search->lab->crew.size, (int64_t)2 * FEW_CELLS);
    bool gained = false;
    for (int i = 0, compiled = 0, idle = 0; i < count && !tune_must_stop(s->search->lab); i++) {
        if (i >= compiled) {
            compiled = (int)lesser(i + least_ahead * (1 + lesser(idle / 2, 3)), count);
            compile_ahead(s, s->dials + i, compiled - i);
        }
        idle++;
        if (turn_dial(s, &s->dials[i])) {
            gained = true;
            compiled = idle = 0;
        }
    }
    s->first_cell += s->search->cells->count / 3 + 1;
    return gained;
}

nnpool_status tune_run_search(tune_search *search) {
    static const double factors[] = {2, 4, 1.4};
    enum { FACTORS = sizeof factors / sizeof *factors };
    state s = {.search = search,
               .plans = calloc(search->cells->count, sizeof *s.plans),
               .dials = calloc((size_t)nnp_parameter_count * TUNE_MOST_MOVES / 2, sizeof *s.dials),
               .begun_us = bench_now_us()};
    if (!s.plans || !s.dials) {
        free(s.plans);
        free(s.dials);
        return NNP_FAIL_NO_MEMORY("the search");
    }
    adopt(&s, &search->best);
    if (search->tries_built_ins) {
        try_built_in(&s, "default");
        for (const nnp_built_in *built_in = nnp_built_ins; built_in->name; built_in++)
            try_built_in(&s, built_in->name);
    }
    for (int turn = 0, idle = 0; idle < FACTORS && !tune_must_stop(search->lab); turn++)
        idle = sweep(&s, factors[turn % FACTORS]) ? 0 : idle + 1;
    bench_clear_progress();
    free(s.plans);
    free(s.dials);
    return NNPOOL_OK;
}
