#include "libtorch.h"

#include "failure.h"

#include <dlfcn.h>
#include <string.h>

nnpt_libtorch nnpt_torch;

static nnpool_status find(void *library, const char *name, void *function) {
    void *found = dlsym(library, name);
    memcpy(function, &found, sizeof found);
    return found ? NNPOOL_OK : nnpt_fail(NNPOOL_UNSUPPORTED, "%s", name);
}

static nnpool_status find_number(void *library, const char *name, int32_t *number) {
    int32_t (*function)(void);
    NNPT_TRY(find(library, name, (void *)&function));
    *number = function();
    return NNPOOL_OK;
}

#define FIND(name, ...) NNPT_TRY(find(library, #name, (void *)&torch->name));

static nnpool_status find_all(void *library, bool with_cuda, nnpt_libtorch *torch) {
    static const char *const dtypes[] = {
        [NNPOOL_F32] = "aoti_torch_dtype_float32", [NNPOOL_F64] = "aoti_torch_dtype_float64",
        [NNPOOL_F16] = "aoti_torch_dtype_float16", [NNPOOL_BF16] = "aoti_torch_dtype_bfloat16",
        [NNPOOL_I64] = "aoti_torch_dtype_int64",   [NNPOOL_I32] = "aoti_torch_dtype_int32",
        [NNPOOL_U16] = "aoti_torch_dtype_uint16",  [NNPOOL_U8] = "aoti_torch_dtype_uint8",
        [NNPOOL_I8] = "aoti_torch_dtype_int8"};
    NNPT_EACH_FUNCTION(FIND)
    FIND(aoti_torch_check, )
    if (with_cuda)
        FIND(aoti_torch_get_current_cuda_stream, )
    NNPT_TRY(find(library, "_ZdlPv", (void *)&torch->operator_delete));
    for (int dtype = NNPOOL_F32; dtype <= NNPOOL_I8; dtype++)
        NNPT_TRY(find_number(library, dtypes[dtype], &torch->dtypes[dtype]));
    NNPT_TRY(find_number(library, "aoti_torch_layout_strided", &torch->strided));
    NNPT_TRY(find_number(library, "aoti_torch_device_type_cpu", &torch->cpu));
    return find_number(library, "aoti_torch_device_type_cuda", &torch->cuda);
}

nnpool_status nnpool_torch_load(void *library, bool with_cuda) {
    nnpt_libtorch found = {0};
    NNPT_TRY(find_all(library, with_cuda, &found));
    nnpt_torch = found;
    return NNPOOL_OK;
}

nnpt_boxed nnpt_unbox(nnpt_boxed optional) {
    if (!optional)
        return 0;
    const nnpt_boxed value = *(nnpt_boxed *)optional;
    nnpt_torch.operator_delete((void *)optional);
    return value;
}

void nnpt_release(nnpt_tensor *tensor) {
    if (tensor)
        nnpt_torch.aoti_torch_delete_tensor_object(tensor);
}

void nnpt_throw(void) {
    nnpt_torch.aoti_torch_check(false, "nnpool", __FILE__, __LINE__,
                                nnpool_torch_failure()->message);
}
