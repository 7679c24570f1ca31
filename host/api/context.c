#include "context.h"

#include "base/error.h"
#include "devices.h"
#include "validate/sized.h"

#include <stdlib.h>

static bool has_bundle(const nnpool_options *options) {
    return options->bundle || options->bundle_path;
}

static nnpool_status check_bundle_options(const nnpool_options *options) {
    NNP_REQUIRE(!options->bundle || !options->bundle_path, "give bundle or bundle_path, not both");
    NNP_REQUIRE(!options->bundle == !options->bundle_size,
                "bundle and bundle_size = %zu must be given together", options->bundle_size);
    NNP_REQUIRE(!has_bundle(options) || !(options->profile || options->max_group_size ||
                                          options->max_local_bytes || options->no_inline_ptx),
                "profile, max_group_size, max_local_bytes and no_inline_ptx must be 0 with a "
                "bundle: give them to the context that writes it");
    return NNPOOL_OK;
}

static nnpool_status read_options(const nnpool_options *given, nnpool_options *options) {
    *options = NNPOOL_OPTIONS();
    if (given)
        NNP_TRY(nnp_read_sized("options", given, NNP_FIRST_OPTIONS_SIZE, options, sizeof *options));
    NNP_REQUIRE(options->cpu_threads >= 0, "cpu_threads = %d must not be negative",
                options->cpu_threads);
    NNP_REQUIRE(options->max_group_size >= 0, "max_group_size = %d must not be negative",
                options->max_group_size);
    NNP_REQUIRE(options->max_local_bytes == 0 || options->max_local_bytes >= NNP_LEAST_LOCAL_BYTES,
                "max_local_bytes = %d must be 0 or at least %d", options->max_local_bytes,
                NNP_LEAST_LOCAL_BYTES);
    return check_bundle_options(options);
}

/* Takes over the session, also when it fails. */
static nnpool_status make_context(nnp_session *session, const nnpool_options *options,
                                  nnpool_context **made) {
    nnpool_context *ctx = malloc(sizeof *ctx);
    if (!ctx) {
        session->backend->close(session);
        return NNP_FAIL_NO_MEMORY("a context");
    }
    *ctx = (nnpool_context){.session = session};
    const nnpool_status status =
        nnp_engine_of(session->device.info.backend)->create(session, options, &ctx->engine);
    if (status == NNPOOL_OK)
        *made = ctx;
    else
        nnpool_close(ctx);
    return status;
}

static nnpool_status begin_opening(const nnpool_options *given, nnpool_options *options,
                                   nnpool_context **ctx) {
    NNP_REQUIRE(ctx, "ctx is NULL");
    *ctx = NULL;
    return read_options(given, options);
}

nnpool_status nnpool_open_with(const char *selector, const nnpool_options *options,
                               nnpool_context **ctx) {
    nnpool_options checked;
    const nnp_device *device;
    nnp_session *session;
    NNP_TRY(begin_opening(options, &checked, ctx));
    NNP_TRY(nnp_select_device(selector, has_bundle(&checked), &device));
    NNP_TRY(nnp_backend_of(device->info.backend)->open(device, &session));
    return make_context(session, &checked, ctx);
}

nnpool_status nnpool_open(const char *selector, nnpool_context **ctx) {
    return nnpool_open_with(selector, NULL, ctx);
}

static nnpool_status join(nnpool_backend kind, void *native, const nnpool_options *options,
                          nnpool_context **ctx) {
    nnpool_options checked;
    nnp_session *session;
    NNP_TRY(begin_opening(options, &checked, ctx));
    NNP_REQUIRE(native || kind == NNPOOL_CUDA, "queue is NULL");
    NNP_TRY(nnp_probe(kind, has_bundle(&checked)));
    NNP_TRY(nnp_backend_of(kind)->join(native, &session));
    return make_context(session, &checked, ctx);
}

nnpool_status nnpool_join_cuda(void *cuda_context, const nnpool_options *options,
                               nnpool_context **ctx) {
    return join(NNPOOL_CUDA, cuda_context, options, ctx);
}

nnpool_status nnpool_join_opencl(void *queue, const nnpool_options *options, nnpool_context **ctx) {
    return join(NNPOOL_OPENCL, queue, options, ctx);
}

nnpool_status nnpool_open_architecture(const char *architecture, int multiprocessors,
                                       const nnpool_options *options, nnpool_context **ctx) {
    enum { MOST_MULTIPROCESSORS = 1 << 16 };
    const nnp_backend *cuda = nnp_backend_of(NNPOOL_CUDA);
    nnpool_options checked;
    nnp_session *session;
    NNP_TRY(begin_opening(options, &checked, ctx));
    NNP_REQUIRE(architecture, "architecture is NULL");
    NNP_REQUIRE(multiprocessors >= 0 && multiprocessors <= MOST_MULTIPROCESSORS,
                "multiprocessors = %d must be from 0 to %d", multiprocessors, MOST_MULTIPROCESSORS);
    NNP_TRY(nnp_check_process(NNPOOL_CUDA));
    const nnpool_status listing = nnp_probe(NNPOOL_CUDA, true);
    if (!cuda->open_architecture)
        return listing;
    NNP_TRY(cuda->open_architecture(architecture, multiprocessors, &session));
    checked.for_bundle = true;
    return make_context(session, &checked, ctx);
}

nnpool_status nnp_check_context(const nnpool_context *ctx) {
    NNP_REQUIRE(ctx, "ctx is NULL");
    return nnp_check_process(ctx->session->device.info.backend);
}

/* A forked child leaves the parent's objects alone, since releasing them could hang. */
void nnpool_close(nnpool_context *ctx) {
    if (!ctx || nnp_check_context(ctx) != NNPOOL_OK)
        return;
    if (ctx->engine)
        ctx->engine->ops->destroy(ctx->engine);
    ctx->session->backend->close(ctx->session);
    free(ctx);
}

const nnpool_device *nnpool_context_device(const nnpool_context *ctx) {
    return ctx ? &ctx->session->device.info : NULL;
}

const char *nnpool_context_profile(const nnpool_context *ctx) {
    return ctx && ctx->engine->profile ? ctx->engine->profile : "";
}

void *nnpool_native_context(const nnpool_context *ctx) {
    return ctx ? ctx->session->native_context : NULL;
}

void *nnpool_native_stream(const nnpool_context *ctx) {
    return ctx ? ctx->session->native_stream : NULL;
}

nnpool_status nnpool_wait(nnpool_context *ctx, void *stream) {
    NNP_TRY(nnp_check_context(ctx));
    return ctx->session->backend->wait(ctx->session, stream);
}
