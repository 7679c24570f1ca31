/* nnpool-tune: searches for a faster profile for a device, judges it on layers that it has not
 * seen, and saves it. This process never touches the device. */
#include "search.h"

#include "base/error.h"
#include "base/files.h"
#include "base/trim.h"
#include "cli/progress.h"
#include "runtime/disk_cache.h"
#include "runtime/profile_choice.h"
#include "system/system.h"

#include <stdlib.h>

enum { EXIT_BAD_INPUT = 2 };

typedef struct run {
    tune_settings settings;
    tune_layers layers;
    tune_lab lab;
    nnp_text output;
} run;

/* ---- Judging ---- */

typedef struct verdict {
    int cells;
    double before, after; /* geometric means of efficiency */
    bool broken;          /* a cell that ran before does not now */
} verdict;

/* Takes as many cells as the time allows, and one at least. */
static verdict judge(tune_lab *lab, const tune_cells *cells, const nnp_profile *start,
                     const nnp_profile *best) {
    verdict v = {0};
    const size_t batch = (size_t)lab->crew.size;
    for (size_t i = 0; i < cells->count && (i == 0 || !tune_must_stop(lab)); i++) {
        for (size_t ahead = i; i % batch == 0 && ahead < i + batch && ahead < cells->count;
             ahead++) {
            tune_queue(lab, &cells->items[ahead], start);
            tune_queue(lab, &cells->items[ahead], best);
        }
        tune_compile_queued(lab);
        const tune_cell *cell = &cells->items[i];
        bench_progress(i, cells->count, "judging", bench_cell_label(&cell->cell).text);
        const bool same = tune_plan_hash(lab, cell, start) == tune_plan_hash(lab, cell, best);
        const double before = tune_efficiency(lab, cell, start);
        const double after = same ? before : tune_efficiency(lab, cell, best);
        v.broken |= before > 0 && after == 0 && !bench_is_interrupted();
        if (before > 0 && after > 0) {
            v.cells++;
            v.before += log(before);
            v.after += log(after);
        }
    }
    bench_clear_progress();
    v.before = exp(v.before / fmax(v.cells, 1));
    v.after = exp(v.after / fmax(v.cells, 1));
    return v;
}

static void print_verdict(const verdict *v, const char *layers) {
    if (v->cells)
        printf("Efficiency on %d cell%s of %s: %.1f%% before, %.1f%% after (%.2fx)\n", v->cells,
               v->cells == 1 ? "" : "s", layers, 100 * v->before, 100 * v->after,
               v->after / v->before);
}

typedef enum outcome { NO_WORSE, WORSE, UNKNOWN } outcome;

/* By the layers that the user asked to be fast. */
static outcome judge_result(run *r, const nnp_profile *best, double end_us) {
    enum { TELLING_CELLS = 16 }; /* fewer do not outweigh what the search has measured */
    const double noise = 0.99;
    const nnp_profile *start = &r->lab.device.profile;
    verdict own = {0};
    if (r->settings.workloads) {
        r->lab.deadline_us = (bench_now_us() + end_us) / 2;
        own = judge(&r->lab, &r->layers.tuned, start, best);
        print_verdict(&own, "your layers");
    }
    r->lab.deadline_us = end_us;
    const verdict unseen = judge(&r->lab, &r->layers.unseen, start, best);
    print_verdict(&unseen, "layers that it did not tune on");
    const verdict *deciding = r->settings.workloads ? &own : &unseen;
    const tune_cells *cells = r->settings.workloads ? &r->layers.tuned : &r->layers.unseen;
    const bool too_few =
        deciding->cells < lesser(TELLING_CELLS, ceil_div((int64_t)cells->count, 2));
    if (own.broken || unseen.broken || (!too_few && deciding->after < noise * deciding->before))
        return WORSE;
    return deciding->cells ? NO_WORSE : UNKNOWN;
}

/* ---- Saving ---- */

static nnpool_status write_beside(const char *path, const char *suffix, const nnp_text *text,
                                  char written[TUNE_PATH_BYTES]) {
    snprintf(written, TUNE_PATH_BYTES, "%s%s", path, suffix);
    NNP_REQUIRE(nnp_write_own_file(written, text->chars, text->length), "cannot write %s: %s",
                written, bench_system_error());
    return NNPOOL_OK;
}

/* Finds out now, and not after the search, whether the result can be saved. */
static nnpool_status choose_output(run *r) {
    if (r->settings.output)
        nnp_append_string(&r->output, r->settings.output);
    else
        nnp_append_user_profile_path(&r->output, &r->lab.device.traits);
    NNP_REQUIRE(r->output.chars, "there is no home folder to keep the profile in; give --output");
    NNP_REQUIRE(nnp_is_plain_or_absent(r->output.chars), "%s is not a plain file", r->output.chars);
    char probe[TUNE_PATH_BYTES];
    NNP_TRY(write_beside(r->output.chars, ".draft", &r->output, probe));
    remove(probe);
    return NNPOOL_OK;
}

static nnpool_status save(const run *r, const nnp_profile *profile) {
    const char *path = r->output.chars;
    nnp_profile built_in;
    nnp_profile_for(&r->lab.device.traits, &built_in);
    nnp_text text = {0};
    nnp_append_profile(&text, &r->lab.device.traits, profile, &built_in);
    char draft[TUNE_PATH_BYTES];
    const nnpool_status status = text.failed ? NNP_FAIL_NO_MEMORY("the profile")
                                             : write_beside(path, ".draft", &text, draft);
    free(text.chars);
    NNP_TRY(status);
    bench_publish_file(draft); /* a service may run as another user */
    char old[TUNE_PATH_BYTES];
    snprintf(old, sizeof old, "%s.old", path);
    if (nnp_rename_over(path, old))
        printf("The earlier file is now %s\n", old);
    NNP_REQUIRE(nnp_rename_over(draft, path), "cannot rename %s to %s: %s", draft, path,
                bench_system_error());
    printf("Saved %s\n%s\n", path,
           r->settings.output ? "Name it in $NNPOOL_PROFILE to use it."
                              : "Later runs on this device use it. Delete it to go back.");
    return NNPOOL_OK;
}

/* ---- The run ---- */

static nnpool_status open_lab(run *r) {
    tune_opening *opening = &r->lab.crew.opening;
    const char *selector = r->settings.selector, *start = r->settings.start;
    NNP_TRY(bench_make_temporary_folder("nnpool-tune", opening->kernels, sizeof opening->kernels));
    snprintf(opening->selector, sizeof opening->selector, "%s", selector ? selector : "auto");
    snprintf(opening->profile, sizeof opening->profile, "%s", start ? start : "");
    opening->names_profile = start != NULL;
    r->lab.crew.size = r->settings.jobs;
    tune_reply reply;
    NNP_TRY(tune_ask(&r->lab.crew, &(tune_job){.kind = TUNE_DESCRIBE}, &reply));
    r->lab.device = reply.device;
    return NNPOOL_OK;
}

static nnpool_status show(const tune_device *device) {
    nnp_text text = {0};
    nnp_append_profile(&text, &device->traits, &device->profile, NULL);
    if (!text.failed)
        printf("# In use: %s\n%s", device->origin, text.chars);
    free(text.chars);
    return text.failed ? NNP_FAIL_NO_MEMORY("the profile") : NNPOOL_OK;
}

static nnpool_status tune(run *r) {
    const double share_of_search = 0.85;
    const double begun_us = bench_now_us();
    tune_lab *lab = &r->lab;
    NNP_TRY(tune_read_layers(&r->settings, &r->layers));
    NNP_TRY(open_lab(r));
    if (r->settings.mode == TUNE_SHOW)
        return show(&lab->device);
    NNP_TRY(choose_output(r));
    tune_reply copy;
    NNP_TRY(tune_ask(&lab->crew, &(tune_job){.kind = TUNE_TIME_COPY}, &copy));
    NNP_TRY(tune_select_cells(&r->settings, copy.device.copy_gbps, &r->layers));
    printf("Tuning %s (%s) for %d seconds on %zu cells, from the profile %s\n",
           lab->device.traits.of[NNP_BY_DEVICE], lab->device.traits.of[NNP_BY_BACKEND],
           r->settings.seconds, r->layers.tuned.count, lab->device.origin);
    fflush(stdout);

    tune_search search = {.lab = lab,
                          .cells = &r->layers.tuned,
                          .tries_built_ins = !r->settings.start,
                          .best = lab->device.profile};
    lab->deadline_us = begun_us + share_of_search * r->settings.seconds * 1e6;
    NNP_TRY(tune_run_search(&search));
    printf("Tried %zu candidates in %zu measurements, of which %zu failed, and kept %zu.\n",
           search.tried, lab->measurements, lab->failures, search.kept);
    const outcome judged =
        bench_is_interrupted()
            ? UNKNOWN
            : judge_result(r, &search.best, begun_us + r->settings.seconds * 1e6);
    if (bench_is_interrupted())
        puts("Interrupted, so the result is not fully judged.");
    else if (judged == UNKNOWN && search.kept == 0)
        return NNP_FAIL(NNPOOL_DEVICE_ERROR, "every measurement of the result failed");
    if (judged == WORSE) {
        puts("That is slower than before, or a cell failed, so nothing is saved.");
        return NNPOOL_OK;
    }
    if (search.kept == 0 && (!r->settings.output || nnp_file_exists(r->output.chars))) {
        puts("It found nothing faster, so nothing is saved.");
        return NNPOOL_OK;
    }
    return save(r, &search.best);
}

int main(int argc, char **argv) {
    static run r;
    bench_program = "nnpool-tune";
    bench_set_service(tune_serve, argc, argv);
    nnpool_status status = tune_parse_flags(argc, (const char *const *)argv, &r.settings);
    if (status == NNPOOL_OK && r.settings.mode == TUNE_HELP) {
        tune_print_usage(stdout);
    } else if (status == NNPOOL_OK && r.settings.mode == TUNE_VERSION) {
        printf("nnpool-tune %s\n", nnpool_version());
    } else if (status == NNPOOL_OK) {
        bench_catch_interrupts();
        status = tune(&r);
    }
    if (status != NNPOOL_OK)
        bench_print_error(NULL);
    tune_close_lab(&r.lab);
    if (r.lab.crew.size) {
        nnp_trim_folder(r.lab.crew.opening.kernels, NULL, 0);
        bench_remove_empty_folder(r.lab.crew.opening.kernels);
    }
    tune_free_layers(&r.layers);
    free(r.output.chars);
    return status == NNPOOL_INVALID                      ? EXIT_BAD_INPUT
           : status == NNPOOL_OK && bench_flush_output() ? EXIT_SUCCESS
                                                         : EXIT_FAILURE;
}
