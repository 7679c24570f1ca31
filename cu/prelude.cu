/* The vocabulary of include/kernel/, in CUDA. cl/prelude.cl says the same in OpenCL C.
 * NVRTC has no headers at hand, so nothing here includes one. */

/* NNP_RESIDENT groups of 128, or NNP_RESIDENT_WIDE of 256, must fit a multiprocessor, which bounds
 * a kernel's registers. With no second bound at all, ptxas aims for 32 and issues a tile's loads
 * one by one. */
#if NNP_RESIDENT
#define KERNEL extern "C" __global__ __launch_bounds__(128, NNP_RESIDENT)
#elif NNP_RESIDENT_WIDE
#define KERNEL extern "C" __global__ __launch_bounds__(256, NNP_RESIDENT_WIDE)
#else
#define KERNEL extern "C" __global__ __launch_bounds__(256, 1)
#endif
#define GLOBAL
#define LOCAL
#define RESTRICT __restrict__
#define ASM asm
#define DEVICE static __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

typedef int Turn;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef int i32;
typedef long long i64;

/* Sized by the launch. */
extern __shared__ uint4 local_memory[];

DEVICE int local_id(void) {
    return (int)threadIdx.x;
}

DEVICE int group_size(void) {
    return (int)blockDim.x;
}

DEVICE int group_id(void) {
    return (int)blockIdx.x;
}

DEVICE int group_count(void) {
    return (int)gridDim.x;
}

DEVICE void local_barrier(void) {
    __syncthreads();
}

/* Also orders the group's own writes to global memory. */
DEVICE void memory_barrier(void) {
    __syncthreads();
}

/* From sm_90 on (the host's NNP_EARLY_PTX), a kernel is launched before the one ahead of it has
 * ended, and waits here. Handing the asm the buffers keeps their accesses below it, and out of the
 * non-coherent cache. */
DEVICE void await_inputs(const u8 *source, const u8 *indices, const u8 *result, const u8 *side,
                         const u8 *scratch) {
#if NNP_PTX >= 90
    asm volatile("griddepcontrol.wait;"
                 :
                 : "l"(source), "l"(indices), "l"(result), "l"(side), "l"(scratch)
                 : "memory");
#endif
}

/* The same address, in a register. The compiler would rather keep it as a kernel argument plus an
 * offset, and add the two again for every access. */
DEVICE u8 *held_address(u8 *address) {
    asm("" : "+l"(address));
    __builtin_assume(__isGlobal(address));
    return address;
}

/* Likewise for an offset, which it would rather work out anew in a branch. */
DEVICE int held_offset(int offset) {
    asm volatile("" : "+r"(offset));
    return offset;
}

DEVICE void raise_flag(u32 *flag) {
    atomicOr(flag, 1u);
}

/* A store that others may make too, of which any one may stay. */
DEVICE void put_contested(u32 *to, u32 word) {
    atomicExch(to, word);
}

/* Atomic, in local memory. The first gives what the word held before. */
DEVICE u32 raise_to(u32 *word, u32 least) {
    return atomicMax(word, least);
}

DEVICE void add_to(u32 *word, u32 term) {
    atomicAdd(word, term);
}

DEVICE void mark_with(u32 *word, u32 bits) {
    atomicOr(word, bits);
}

/* Any number, if no i32 is near. */
DEVICE i32 nearest_integer(float value) {
    return __float2int_rn(value);
}

DEVICE i32 nearest_integer(double value) {
    return __double2int_rn(value);
}

DEVICE uint2 two_words(u32 x, u32 y) {
    return make_uint2(x, y);
}

DEVICE uint4 four_words(u32 x, u32 y, u32 z, u32 w) {
    return make_uint4(x, y, z, w);
}

DEVICE float float_of_bits(u32 bits) {
    return __uint_as_float(bits);
}

DEVICE u32 bits_of_float(float value) {
    return __float_as_uint(value);
}

DEVICE double double_of_bits(u64 bits) {
    return __longlong_as_double((i64)bits);
}

DEVICE u64 bits_of_double(double value) {
    return (u64)__double_as_longlong(value);
}

DEVICE float float_of_f16(u16 bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

DEVICE u16 f16_of_float(float value) {
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

/* Within 1 ulp. */
DEVICE float rough_reciprocal(float value) {
    float reciprocal;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(value));
    return reciprocal;
}

/* An address within local memory, as PTX takes it. */
DEVICE u32 shared_address(const u8 *address) {
    return (u32)__cvta_generic_to_shared(address);
}
