/* What the host's code asks of a compiler beyond C11. GCC and Clang have all of it. */
#ifndef NNP_EXTENSIONS_H
#define NNP_EXTENSIONS_H

/* Has a function's arguments checked as printf's are, from the one with that number on. */
#if defined(__MINGW32__) && !defined(__clang__) /* whose "printf" is that of before C99 */
#define NNP_PRINTF(number) __attribute__((format(gnu_printf, number, (number) + 1)))
#else
#define NNP_PRINTF(number) __attribute__((format(printf, number, (number) + 1)))
#endif

/* Stores a * b, and yields whether that did not fit. */
#define NNP_PRODUCT_OVERFLOWS(a, b, product) __builtin_mul_overflow(a, b, product)

/* Of a 64-bit number other than 0. */
#define NNP_LEADING_ZEROS(bits) __builtin_clzll(bits)
#define NNP_TRAILING_ZEROS(bits) __builtin_ctzll(bits)

#define NNP_TYPE_OF(expression) __typeof__(expression)

/* Makes a typedef a vector of so many bytes, on which C's operators work lane by lane. */
#define NNP_VECTOR(bytes) __attribute__((vector_size(bytes)))
#define NNP_CONVERT(vector, Type) __builtin_convertvector(vector, Type)

/* Picks lanes of two vectors by constant numbers, which count on from the first into the second.
 * `Numbers` is a vector of integers as wide as those lanes. */
#ifdef __clang__
#define NNP_SHUFFLE(a, b, Numbers, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define NNP_SHUFFLE(a, b, Numbers, ...) __builtin_shuffle(a, b, (Numbers){__VA_ARGS__})
#endif

/* NNP_INLINE is for a function whose constant arguments must fold away in each caller, and
 * NNP_UNROLL for a loop of up to 16 turns. With sanitizers, those would take minutes to compile. */
#ifdef NNP_DEBUG
#define NNP_INLINE static inline
#define NNP_UNROLL
#else
#define NNP_INLINE static inline __attribute__((always_inline))
#define NNP_UNROLL _Pragma("GCC unroll 16")
#endif

#define NNP_OUTLINE static __attribute__((noinline))

/* Asks for the memory at an address to be brought into the cache. */
#define NNP_PREFETCH(address) __builtin_prefetch((const void *)(address), 0, 3)

/* In a loop that waits for another thread: leaves the core to its other hardware threads. */
#if defined(__x86_64__)
#define NNP_PAUSE() __builtin_ia32_pause()
#elif defined(__aarch64__)
#define NNP_PAUSE() __asm__ volatile("isb")
#else
#define NNP_PAUSE() __asm__ volatile("")
#endif

/* For a function that only failures call. The branches to it then move out of the busy code. */
#define NNP_COLD __attribute__((cold))

#define NNP_RARELY(condition) __builtin_expect(condition, 0)

/* Before a loop in which no turn reads what another writes. Clang finds that out at run time. */
#ifdef __clang__
#define NNP_INDEPENDENT_TURNS
#else
#define NNP_INDEPENDENT_TURNS _Pragma("GCC ivdep")
#endif

#endif
