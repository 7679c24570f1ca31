/* The vocabulary of include/kernel/, in OpenCL C 1.2. cu/prelude.cu says the same in CUDA. */

#if defined(cl_khr_fp64)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define KERNEL __kernel
#define GLOBAL __global
#define LOCAL __local
#define RESTRICT restrict
#define ASM __asm__
#define ROLLED _Pragma("unroll 1")

/* Mesa inlines every function itself. Where LLVM has done so first, the address of a struct's first
 * field is a cast, and Mesa keeps a struct that is cast in scratch memory. */
#ifdef NNP_SHUNS_SCRATCH
#define DEVICE static
#else
#define DEVICE static inline __attribute__((always_inline))
#endif

/* Many loops get their length only once their function is inlined. Given a plain `unroll`, AMD's
 * compiler unrolls those by a fixed factor before that, and a tile's arrays then stay in memory. */
#if defined(__AMDGCN__)
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("unroll")
#endif

/* The counter of a long loop that must unroll. Mesa ignores UNROLL, and goes by a loop's size. But
 * it unrolls any loop that indexes all of a private array, if the counter is as wide as an address.
 * It unrolls none that counts down with such a counter. */
#ifdef NNP_SHUNS_SCRATCH
typedef ptrdiff_t Turn;
#else
typedef int Turn;
#endif

/* Some versions of Mesa do not count the copying of a struct as reading it. Where a loop is
 * unrolled, they drop the stores that made one turn's struct, since the next turn's overwrite them.
 * They look no further than a branch, so each turn gets one that they cannot see through. */
#ifdef NNP_LOSES_COPIED_STORES
DEVICE bool hidden_false(void) {
    struct {
        int value;
    } original, copy;
    original.value = 0;
    copy = original;
    return copy.value;
}

/* clang-format off */
#define for(...) for (__VA_ARGS__) if (hidden_false()) {} else
/* clang-format on */
#endif

/* Where a device has no fma(), Mesa 26 takes libclc's, which may not link. Products of halves of
 * the factors are exact, so this one is exact for a remainder, and otherwise within a last bit. */
#if defined(NNP_LACKS_FMA) && NNP_VALUE_BYTES < 8
DEVICE float multiply_add(float a, float b, float c) {
#pragma OPENCL FP_CONTRACT OFF
    const float scale = fabs(a * b) > 0x1p126f ? 4 : 1; /* the sum may be back within range */
    a /= scale;
    const float a_high = as_float(as_uint(a) & 0xfffff000u), a_low = a - a_high;
    const float b_high = as_float(as_uint(b) & 0xfffff000u), b_low = b - b_high;
    const float product = a * b;
    const float lost = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
    return scale * (product + c / scale + (isfinite(product) ? lost : 0));
}

#undef fma
#define fma multiply_add
#endif

typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef int i32;
typedef long i64;

DEVICE int local_id(void) {
    return (int)get_local_id(0);
}

DEVICE int group_size(void) {
    return (int)get_local_size(0);
}

DEVICE int group_id(void) {
    return (int)get_group_id(0);
}

DEVICE int group_count(void) {
    return (int)get_num_groups(0);
}

DEVICE void local_barrier(void) {
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* Also orders the group's own writes to global memory. */
DEVICE void memory_barrier(void) {
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

/* A queue starts a kernel only when its inputs are there. */
DEVICE void await_inputs(GLOBAL const u8 *source, GLOBAL const u8 *indices, GLOBAL const u8 *result,
                         GLOBAL const u8 *side, GLOBAL const u8 *scratch) {}

DEVICE GLOBAL u8 *held_address(GLOBAL u8 *address) {
#if NNP_PTX
    ASM("" : "+l"(address));
#endif
    return address;
}

DEVICE int held_offset(int offset) {
#if NNP_PTX
    ASM volatile("" : "+r"(offset));
#endif
    return offset;
}

DEVICE void raise_flag(GLOBAL u32 *flag) {
    atomic_or(flag, 1u);
}

/* A store that others may make too, of which any one may stay. */
DEVICE void put_contested(LOCAL u32 *to, u32 word) {
    atomic_xchg(to, word);
}

/* Atomic. The first gives what the word held before. */
DEVICE u32 raise_to(LOCAL u32 *word, u32 least) {
    return atomic_max(word, least);
}

DEVICE void add_to(LOCAL u32 *word, u32 term) {
    atomic_add(word, term);
}

DEVICE void mark_with(LOCAL u32 *word, u32 bits) {
    atomic_or(word, bits);
}

/* Any number, if no i32 is near. */
#define nearest_integer convert_int_rte

DEVICE uint2 two_words(u32 x, u32 y) {
    return (uint2)(x, y);
}

DEVICE uint4 four_words(u32 x, u32 y, u32 z, u32 w) {
    return (uint4)(x, y, z, w);
}

DEVICE float float_of_bits(u32 bits) {
    return as_float(bits);
}

DEVICE u32 bits_of_float(float value) {
    return as_uint(value);
}

#if defined(cl_khr_fp64)
DEVICE double double_of_bits(u64 bits) {
    return as_double(bits);
}

DEVICE u64 bits_of_double(double value) {
    return as_ulong(value);
}
#endif

/* vload_half and vstore_half are core functions: they need no cl_khr_fp16. */
DEVICE float float_of_f16(u16 bits) {
#if NNP_PTX
    float value;
    ASM("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    return vload_half(0, (const __private half *)&bits);
#endif
}

DEVICE u16 f16_of_float(float value) {
    u16 bits;
    vstore_half_rte(value, 0, (__private half *)&bits);
    return bits;
}

/* Within 2.5 ulp. */
DEVICE float rough_reciprocal(float value) {
#if NNP_PTX
    return native_recip(value);
#else
    return 1.0f / value;
#endif
}

/* An address within local memory, as PTX takes it. */
DEVICE u32 shared_address(LOCAL const u8 *address) {
    return (u32)(size_t)address;
}
