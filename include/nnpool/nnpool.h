/* nnpool: neural-network pooling on CUDA, OpenCL and the CPU.
 *
 * Errors. Nothing here prints, exits or aborts. A call returns a status and, on failure, leaves a
 * message for nnpool_last_error(). Bad input is refused before anything is launched or written.
 *
 * Ownership. The library keeps no pointer to a struct that you pass. Tensor memory, workspaces and
 * streams stay yours, and must live until the work enqueued on them has finished.
 *
 * Threads. Any number of threads may share a context. Only nnpool_close() needs it to itself.
 * After fork(), the child can use cpu. A GPU back end that the parent had started, even by listing
 * its devices, gives NNPOOL_NO_DEVICE there.
 *
 * Structs that you fill begin with their size, so that they can grow. Make them with the
 * NNPOOL_DESC, NNPOOL_TENSOR, NNPOOL_ARGS, NNPOOL_OPTIONS and NNPOOL_REPORT macros, which set it
 * and zero every field that you do not name. In C++, name the fields in their order here, and put
 * the struct in a variable before you take its address.
 */
#ifndef NNPOOL_NNPOOL_H
#define NNPOOL_NNPOOL_H

#include <stddef.h>
#include <stdint.h>

#define NNPOOL_VERSION "0.1.0"

/* NNPOOL_API and NNPOOL_SIZED are for these headers alone. */
#if defined(__GNUC__) && !defined(_WIN32)
#define NNPOOL_API __attribute__((visibility("default")))
#else
#define NNPOOL_API
#endif

#ifdef __cplusplus
#if defined(__GNUC__)
#pragma GCC system_header /* g++ would warn of each field that is left to be zero */
#endif
#define NNPOOL_SIZED(type, ...) (type{.struct_size = sizeof(type), __VA_ARGS__})
extern "C" {
#else
#define NNPOOL_SIZED(type, ...) ((type){.struct_size = sizeof(type), __VA_ARGS__})
#endif

/* ---- Status ---------------------------------------------------------------------------------- */

typedef enum nnpool_status {
    NNPOOL_OK = 0,
    NNPOOL_INVALID = 1,     /* an argument breaks a rule */
    NNPOOL_UNSUPPORTED = 2, /* a valid request that this device or this version cannot serve */
    NNPOOL_NO_DEVICE = 3,   /* the back end is missing, or no device matches */
    NNPOOL_OUT_OF_MEMORY = 4,
    NNPOOL_COMPILE_FAILED = 5, /* with the compiler's log, or the driver that miscompiled */
    NNPOOL_DEVICE_ERROR = 6
} nnpool_status;

/* Why this thread's latest failed call failed. Valid until the thread's next nnpool call. */
NNPOOL_API const char *nnpool_last_error(void);

/* "ok", "invalid", "unsupported", "no device", "out of memory", "compile failed", ... */
NNPOOL_API const char *nnpool_status_name(nnpool_status status);

/* The NNPOOL_VERSION of the library that is running. */
NNPOOL_API const char *nnpool_version(void);

/* ---- Devices --------------------------------------------------------------------------------- */

typedef enum nnpool_backend { NNPOOL_CPU = 0, NNPOOL_CUDA = 1, NNPOOL_OPENCL = 2 } nnpool_backend;

/* Owned by the library. Later versions may add fields at the end. */
typedef struct nnpool_device {
    nnpool_backend backend;
    const char *selector; /* opens this device: "cuda:0", "opencl:1", "cpu" */
    const char *name;
    const char *vendor;
    const char *driver;
    int is_gpu;
    int has_f64;
    int compute_units;
    uint64_t memory_bytes; /* 0 where unknown */
    uint64_t cache_bytes;  /* the last-level cache; 0 where unknown */
} nnpool_device;

/* The index-th device, or NULL past the last: CUDA's, then OpenCL's, then cpu. The list is made
 * once and lives as long as the process. */
NNPOOL_API const nnpool_device *nnpool_device_at(size_t index);

/* NNPOOL_OK if the back end has a device, else NNPOOL_NO_DEVICE with the reason as the message. */
NNPOOL_API nnpool_status nnpool_probe(nnpool_backend backend);

/* ---- Contexts -------------------------------------------------------------------------------- */

typedef struct nnpool_context nnpool_context;

/* A parallel loop calls task(state, number) once for each number from 0 to count - 1, on any
 * threads and in any order, and returns when all those calls have. Tasks never wait for each other.
 */
typedef void nnpool_task(void *state, int number);
typedef void nnpool_parallel_for(void *user, int count, nnpool_task *task, void *state);

typedef struct nnpool_options {
    size_t struct_size;
    /* Where compiled kernels are kept between runs; "" keeps none. NULL means $NNPOOL_CACHE_DIR if
     * that is set, else $XDG_CACHE_HOME/nnpool, else ~/.cache/nnpool; on Windows,
     * %LOCALAPPDATA%\nnpool\cache. Past 1 GiB, or $NNPOOL_CACHE_MIB, the kernels that were used
     * longest ago are deleted. */
    const char *cache_dir;
    /* The cpu back end's threads. 0 is $OMP_NUM_THREADS if that is set, else one per core. */
    int cpu_threads;
    /* Run only the generic kernels, or on cpu the plain loops: slow, but simple enough to rule out
     * a driver's fault. */
    int generic_only;
    /* Compile in nnpool_prepare() alone. A call whose tuned kernel is not loaded runs the generic
     * one, which is loaded by preparing any non-empty problem that differs only in sizes, strides,
     * and in windows that are not fractional. */
    int never_compile;
    /* Plan for at most so many work-items per group and bytes of local memory (1024 or more); 0
     * is the device's limit. With no_inline_ptx, these make an NVIDIA GPU run what another vendor's
     * would. */
    int max_group_size;
    int max_local_bytes;
    int no_inline_ptx;
    /* The numbers by which kernels are chosen: a file from nnpool-tune, or a built-in profile's
     * name; "" is the built-in one for the device. NULL means $NNPOOL_PROFILE if that is set, else
     * what nnpool-tune saved for the device, else "". cpu has none. See docs/tuning.md. */
    const char *profile;
    /* Your thread pool's loop, and its first argument. With it, the cpu back end starts no thread,
     * and asks for at most cpu_threads tasks at a time. */
    nnpool_parallel_for *cpu_parallel_for;
    void *cpu_parallel_for_user;
    /* Kernels from nnpool_write_bundle(): a file, or its bytes, which are copied. With them a CUDA
     * GPU needs no NVRTC. A bundle brings its own profile and limits, so leave those options at 0.
     * cpu ignores it. See docs/bundles.md. */
    const char *bundle_path;
    const void *bundle;
    size_t bundle_size;
    /* Keep what nnpool_write_bundle() needs: each kernel's binary, and as under never_compile the
     * generic kernels of the problems that you prepare. */
    int for_bundle;
} nnpool_options;

#define NNPOOL_OPTIONS(...) NNPOOL_SIZED(nnpool_options, __VA_ARGS__)

/* Opens a device. Letter case and surrounding spaces do not matter in a selector:
 *
 *   "auto", NULL     $NNPOOL_DEVICE if set; else a CUDA GPU, else an OpenCL GPU, else cpu
 *   "cuda", "opencl" that back end's best device: a discrete GPU, else any GPU, else the first
 *   "cuda:1"         by number, as nnpool_device_at() lists them
 *   "opencl:gpu"     by kind, "gpu" or "cpu"
 *   "opencl:amd"     by part of the device's, vendor's or driver's name
 *   "cpu"            the host
 *
 * A back end that is named and missing is an error; another never takes its place. CUDA uses the
 * device's primary context, as the CUDA runtime does. $NNPOOL_NVRTC can name NVRTC's file. */
NNPOOL_API nnpool_status nnpool_open(const char *selector, nnpool_context **ctx);
NNPOOL_API nnpool_status nnpool_open_with(const char *selector, const nnpool_options *options,
                                          nnpool_context **ctx);

/* Works in your CUcontext (NULL: this thread's current one), which must outlive the result. No
 * nnpool call changes which CUDA context is current. Here and above, options may be NULL. */
NNPOOL_API nnpool_status nnpool_join_cuda(void *cuda_context, const nnpool_options *options,
                                          nnpool_context **ctx);

/* Works on your cl_command_queue, in its context and on its device. The queue is retained. */
NNPOOL_API nnpool_status nnpool_join_opencl(void *queue, const nnpool_options *options,
                                            nnpool_context **ctx);

/* Needs NVRTC, but no GPU and no driver. The context stands for a GPU of a CUDA architecture such
 * as "sm_90". It runs nothing: it is for_bundle, and prepares tensors whose memory is NULL. Its
 * plans suit so many multiprocessors, or with 0 the architecture's largest GPU, and are right on
 * any. */
NNPOOL_API nnpool_status nnpool_open_architecture(const char *architecture, int multiprocessors,
                                                  const nnpool_options *options,
                                                  nnpool_context **ctx);

/* Unloads the kernels, so all work and every CUDA graph that uses them must be done with. Free the
 * context's tensors first. NULL is ignored. */
NNPOOL_API void nnpool_close(nnpool_context *ctx);

/* Valid until the context closes. */
NNPOOL_API const nnpool_device *nnpool_context_device(const nnpool_context *ctx);

/* The name or path of the context's tuning profile, or "bundle" for a bundle's, or "" on cpu. Valid
 * until the context closes. */
NNPOOL_API const char *nnpool_context_profile(const nnpool_context *ctx);

/* The CUcontext or cl_context, and the stream of calls that name none: CUDA's default stream
 * (NULL) or a cl_command_queue. Both are borrowed, and NULL on cpu. */
NNPOOL_API void *nnpool_native_context(const nnpool_context *ctx);
NNPOOL_API void *nnpool_native_stream(const nnpool_context *ctx);

/* Blocks until a CUstream or cl_command_queue is idle. NULL is the context's own. */
NNPOOL_API nnpool_status nnpool_wait(nnpool_context *ctx, void *stream);

/* ---- Tensors --------------------------------------------------------------------------------- */

#define NNPOOL_MAX_DIMS 3
#define NNPOOL_MAX_RANK 5

/* Floats serve every pass. Any integer type serves the forward pass of a max or a min, and an
 * unpool. Those of 8 and 16 bits also serve an average's forward pass. */
typedef enum nnpool_dtype {
    NNPOOL_F32 = 1,
    NNPOOL_F64 = 2,
    NNPOOL_F16 = 3, /* f16 and bf16 are summed in f32 or better and rounded once, to nearest even */
    NNPOOL_BF16 = 4,
    NNPOOL_I64 = 5, /* these two also hold plane indices */
    NNPOOL_I32 = 6,
    NNPOOL_U16 = 7, /* and these two window indices */
    NNPOOL_U8 = 8,
    NNPOOL_I8 = 9,
    NNPOOL_I16 = 10
} nnpool_dtype;

/* A view of memory. Each tensor of a call may have a layout of its own, and inputs are never
 * written. Strides have no default: nnpool_make_dense() and nnpool_alloc() set them. */
typedef struct nnpool_tensor {
    size_t struct_size;
    nnpool_dtype dtype;
    int rank;                         /* dims + 2, or dims + 1 without a batch axis */
    int64_t shape[NNPOOL_MAX_RANK];   /* N, C, then the spatial axes, whatever the layout */
    int64_t strides[NNPOOL_MAX_RANK]; /* in elements, not negative; 0 broadcasts an input */
    void *memory;                     /* a host pointer, a CUDA device pointer or a cl_mem */
    size_t byte_offset;               /* to the first element, which must be aligned to its size */
    uint64_t flags;                   /* 0 or NNPOOL_TENSOR_REPEATS */
} nnpool_tensor;

/* Strides that are all 0 are meant: the input is one element, repeated. Without this flag they are
 * taken for strides that were never set, and refused. It changes nothing for other strides. */
#define NNPOOL_TENSOR_REPEATS 1u

#define NNPOOL_TENSOR(...) NNPOOL_SIZED(nnpool_tensor, __VA_ARGS__)

typedef enum nnpool_layout {
    NNPOOL_CHANNELS_FIRST = 0,         /* row-major: NCHW, CHW */
    NNPOOL_CHANNELS_LAST = 1,          /* axis 1 innermost: NHWC */
    NNPOOL_CHANNELS_LAST_UNBATCHED = 2 /* axis 0 innermost: HWC */
} nnpool_layout;

/* An element's bytes and the type's name ("f32", "int64"); 0 and "unknown" for other values. */
NNPOOL_API size_t nnpool_dtype_size(nnpool_dtype dtype);
NNPOOL_API const char *nnpool_dtype_name(nnpool_dtype dtype);

/* Sets the strides from the shape, leaving no gaps. */
NNPOOL_API nnpool_status nnpool_make_dense(nnpool_tensor *tensor, nnpool_layout layout);

/* Makes the tensor dense and gives it uninitialised memory on the context's device, at byte_offset
 * 0. Any rank from 1 will do, so a row of uint8 can be a workspace. */
NNPOOL_API nnpool_status nnpool_alloc(nnpool_context *ctx, nnpool_tensor *tensor,
                                      nnpool_layout layout);

/* Frees what nnpool_alloc() gave, for all views of it. Sets memory to NULL, which it ignores. */
NNPOOL_API void nnpool_free(nnpool_context *ctx, nnpool_tensor *tensor);

/* Copy a view without gaps from or to the host, element for element in memory order. They follow
 * the work on the context's own stream and return when the copy is complete. */
NNPOOL_API nnpool_status nnpool_upload(nnpool_context *ctx, const nnpool_tensor *tensor,
                                       const void *host);
NNPOOL_API nnpool_status nnpool_download(nnpool_context *ctx, const nnpool_tensor *tensor,
                                         void *host);

/* ---- What to pool ---------------------------------------------------------------------------- */

typedef enum nnpool_op {
    NNPOOL_MAX = 1, /* the first of equal maxima wins, or the last NaN; padding never does */
    NNPOOL_AVG = 2,
    /* (sum of |x|^p)^(1/p), as in ONNX; no power overflows or underflows on the way */
    NNPOOL_LP = 3,
    /* A max with the order reversed. What this header says of a max holds for it too. */
    NNPOOL_MIN = 4
} nnpool_op;

typedef enum nnpool_windows {
    NNPOOL_SLIDING = 0,  /* by kernel, stride, dilation and padding */
    NNPOOL_ADAPTIVE = 1, /* window i of `output` is [floor(i*n/output), ceil((i+1)*n/output)) */
    NNPOOL_GLOBAL = 2,   /* adaptive with one window */
    /* Max only: `output` windows of size `kernel`, placed by nnpool_args.samples. With the sample u
     * and a = (n-kernel)/(output-1), window i starts at trunc((i+u)*a) - trunc(u*a), clamped to the
     * input, and the last at n-kernel. */
    NNPOOL_FRACTIONAL = 3
} nnpool_windows;

typedef enum nnpool_padding {
    NNPOOL_PAD_EXPLICIT = 0,   /* pad_begin and pad_end */
    NNPOOL_PAD_SAME_UPPER = 1, /* enough for ceil(n / stride) windows, any odd pad at the end */
    NNPOOL_PAD_SAME_LOWER = 2  /* likewise, any odd pad at the beginning */
} nnpool_padding;

typedef enum nnpool_divisor {
    NNPOOL_COUNT_PADDING = 0, /* taps in the input or its padding, never ceil mode's overhang */
    NNPOOL_COUNT_INPUT = 1    /* taps in the input */
} nnpool_divisor;

/* The passes read and write the first two; nnpool_convert_indices() takes all. No layout depends on
 * how a tensor lies in memory. Below, i is the plane index and P the elements of a plane. */
typedef enum nnpool_index_layout {
    NNPOOL_PLANE_INDICES = 0,  /* (d*H + h)*W + w, as PyTorch; int64, int32 */
    NNPOOL_WINDOW_INDICES = 1, /* (td*kH + th)*kW + tw, padded taps counted; uint8, uint16 */
    NNPOOL_TENSOR_INDICES = 2, /* (n*C + c)*P + i, as ONNX; int64 */
    NNPOOL_TENSOR_COLUMN_MAJOR_INDICES = 3, /* (n*C + c)*P + (w*H + h)*D + d; int64 */
    NNPOOL_INTERLEAVED_INDICES = 4,         /* i*C + c, as TensorFlow; int64, int32 */
    NNPOOL_INTERLEAVED_BATCH_INDICES = 5    /* (n*P + i)*C + c; int64, int32 */
} nnpool_index_layout;

/* Axes are listed outermost first, and one number does not stand for all: in 2-D, .stride = {2}
 * leaves the second axis its default. Fields that do not apply must be zero.
 *
 * A zero field is PyTorch's default. ONNX's defaults differ: there the stride is 1 and an average
 * does not count its padding. */
typedef struct nnpool_desc {
    size_t struct_size;
    nnpool_op op;
    int dims; /* spatial axes: 1, 2 or 3 */
    nnpool_windows windows;
    nnpool_index_layout index_layout;

    int64_t kernel[NNPOOL_MAX_DIMS];
    int64_t stride[NNPOOL_MAX_DIMS];    /* 0: the kernel's size */
    int64_t dilation[NNPOOL_MAX_DIMS];  /* 0: 1 */
    int64_t pad_begin[NNPOOL_MAX_DIMS]; /* any, while every window holds an input element */
    int64_t pad_end[NNPOOL_MAX_DIMS];   /* not implied by pad_begin */
    nnpool_padding padding;
    int ceil_mode; /* keep a last window that overhangs, unless it starts past the input */

    int64_t output[NNPOOL_MAX_DIMS]; /* adaptive and fractional: windows per axis */

    nnpool_divisor divisor;
    int64_t divisor_override; /* if not 0, every average's divisor */

    double p; /* NNPOOL_LP: above 0, or INFINITY for the max of |x| */

    /* An average of integers sums them exactly, and rounds once, to nearest even:
     *
     *   y = clamp(round(sum(x - x_zero_point) / divisor * x_scale / y_scale) + y_zero_point)
     *
     * Its divisor must be positive. The scales' ratio may be up to 2^20, and counts with a float's
     * precision. */
    double x_scale, y_scale;            /* 0: 1 */
    int32_t x_zero_point, y_zero_point; /* values of the tensors' type, as are the next two */
    int32_t y_min, y_max;               /* both 0: the type's whole range */
} nnpool_desc;

#define NNPOOL_DESC(...) NNPOOL_SIZED(nnpool_desc, __VA_ARGS__)

/* The next three need no device, and read only x's rank and shape. */

/* Sets y's rank and shape to those of x pooled. y is a tensor that you have made; its dtype and
 * strides are yours to set. */
NNPOOL_API nnpool_status nnpool_output_shape(const nnpool_desc *pool, const nnpool_tensor *x,
                                             nnpool_tensor *y);

/* Sets y's rank and shape to those of x unpooled: the size that sliding windows cover exactly. The
 * pool's input may have been larger, and plane indices count in its shape: use that if you have it.
 */
NNPOOL_API nnpool_status nnpool_unpool_shape(const nnpool_desc *pool, const nnpool_tensor *x,
                                             nnpool_tensor *y);

/* The narrowest type that holds the indices of pooling x, in pool's index layout. */
NNPOOL_API nnpool_status nnpool_index_dtype(const nnpool_desc *pool, const nnpool_tensor *x,
                                            nnpool_dtype *dtype);

/* ---- Passes ---------------------------------------------------------------------------------- */

/* How a call ran, filled in when it succeeds. */
typedef struct nnpool_report {
    size_t struct_size;
    /* A static string: "cpu", "generic", a tuned family such as "slide-staged", or "none" for an
     * empty tensor. It is for logs and tests: families change between versions. */
    const char *family;
    int fixed_shape;      /* the kernel has this problem's sizes compiled in */
    int fallback;         /* the planner's first choice was not loaded or could not run */
    int kernels_compiled; /* by this call */
    int kernels_loaded;   /* by this call, from the disk cache or a bundle */
    int kernels_tested;   /* by this call: an OpenCL kernel proves itself before its first use */
    int miscompiled;      /* the fallback is for a kernel that failed that test on this driver */
} nnpool_report;

#define NNPOOL_REPORT(...) NNPOOL_SIZED(nnpool_report, __VA_ARGS__)

/* A pass reads the tensors that it names and ignores the rest, but refuses indices and accumulate
 * where they do not apply. An output must not overlap itself or another tensor of the pass; channel
 * slices of one buffer do not. */
typedef struct nnpool_args {
    size_t struct_size;
    const nnpool_tensor *x, *y;     /* the input and output of forward, or of unpool */
    const nnpool_tensor *indices;   /* shaped as the pooled tensor */
    const nnpool_tensor *dy, *dx;   /* gradients of y and x */
    const nnpool_tensor *ddx, *ddy; /* gradients of dx and dy */
    /* Fractional windows, in every pass: a number in [0, 1) per batch item, channel and axis,
     * shaped N x C x dims or C x dims. It is f64 for f64 values, else f32. Its axes are outermost
     * first, where PyTorch's are (W, H) in 2-D. */
    const nnpool_tensor *samples;
    const nnpool_tensor *converted; /* the output of nnpool_convert_indices(), and its layout */
    nnpool_index_layout converted_layout;
    int accumulate; /* the two backward passes: add to dx instead of setting it */

    void *stream; /* a CUstream, cudaStream_t or cl_command_queue; NULL is the context's own */

    /* OpenCL only. Each pointer is a cl_event *: events to wait for, and where to put one that you
     * then release. */
    const void *wait_list;
    size_t wait_count;
    void *event;

    /* Device memory of at least nnpool_workspace_size() bytes, 16-byte aligned at its offset.
     * Without it, the few calls that need some take temporary memory in stream order. It needs no
     * clearing, and calls that may run at the same time must not share it. */
    void *workspace;
    size_t workspace_offset;
    size_t workspace_size;

    nnpool_report *report; /* optional */
} nnpool_args;

#define NNPOOL_ARGS(...) NNPOOL_SIZED(nnpool_args, __VA_ARGS__)

/* On a GPU back end a pass enqueues its work and returns; once warm it neither waits nor compiles.
 * On cpu it returns when done. An index that names no element of its plane is dropped by scatters
 * and gathers 0.
 *
 * A call repeats bit for bit in one context, until its shape is fixed by nnpool_prepare() or the
 * device refuses a launch. Under never_compile, one that reports a fallback also changes to its own
 * kernel, and so may change a sum's last bits, once any nnpool_prepare() has loaded that. */

/* x -> y, and for max optionally indices. Other operators take none, in any pass. */
NNPOOL_API nnpool_status nnpool_forward(nnpool_context *ctx, const nnpool_desc *pool,
                                        const nnpool_args *args);

/* dy -> every element of dx. Max reads the indices, and drops one outside its own window; without
 * indices it reads x to find them again. Lp reads x. Reading x may take a workspace. */
NNPOOL_API nnpool_status nnpool_backward(nnpool_context *ctx, const nnpool_desc *pool,
                                         const nnpool_args *args);

/* ddx, and for max indices -> ddy. Lp has none. */
NNPOOL_API nnpool_status nnpool_double_backward(nnpool_context *ctx, const nnpool_desc *pool,
                                                const nnpool_args *args);

/* x (pooled values) and indices -> y: each value at its index, the last of duplicates, and zero
 * elsewhere. `pool` is the max pool that made the indices. For plane indices it is only a hint: y
 * may have any spatial size, and indices outside their own windows are right but slower. */
NNPOOL_API nnpool_status nnpool_unpool(nnpool_context *ctx, const nnpool_desc *pool,
                                       const nnpool_args *args);

/* dy (shaped as unpool's y) and indices -> dx: the gather. */
NNPOOL_API nnpool_status nnpool_unpool_backward(nnpool_context *ctx, const nnpool_desc *pool,
                                                const nnpool_args *args);

/* indices, in pool's index layout -> converted, in converted_layout. Of x, the pool's input, only
 * the rank and shape are read. A bad index stays bad: it becomes -1, or an unsigned type's largest
 * value, which must therefore be no tap's. So does an index outside its window, if converted to a
 * window index. */
NNPOOL_API nnpool_status nnpool_convert_indices(nnpool_context *ctx, const nnpool_desc *pool,
                                                const nnpool_args *args);

/* ---- Ahead of time --------------------------------------------------------------------------- */

typedef enum nnpool_pass {
    NNPOOL_FORWARD = 1,
    NNPOOL_BACKWARD = 2,
    NNPOOL_DOUBLE_BACKWARD = 3,
    NNPOOL_UNPOOL = 4,
    NNPOOL_UNPOOL_BACKWARD = 5,
    NNPOOL_CONVERT_INDICES = 6
} nnpool_pass;

/* These three take the arguments of the call to come, and write no tensor. The memory of one that
 * they do not read may be NULL, which stands for memory aligned to 16 bytes or more. */

/* Compile the problem's sizes into its kernel, unless that is of a kind that gains nothing by them;
 * the report says which. Later calls of that very problem use it. */
#define NNPOOL_PREPARE_FIXED_SHAPE 1u
/* Prepare nnpool_check_indices() for the call, too. */
#define NNPOOL_PREPARE_CHECK 2u

/* Compiles and loads the call's kernels. flags is 0, or any of the two above. */
NNPOOL_API nnpool_status nnpool_prepare(nnpool_context *ctx, nnpool_pass pass,
                                        const nnpool_desc *pool, const nnpool_args *args,
                                        unsigned flags);

/* Writes all kernels of a context that is for_bundle to a file. It serves this version of nnpool on
 * that CUDA architecture, or on that OpenCL device and driver. Bundles that are joined end to end
 * make one that serves all their devices. If it fails, an earlier file stays as it was. */
NNPOOL_API nnpool_status nnpool_write_bundle(nnpool_context *ctx, const char *path);

/* The bytes of workspace that the call can use; for most calls 0. */
NNPOOL_API nnpool_status nnpool_workspace_size(nnpool_context *ctx, nnpool_pass pass,
                                               const nnpool_desc *pool, const nnpool_args *args,
                                               size_t *bytes);

/* Reads the call's indices and samples in the order of its stream, and waits. Gives NNPOOL_INVALID
 * if an index names no element of its plane or, for NNPOOL_BACKWARD, of its window; the message has
 * the place and value of the first in row-major order. It returns no event. */
NNPOOL_API nnpool_status nnpool_check_indices(nnpool_context *ctx, nnpool_pass pass,
                                              const nnpool_desc *pool, const nnpool_args *args);

#ifdef __cplusplus
}
#endif

#endif
