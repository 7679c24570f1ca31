#include "report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WORST_SHOWN = 8 };

typedef const char *cell_property(const bench_cell *cell);

static const char *dtype_of(const bench_cell *cell) {
    return nnpool_dtype_name(cell->dtype);
}

static const char *layout_of(const bench_cell *cell) {
    return bench_layout_names[cell->layout];
}

static const char *pass_of(const bench_cell *cell) {
    return bench_pass_names[cell->pass];
}

static double efficiency(const bench_result *result) {
    return result->timed ? result->floor_us / result->time_us : 0;
}

static double gbps(const bench_result *result) {
    return (double)result->moved_bytes / result->time_us / 1e3;
}

/* ---- Rows ------------------------------------------------------------------------------------ */

bench_report bench_make_report(FILE *out, bool csv, const bench_cells *cells) {
    size_t width = strlen("name");
    for (size_t i = 0; i < cells->count; i++) {
        const size_t length = strlen(cells->items[i].workload->name);
        width = length > width ? length : width;
    }
    return (bench_report){out, csv, (int)width, cells->items[0].form};
}

void bench_print_heading(const bench_report *report, const nnpool_device *device,
                         const char *profile, double copy_gbps) {
    fprintf(report->out, "# %s (%s)%s%s nnpool %s copy %.1f GB/s\n", device->name, device->selector,
            *profile ? " profile " : "", profile, nnpool_version(), copy_gbps);
    if (!report->csv && !bench_is_dense(&report->form))
        fprintf(report->out, "# view %s\n", bench_view_label(&report->form).text);
    if (report->csv)
        fputs(
            "name,dtype,layout,pass,floor_us,time_us,gbps,efficiency,family,workspace_bytes,view\n",
            report->out);
    else
        fprintf(report->out, "%-*s dtype  layout %-15s %10s %10s %8s %10s  family\n",
                report->name_width, "name", "pass", "floor_us", "time_us", "GB/s", "efficiency");
    fflush(report->out);
}

static void print_csv_text(FILE *out, const char *text) {
    if (!strpbrk(text, ",\"")) {
        fputs(text, out);
        return;
    }
    fputc('"', out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputc('"', out);
}

static void print_csv_row(FILE *out, const bench_result *result) {
    const bench_cell *cell = result->cell;
    print_csv_text(out, cell->workload->name);
    fprintf(out, ",%s,%s,%s,%.3f,%.3f,%.2f,%.4f,%s,%zu,%s\n", dtype_of(cell), layout_of(cell),
            pass_of(cell), result->floor_us, result->time_us, gbps(result), efficiency(result),
            result->family, result->workspace_bytes, bench_view_label(&cell->form).text);
}

static void print_table_row(const bench_report *report, const bench_result *result) {
    const bench_cell *cell = result->cell;
    fprintf(report->out, "%-*s %-6s %-6s %-15s ", report->name_width, cell->workload->name,
            dtype_of(cell), layout_of(cell), pass_of(cell));
    if (result->timed)
        fprintf(report->out, "%10.2f %10.2f %8.1f %9.1f%%  %s%s\n", result->floor_us,
                result->time_us, gbps(result), 100 * efficiency(result), result->family,
                result->fallback ? " (fallback)" : "");
    else
        fprintf(report->out, "%10s\n", "FAILED");
}

void bench_print_row(const bench_report *report, const bench_result *result) {
    if (!report->csv)
        print_table_row(report, result);
    else if (result->timed)
        print_csv_row(report->out, result);
    fflush(report->out);
}

/* ---- Summary --------------------------------------------------------------------------------- */

/* The geometric mean over the cells whose property has that value, or over all. 0 for none. */
static double mean_efficiency(const bench_result *results, size_t count, cell_property *property,
                              const char *value) {
    double logs = 0, members = 0;
    for (size_t i = 0; i < count; i++)
        if (!property || strcmp(property(results[i].cell), value) == 0) {
            logs += log(efficiency(&results[i]));
            members++;
        }
    return members > 0 ? exp(logs / members) : 0;
}

static void print_means(FILE *out, const bench_result *results, size_t count, const char *title,
                        cell_property *property, const char *const *values) {
    fprintf(out, "  by %-7s", title);
    for (; *values; values++) {
        const double mean = mean_efficiency(results, count, property, *values);
        if (mean > 0)
            fprintf(out, "  %s %.1f%%", *values, 100 * mean);
    }
    fputc('\n', out);
}

static double workspace_share(const bench_result *result) {
    return (double)result->workspace_bytes / (double)result->moved_bytes;
}

/* Unpool stands apart: its slow way, for indices outside their windows, may need far more. */
static void print_workspace(FILE *out, const bench_result *results, size_t count, bool unpool) {
    const bench_result *largest = NULL;
    for (const bench_result *result = results; result < results + count; result++)
        if (result->cell->workload->unpool == unpool &&
            (!largest || workspace_share(result) > workspace_share(largest)))
            largest = result;
    if (!largest)
        return;
    fprintf(out, "Largest workspace of %s: ", unpool ? "unpooling" : "pooling");
    if (largest->workspace_bytes)
        fprintf(out, "%.3g%% of its tensors (%zu bytes, %s)\n", 100 * workspace_share(largest),
                largest->workspace_bytes, bench_cell_label(largest->cell).text);
    else
        fputs("none\n", out);
}

static int compare_efficiency(const void *a, const void *b) {
    const double left = efficiency(a), right = efficiency(b);
    return (left > right) - (left < right);
}

void bench_print_summary(FILE *out, bench_result *results, size_t count) {
    qsort(results, count, sizeof *results, compare_efficiency);
    size_t failed = 0;
    while (failed < count && !results[failed].timed)
        failed++;
    const bench_result *timed = results + failed;
    const size_t timed_count = count - failed;

    fputc('\n', out);
    if (timed_count) {
        fprintf(out, "Efficiency over %zu cell%s, geometric mean: %.1f%%\n", timed_count,
                timed_count == 1 ? "" : "s", 100 * mean_efficiency(timed, timed_count, NULL, NULL));
        print_means(out, timed, timed_count, "dtype", dtype_of, bench_dtype_names);
        print_means(out, timed, timed_count, "layout", layout_of, bench_layout_names);
        print_means(out, timed, timed_count, "pass", pass_of, bench_pass_names);
        fputs("Worst cells:\n", out);
        for (size_t i = 0; i < timed_count && i < WORST_SHOWN; i++)
            fprintf(out, "  %5.1f%%  %s (%s)\n", 100 * efficiency(&timed[i]),
                    bench_cell_label(timed[i].cell).text, timed[i].family);
        print_workspace(out, timed, timed_count, false);
        print_workspace(out, timed, timed_count, true);
    }
    if (failed)
        fprintf(out, "%zu of %zu cells FAILED and were not timed\n", failed, count);
}

/* ---- Devices --------------------------------------------------------------------------------- */

void bench_print_devices(FILE *out) {
    const nnpool_device *device = NULL;
    for (size_t i = 0; (device = nnpool_device_at(i)); i++) {
        fprintf(out, "%-10s %s: %s, %d compute units, ", device->selector, device->name,
                device->is_gpu ? "GPU" : "CPU", device->compute_units);
        if (device->memory_bytes)
            fprintf(out, "%.1f GiB, ", (double)device->memory_bytes / (1 << 30));
        fprintf(out, "%s\n", device->has_f64 ? "f64" : "no f64");
        if (device->driver[0])
            fprintf(out, "%-10s %s\n", "", device->driver);
    }
    if (nnpool_probe(NNPOOL_CUDA) != NNPOOL_OK)
        fprintf(out, "%-10s missing: %s\n", "cuda", nnpool_last_error());
    if (nnpool_probe(NNPOOL_OPENCL) != NNPOOL_OK)
        fprintf(out, "%-10s missing: %s\n", "opencl", nnpool_last_error());
}
