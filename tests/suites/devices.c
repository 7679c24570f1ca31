/* Listing devices, and opening them by selector. */
#include "suites.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const char *const backend_names[] = {
    [NNPOOL_CPU] = "cpu", [NNPOOL_CUDA] = "cuda", [NNPOOL_OPENCL] = "opencl"};

/* The listed device that a selector opens. */
static const nnpool_device *opened_by(const char *selector) {
    nnpool_context *ctx = NULL;
    assert_ok(nnpool_open(selector, &ctx));
    const nnpool_device *opened = nnpool_context_device(ctx), *listed;
    size_t i = 0;
    while ((listed = nnpool_device_at(i++)) && strcmp(listed->selector, opened->selector) != 0)
        continue;
    ck_assert_msg(listed, "%s is not in the list", opened->selector);
    ck_assert_str_eq(listed->name, opened->name);
    nnpool_close(ctx);
    return listed;
}

static int count_devices(nnpool_backend backend, bool gpus_only) {
    int count = 0;
    const nnpool_device *device;
    for (size_t i = 0; (device = nnpool_device_at(i)) != NULL; i++)
        count += device->backend == backend && (device->is_gpu || !gpus_only);
    return count;
}

START_TEST(the_list_has_cuda_then_opencl_then_cpu)
{
    static const nnpool_backend order[] = {NNPOOL_CUDA, NNPOOL_OPENCL, NNPOOL_CPU};
    size_t next = 0;
    for (int b = 0; b < COUNT_OF(order); b++)
        for (int i = 0; i < count_devices(order[b], false); i++) {
            const nnpool_device *device = nnpool_device_at(next++);
            char selector[32];
            snprintf(selector, sizeof selector, "%s:%d", backend_names[order[b]], i);
            ck_assert_int_eq(device->backend, order[b]);
            ck_assert_str_eq(device->selector, order[b] == NNPOOL_CPU ? "cpu" : selector);
            ck_assert(*device->name && device->vendor && device->driver);
            ck_assert_int_ge(device->compute_units, 1);
        }
    ck_assert_int_eq(count_devices(NNPOOL_CPU, false), 1);
    ck_assert_ptr_null(nnpool_device_at(next));
    ck_assert_ptr_null(nnpool_device_at(SIZE_MAX));
}
END_TEST

START_TEST(a_back_end_opens_or_says_why_it_is_missing)
{
    nnpool_backend backend = (nnpool_backend)_i;
    if (count_devices(backend, false) > 0) {
        assert_ok(nnpool_probe(backend));
        const nnpool_device *best = opened_by(backend_names[backend]);
        ck_assert_int_eq(best->backend, backend);
        ck_assert_int_eq(best->is_gpu != 0, count_devices(backend, true) > 0);
        return;
    }
    const char *name = backend == NNPOOL_CUDA ? "CUDA" : "OpenCL";
    nnpool_context *ctx = NULL;
    assert_refused(nnpool_probe(backend), NNPOOL_NO_DEVICE, name);
    assert_refused(nnpool_open(backend_names[backend], &ctx), NNPOOL_NO_DEVICE, name);
    ck_assert_ptr_null(ctx);
}
END_TEST

START_TEST(auto_prefers_cuda_then_an_opencl_gpu_then_cpu)
{
    const char *best = count_devices(NNPOOL_CUDA, true)     ? "cuda"
                       : count_devices(NNPOOL_OPENCL, true) ? "opencl"
                                                            : "cpu";
    const nnpool_device *expected = opened_by(best);
    ck_assert_ptr_eq(opened_by("auto"), expected);
    ck_assert_ptr_eq(opened_by(NULL), expected);
}
END_TEST

START_TEST(a_selector_that_matches_nothing_is_refused)
{
    nnpool_context *ctx = NULL;
    assert_refused(nnpool_open("vulkan", &ctx), NNPOOL_INVALID, "vulkan", "cuda", "opencl", "cpu");
    assert_refused(nnpool_open("cpus", &ctx), NNPOOL_INVALID, "cpus");
    assert_refused(nnpool_open("cpu", NULL), NNPOOL_INVALID, "ctx");
    set_test_variable("NNPOOL_DEVICE", "vulkan");
    assert_refused(nnpool_open("auto", &ctx), NNPOOL_INVALID, "vulkan");
    ck_assert_ptr_null(ctx);
    nnpool_close(NULL);
}
END_TEST

/* "BACKEND:what" for the device under test. */
static const char *qualified(const char *what) {
    static char selector[512];
    snprintf(selector, sizeof selector, "%s:%s", backend_names[test_device()->backend], what);
    return selector;
}

START_TEST(letter_case_and_spaces_do_not_matter)
{
    char selector[64];
    snprintf(selector, sizeof selector, "  %s ", test_device()->selector);
    for (char *letter = selector; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    ck_assert_ptr_eq(opened_by(selector), test_device());
}
END_TEST

START_TEST(the_environment_replaces_auto_alone)
{
    set_test_variable("NNPOOL_DEVICE", test_device()->selector);
    ck_assert_ptr_eq(opened_by("auto"), test_device());
    ck_assert_ptr_eq(opened_by(NULL), test_device());
    set_test_variable("NNPOOL_DEVICE", "vulkan");
    ck_assert_ptr_eq(opened_by(test_device()->selector), test_device());
}
END_TEST

START_TEST(a_device_is_found_by_kind_name_or_vendor)
{
    const nnpool_device *device = test_device();
    ck_assert_int_eq(opened_by(qualified(device->is_gpu ? "gpu" : "cpu"))->is_gpu, device->is_gpu);
    ck_assert_str_eq(opened_by(qualified(device->name + 1))->name, device->name);
    ck_assert_int_eq(opened_by(qualified(device->vendor))->backend, device->backend);

    nnpool_context *ctx = NULL;
    assert_refused(nnpool_open(qualified("999"), &ctx), NNPOOL_NO_DEVICE, "999", device->name);
    assert_refused(nnpool_open(qualified("no such chip"), &ctx), NNPOOL_NO_DEVICE, "no such chip",
                   device->name);
    ck_assert_ptr_null(ctx);
}
END_TEST

void devices_suite(void) {
    run_test(letter_case_and_spaces_do_not_matter, 1);
    run_test(the_environment_replaces_auto_alone, 1);
    if (test_device()->backend != NNPOOL_CPU) {
        run_test(a_device_is_found_by_kind_name_or_vendor, 1);
        return;
    }
    /* These concern no one device, and cpu is always there. */
    run_test(the_list_has_cuda_then_opencl_then_cpu, 1);
    run_test(a_back_end_opens_or_says_why_it_is_missing, COUNT_OF(backend_names));
    run_test(auto_prefers_cuda_then_an_opencl_gpu_then_cpu, 1);
    run_test(a_selector_that_matches_nothing_is_refused, 1);
}
