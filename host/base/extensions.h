/* What the host's code asks of a compiler beyond C11. GCC and Clang have all of it. */
#ifndef NNP_EXTENSIONS_H
#define NNP_EXTENSIONS_H

/* Has a function's arguments checked as printf's are, from the one with that number on. */
#define NNP_PRINTF(number) __attribute__((format(printf, number, (number) + 1)))

/* Stores a * b, and yields whether that did not fit. */
#define NNP_PRODUCT_OVERFLOWS(a, b, product) __builtin_mul_overflow(a, b, product)

/* Of a 64-bit number other than 0. */
#define NNP_LEADING_ZEROS(bits) __builtin_clzll(bits)
#define NNP_TRAILING_ZEROS(bits) __builtin_ctzll(bits)

#define NNP_TYPE_OF(expression) __typeof__(expression)

#endif
