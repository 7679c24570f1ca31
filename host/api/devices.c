#include "devices.h"

#include "base/error.h"
#include "base/platform.h"
#include "base/text.h"
#include "runtime/dispatch.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const nnpool_backend preference[] = {NNPOOL_CUDA, NNPOOL_OPENCL, NNPOOL_CPU};

enum { BACKENDS = sizeof preference / sizeof *preference };

static const struct {
    const nnp_backend *backend;
    const nnp_engine_ops *engine;
} tables[BACKENDS] = {[NNPOOL_CPU] = {&nnp_cpu_backend, &nnp_cpu_engine},
                      [NNPOOL_CUDA] = {&nnp_cuda_backend, &nnp_kernel_engine},
                      [NNPOOL_OPENCL] = {&nnp_opencl_backend, &nnp_kernel_engine}};

const nnp_backend *nnp_backend_of(nnpool_backend backend) {
    return tables[backend].backend;
}

const nnp_engine_ops *nnp_engine_of(nnpool_backend backend) {
    return tables[backend].engine;
}

/* For each back end, 1 plus the fork count of the process that found its devices; or 0. */
static atomic_uint found_in[BACKENDS];

/* A driver that has started has threads and mappings, which a forked child lacks. */
nnpool_status nnp_check_process(nnpool_backend backend) {
    const unsigned process = atomic_load_explicit(&found_in[backend], memory_order_relaxed);
    if (backend == NNPOOL_CPU || process == 0 || process == 1 + nnp_fork_count())
        return NNPOOL_OK;
    return NNP_FAIL(NNPOOL_NO_DEVICE,
                    "%s cannot be used in this process: its driver was started before a fork(). "
                    "Use cpu here, or fork before the first nnpool call, or start a new program "
                    "(in Python, the \"spawn\" method)",
                    nnp_backend_of(backend)->name);
}

static nnpool_status list_devices(nnpool_backend backend, bool has_bundle,
                                  const nnp_device **devices, size_t *count) {
    NNP_TRY(nnp_check_process(backend));
    NNP_TRY(nnp_backend_of(backend)->list(devices, count));
    atomic_store_explicit(&found_in[backend], 1 + nnp_fork_count(), memory_order_relaxed);
    while (!has_bundle && *count > 0 && (*devices)[*count - 1].why_no_compiler)
        --*count;
    return *count ? NNPOOL_OK : NNP_FAIL(NNPOOL_NO_DEVICE, "%s", (*devices)->why_no_compiler);
}

const nnpool_device *nnpool_device_at(size_t index) {
    for (int i = 0; i < BACKENDS; i++) {
        const nnp_device *devices;
        size_t count;
        if (list_devices(preference[i], false, &devices, &count) != NNPOOL_OK)
            continue;
        if (index < count)
            return &devices[index].info;
        index -= count;
    }
    return NULL;
}

nnpool_status nnp_probe(nnpool_backend backend, bool has_bundle) {
    const nnp_device *devices;
    size_t count;
    return list_devices(backend, has_bundle, &devices, &count);
}

nnpool_status nnpool_probe(nnpool_backend backend) {
    NNP_REQUIRE((unsigned)backend < BACKENDS, "backend = %d is no nnpool_backend", (int)backend);
    return nnp_probe(backend, false);
}

/* Part of a selector. */
typedef struct word {
    const char *chars;
    size_t length;
} word;

/* These two are not <ctype.h>'s, which follow the locale: in Turkish, "I" is no capital "i". */

static bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static int lower_case(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static word trimmed(const char *chars, size_t length) {
    while (length > 0 && is_space(chars[length - 1]))
        length--;
    for (; length > 0 && is_space(*chars); length--)
        chars++;
    return (word){chars, length};
}

static bool begins_with(const char *text, word w) {
    size_t i = 0;
    while (i < w.length && lower_case(text[i]) == lower_case(w.chars[i]))
        i++;
    return i == w.length;
}

static bool equals(const char *text, word w) {
    return strlen(text) == w.length && begins_with(text, w);
}

static bool contains(const char *text, word w) {
    while (*text && !begins_with(text, w))
        text++;
    return *text != '\0';
}

static bool matches(const nnp_device *device, word wanted) {
    if (wanted.length == 0)
        return true;
    if (strspn(wanted.chars, "0123456789") >= wanted.length)
        return strtoull(wanted.chars, NULL, 10) == (unsigned)device->number;
    if (equals("gpu", wanted) || equals("cpu", wanted))
        return device->info.is_gpu == equals("gpu", wanted);
    return contains(device->name, wanted) || contains(device->vendor, wanted) ||
           contains(device->driver, wanted);
}

static int merit(const nnp_device *device) {
    return device->info.is_gpu ? 1 + device->discrete : 0;
}

/* Succeeds with NULL if the back end is there but none of its devices matches. */
static nnpool_status find_best(nnpool_backend backend, bool has_bundle, word wanted,
                               const nnp_device **best) {
    const nnp_device *devices;
    size_t count;
    *best = NULL;
    NNP_TRY(list_devices(backend, has_bundle, &devices, &count));
    int most_merit = -1;
    for (size_t i = 0; i < count; i++) {
        if (matches(&devices[i], wanted) && merit(&devices[i]) > most_merit) {
            *best = &devices[i];
            most_merit = merit(*best);
        }
    }
    return NNPOOL_OK;
}

static nnpool_status find_automatically(bool has_bundle, const nnp_device **device) {
    for (int i = 0; preference[i] != NNPOOL_CPU; i++) {
        if (find_best(preference[i], has_bundle, trimmed("gpu", 3), device) == NNPOOL_OK && *device)
            return NNPOOL_OK;
    }
    return find_best(NNPOOL_CPU, false, trimmed("", 0), device);
}

static nnpool_status fail_with_list(nnpool_status status, const char *origin, const char *selector,
                                    const char *fault) {
    nnp_text list = {0};
    const nnpool_device *device;
    for (size_t i = 0; (device = nnpool_device_at(i)); i++)
        nnp_append(&list, "%s%s (%s)", i ? ", " : "", device->selector, device->name);
    nnp_set_message("%s \"%.200s\" %s; the devices are %s", origin, selector, fault,
                    list.failed ? "not known" : list.chars);
    free(list.chars);
    return status;
}

static bool is_automatic(const char *selector) {
    const word whole = trimmed(selector, strlen(selector));
    return whole.length == 0 || equals("auto", whole);
}

nnpool_status nnp_select_device(const char *selector, bool has_bundle, const nnp_device **device) {
    const char *origin = "selector";
    if (!selector || is_automatic(selector)) {
        origin = "NNPOOL_DEVICE";
        selector = getenv(origin);
    }
    if (!selector || is_automatic(selector))
        return find_automatically(has_bundle, device);

    const size_t colon = strcspn(selector, ":");
    const char *rest = selector + colon + (selector[colon] == ':');
    for (int i = 0; i < BACKENDS; i++) {
        const nnpool_backend backend = preference[i];
        if (!equals(nnp_backend_of(backend)->name, trimmed(selector, colon)))
            continue;
        const nnpool_status status =
            find_best(backend, has_bundle, trimmed(rest, strlen(rest)), device);
        if (status != NNPOOL_OK)
            return NNP_FAIL(status, "%s \"%.200s\": %s", origin, selector, nnpool_last_error());
        return *device ? NNPOOL_OK
                       : fail_with_list(NNPOOL_NO_DEVICE, origin, selector, "matches no device");
    }
    return fail_with_list(NNPOOL_INVALID, origin, selector,
                          "must be auto, or begin with cuda, opencl or cpu");
}
