/* The element types, converted by arithmetic of the tests' own. */
#ifndef TESTS_NUMBERS_H
#define TESTS_NUMBERS_H

#include <nnpool/nnpool.h>

#include <stdbool.h>

size_t element_size(nnpool_dtype dtype);
bool is_integer(nnpool_dtype dtype);
bool is_16_bit_float(nnpool_dtype dtype);

/* An integer type's range. For int64, the greatest is the greatest that is also a double. */
double least_of(nnpool_dtype dtype);
double greatest_of(nnpool_dtype dtype);

/* The distance from 1 to the next larger value. */
double epsilon_of(nnpool_dtype dtype);

/* The nearest value of the type, ties to even. A NaN keeps its sign and leading payload bits.
 * Here and below, a value for an integer type must be one of its own. */
double round_to(nnpool_dtype dtype, double value);

void store_value(nnpool_dtype dtype, void *array, size_t at, double value);
double load_value(nnpool_dtype dtype, const void *array, size_t at);

/* What remains of an index that is stored in the type. */
int64_t wrap_index(nnpool_dtype dtype, int64_t index);

void store_index(nnpool_dtype dtype, void *array, size_t at, int64_t index);
int64_t load_index(nnpool_dtype dtype, const void *array, size_t at);

#endif
