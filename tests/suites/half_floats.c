/* The harness's own f16 and bf16 conversions, by which every 16-bit result is judged. */
#include "suites.h"

#include "numbers.h"

#include <math.h>

START_TEST(the_tests_own_conversions_are_right)
{
    static const struct {
        double value;
        uint16_t bits[2]; /* f16, bf16 */
    } cases[] = {
        {1, {0x3c00, 0x3f80}},           {-2.5, {0xc100, 0xc020}},
        {-0.0, {0x8000, 0x8000}},        {1 + 0x1p-11, {0x3c00, 0x3f80}},
        {1 + 0x3p-11, {0x3c02, 0x3f80}}, {1 + 0x3p-8, {0x3c0c, 0x3f82}},
        {65519, {0x7bff, 0x4780}},       {65520, {0x7c00, 0x4780}},
        {0x1p-24, {0x0001, 0x3380}},     {0x1p-25, {0x0000, 0x3300}},
        {-INFINITY, {0xfc00, 0xff80}},   {NAN, {0x7e00, 0x7fc0}},
    };
    nnpool_dtype dtype = _i ? NNPOOL_BF16 : NNPOOL_F16;
    uint16_t bits = 0;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        store_value(dtype, &bits, 0, cases[i].value);
        ck_assert_uint_eq(bits, cases[i].bits[_i]);
    }
    for (unsigned pattern = 0; pattern <= UINT16_MAX; pattern++) {
        store_value(dtype, &bits, 0, load_value(dtype, &(uint16_t){(uint16_t)pattern}, 0));
        if (bits != pattern)
            ck_abort_msg("%#x came back as %#x", pattern, bits);
    }
}
END_TEST

void half_floats_suite(void) {
    run_test(the_tests_own_conversions_are_right, 2);
}
