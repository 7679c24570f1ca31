/* Views a DLPack tensor as an nnpool tensor, without a copy.
 *
 * DLPack's own header is yours to provide, in version 0.6 or later. To use a copy that is not
 * <dlpack/dlpack.h>, such as PyTorch's <ATen/dlpack.h>, include it first.
 */
#ifndef NNPOOL_DLPACK_H
#define NNPOOL_DLPACK_H

#include "nnpool.h"

#include <string.h>

#ifndef DLPACK_DLPACK_H_
#include <dlpack/dlpack.h>
#endif

/* Names that end in an underscore are private. */

static inline nnpool_status nnpool_dlpack_refuse_(nnpool_status status, const char *why,
                                                  const char **reason) {
    if (reason)
        *reason = why;
    return status;
}

/* Pinned and managed memory serve both the host and the GPU. */
static inline int nnpool_dlpack_reaches_(nnpool_backend backend, DLDeviceType type) {
    const int shared = type == kDLCUDAHost || type == kDLCUDAManaged;
    return (backend == NNPOOL_CPU && (type == kDLCPU || type == kDLROCMHost || shared)) ||
           (backend == NNPOOL_CUDA && (type == kDLCUDA || shared)) ||
           (backend == NNPOOL_OPENCL && type == kDLOpenCL);
}

static inline int nnpool_dlpack_find_dtype_(DLDataType type, nnpool_dtype *dtype) {
    static const struct {
        DLDataTypeCode code;
        nnpool_dtype dtype;
    } known[] = {{kDLFloat, NNPOOL_F32},   {kDLFloat, NNPOOL_F64}, {kDLFloat, NNPOOL_F16},
                 {kDLBfloat, NNPOOL_BF16}, {kDLInt, NNPOOL_I64},   {kDLInt, NNPOOL_I32},
                 {kDLInt, NNPOOL_I8},      {kDLUInt, NNPOOL_U16},  {kDLUInt, NNPOOL_U8},
                 {kDLInt, NNPOOL_I16}};
    for (size_t i = 0; i < sizeof known / sizeof known[0]; i++)
        if (type.code == known[i].code && type.bits == 8 * nnpool_dtype_size(known[i].dtype)) {
            *dtype = known[i].dtype;
            return 1;
        }
    return 0;
}

/* Sets *tensor to a view of source's memory, for a context of this back end. Its axes are taken as
 * N, C, spatial. On OpenCL, source->data is a cl_mem.
 *
 * Gives NNPOOL_UNSUPPORTED for a type, rank or negative stride that no nnpool_tensor can have, and
 * NNPOOL_INVALID for a malformed tensor or memory that the back end cannot reach. *tensor is then
 * unchanged, and the message is not nnpool_last_error()'s but goes to *reason, unless that is NULL.
 * It is valid until the thread's next nnpool call.
 *
 * The memory stays its producer's: do not nnpool_free() it, and do not make an output of a tensor
 * that DLPack flags as read-only. */
static inline nnpool_status nnpool_from_dlpack(const DLTensor *source, nnpool_backend backend,
                                               nnpool_tensor *tensor, const char **reason) {
    if (!source || !tensor)
        return nnpool_dlpack_refuse_(NNPOOL_INVALID, source ? "tensor is NULL" : "source is NULL",
                                     reason);
    if (!nnpool_dlpack_reaches_(backend, source->device.device_type))
        return nnpool_dlpack_refuse_(NNPOOL_INVALID,
                                     "source.device is out of the back end's reach: cpu takes host "
                                     "memory, cuda takes CUDA's, and opencl a cl_mem",
                                     reason);
    if (source->ndim < 1 || source->ndim > NNPOOL_MAX_RANK)
        return nnpool_dlpack_refuse_(source->ndim < 0 ? NNPOOL_INVALID : NNPOOL_UNSUPPORTED,
                                     "source.ndim must be from 1 to 5", reason);
    if (!source->shape)
        return nnpool_dlpack_refuse_(NNPOOL_INVALID, "source.shape is NULL", reason);
    if (source->dtype.lanes != 1)
        return nnpool_dlpack_refuse_(NNPOOL_UNSUPPORTED,
                                     "source.dtype.lanes must be 1: elements are scalars", reason);

    nnpool_tensor view;
    memset(&view, 0, sizeof view); /* C++ before 20 has no NNPOOL_TENSOR under -pedantic */
    view.struct_size = sizeof view;
    if (!nnpool_dlpack_find_dtype_(source->dtype, &view.dtype))
        return nnpool_dlpack_refuse_(NNPOOL_UNSUPPORTED,
                                     "source.dtype must be f32, f64, f16, bf16, int64, int32, "
                                     "int8, uint16 or uint8",
                                     reason);
    view.flags = NNPOOL_TENSOR_REPEATS; /* DLPack's strides are never unset */
    view.memory = source->data;
    view.byte_offset = source->byte_offset;
    if (view.byte_offset != source->byte_offset)
        return nnpool_dlpack_refuse_(NNPOOL_INVALID, "source.byte_offset does not fit a size_t",
                                     reason);
    view.rank = source->ndim;
    int empty = 0;
    for (int i = 0; i < view.rank; i++) {
        view.shape[i] = source->shape[i];
        empty = empty || view.shape[i] == 0;
    }

    /* Row-major strides stand where DLPack gives none, and for a negative one that is never stepped
     * along, which flipping an axis of one element leaves behind. */
    const nnpool_status status = nnpool_make_dense(&view, NNPOOL_CHANNELS_FIRST);
    if (status != NNPOOL_OK)
        return nnpool_dlpack_refuse_(status, nnpool_last_error(), reason);
    for (int i = 0; source->strides && i < source->ndim; i++) {
        if (source->strides[i] >= 0)
            view.strides[i] = source->strides[i];
        else if (!empty && view.shape[i] > 1)
            return nnpool_dlpack_refuse_(NNPOOL_UNSUPPORTED,
                                         "source.strides must not be negative: copy a flipped "
                                         "tensor first",
                                         reason);
    }
    *tensor = view;
    return NNPOOL_OK;
}

#endif
