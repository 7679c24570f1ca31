/* Tuning profiles: their text, which one a device gets, and that none can make a result wrong. */
#include "internal.h"

#include "api/context.h"
#include "base/files.h"
#include "draw.h"
#include "runtime/dispatch.h"
#include "runtime/profile_choice.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* ---- Text ---- */

static nnp_profile parsed(const char *text, nnp_traits *wanted) {
    nnp_profile profile = nnp_default_profile;
    assert_ok(nnp_parse_profile(text, "the-file", wanted, &profile));
    return profile;
}

START_TEST(a_written_profile_reads_back)
{
    rng random = test_rng();
    const nnp_profile profile = draw_profile(&random);
    const nnp_traits traits = {{"opencl", "amd", "", "Card #2 = (TM)"}};
    nnp_text text = {0};
    nnp_append_profile(&text, &traits, &profile, _i % 2 ? &nnp_default_profile : NULL);
    nnp_traits wanted;
    const nnp_profile read = parsed(text.chars, &wanted);
    ck_assert_mem_eq(&read, &profile, sizeof read);
    ck_assert_mem_eq(&wanted, &traits, sizeof wanted);
    free(text.chars);
}
END_TEST

/* What version 1 looks like, as an editor on Windows would save it. */
START_TEST(a_profile_of_version_1_reads_as_people_save_it)
{
    nnp_traits wanted;
    const nnp_profile read = parsed("\xef\xbb\xbf# mine\r\n\r\nnnpool-profile 1\r\n"
                                    "vendor = amd # mine\r\n\twave=64  # as the driver says\r\n"
                                    "tiles.planes = 1x4x2  2x1x8",
                                    &wanted);
    nnp_profile expected = nnp_default_profile;
    expected.wave = 64;
    expected.menu.planes = (nnp_menu){{{{1, 4, 2}}, {{2, 1, 8}}}};
    ck_assert_mem_eq(&read, &expected, sizeof read);
    ck_assert_str_eq(wanted.of[NNP_BY_VENDOR], "amd");
}
END_TEST

static const struct {
    const char *text, *cause;
} malformed[] = {
    {"", "is empty"},
    {"wave = 32", "line 1: a profile is UTF-8 text"},
    {"nnpool-profile", "no version"},
    {"nnpool-profile 1\nwave 32", "line 2: \"wave 32\" is not of the form"},
    {"nnpool-profile 1\n\nwaves = 32", "line 3: \"waves\" is no parameter"},
    {"nnpool-profile 1\nwave = 48", "power of two from 8 to 64"},
    {"nnpool-profile 1\nwave =", "power of two"},
    {"nnpool-profile 1\nstrip = 17", "from 2 to 16"},
    {"nnpool-profile 1\nstrip = -4", "from 2 to 16"},
    {"nnpool-profile 1\nstrip = 4.5", "whole number"},
    {"nnpool-profile 1\nstrip = 4294967300", "whole number"},
    {"nnpool-profile 1\ntiles.rows = 1x8", "such as 1x4x2"},
    {"nnpool-profile 1\ntiles.rows = 1x0x8", "such as 1x4x2"},
    {"nnpool-profile 1\ntiles.rows = 1x1x1 1x1x2 1x1x3 1x1x4 1x1x5", "1 to 4 tiles"},
};

START_TEST(a_malformed_profile_is_refused_by_line_and_cause)
{
    nnp_profile profile;
    assert_refused(nnp_parse_profile(malformed[_i].text, "the-file", &(nnp_traits){0}, &profile),
                   NNPOOL_INVALID, "the-file", malformed[_i].cause);
}
END_TEST

START_TEST(a_later_version_is_refused)
{
    nnp_profile profile;
    assert_refused(nnp_parse_profile("nnpool-profile 2\nnew", "f", &(nnp_traits){0}, &profile),
                   NNPOOL_UNSUPPORTED, "version 2");
}
END_TEST

START_TEST(each_built_in_profile_parses_and_goes_to_its_devices)
{
    static const struct {
        nnp_traits device;
        const char *name;
        int wave;
    } rows[] = {{{{"cuda", "nvidia", "sm_86", "A"}}, "nvidia", 32},
                {{{"opencl", "amd", "wave64", "B"}}, "amd", 64},
                {{{"opencl", "amd", "", "C"}}, "amd", 64},
                {{{"opencl", "amd", "wave32", "D"}}, "amd-wave32", 32},
                {{{"opencl", "intel", "", "E"}}, "intel", 16},
                {{{"opencl", "qualcomm", "", "G"}}, "adreno", 64},
                {{{"opencl", "", "", "F"}}, "default", 32}};
    nnp_profile profile;
    for (int i = 0; i < COUNT_OF(rows); i++) {
        ck_assert_str_eq(nnp_profile_for(&rows[i].device, &profile), rows[i].name);
        ck_assert_int_eq(profile.wave, rows[i].wave);
    }
    for (const nnp_built_in *built_in = nnp_built_ins; built_in->name; built_in++) {
        parsed(built_in->text, &(nnp_traits){0});
        ck_assert_msg(nnp_profile_named(built_in->name, &profile), "%s", built_in->name);
    }
}
END_TEST

void profile_text_suite(void) {
    run_test(a_written_profile_reads_back, 10);
    run_test(a_profile_of_version_1_reads_as_people_save_it, 1);
    run_test(a_malformed_profile_is_refused_by_line_and_cause, COUNT_OF(malformed));
    run_test(a_later_version_is_refused, 1);
    run_test(each_built_in_profile_parses_and_goes_to_its_devices, 1);
}

/* ---- On a device ---- */

static void write_file(const char *path, const char *text) {
    ck_assert(nnp_write_own_file(path, text, strlen(text)));
}

static void expect_profile(const char *option, const char *origin, int strip) {
    nnpool_context *ctx = open_sibling(&NNPOOL_OPTIONS(.profile = option));
    ck_assert_str_eq(nnpool_context_profile(ctx), origin);
    ck_assert_int_eq(nnp_plan_options_of(ctx->engine)->profile->strip, strip);
    nnpool_close(ctx);
}

static nnpool_status open_by(const char *option) {
    nnpool_context *ctx = NULL;
    const nnpool_status status =
        nnpool_open_with(test_device()->selector, &NNPOOL_OPTIONS(.profile = option), &ctx);
    nnpool_close(ctx);
    return status;
}

START_TEST(the_option_comes_before_the_environment_and_that_before_the_users_file)
{
    char home[4096], named[sizeof home + 16];
    snprintf(home, sizeof home, "%s/config-XXXXXX", test_scratch_dir());
    ck_assert_ptr_nonnull(mkdtemp(home));
    snprintf(named, sizeof named, "%s/named", home);
    const nnp_traits traits = nnp_traits_of(&test_context(DEFAULT_CONTEXT)->session->device);
    set_test_variable("XDG_CONFIG_HOME", home);
    set_test_variable("NNPOOL_PROFILE", NULL);
    nnp_profile usual;
    const char *built_in = nnp_profile_for(&traits, &usual);
    nnp_text own = {0};
    nnp_append_user_profile_path(&own, &traits);

    expect_profile(NULL, built_in, usual.strip);
    write_file(own.chars, "nnpool-profile 1\nstrip = 5\n");
    write_file(named, "nnpool-profile 1\nstrip = 7\n");
    expect_profile(NULL, own.chars, 5);
    expect_profile("", built_in, usual.strip);
    write_file(own.chars, "nnpool-profile 1\nstrip = five\n");
    assert_refused(open_by(NULL), NNPOOL_INVALID, own.chars, "line 2");
    set_test_variable("NNPOOL_PROFILE", named);
    expect_profile(NULL, named, 7);
    expect_profile("amd", "amd", built_in_profile("amd")->strip);

    write_file(named, "nnpool-profile 1\ndevice = Another Card\n");
    assert_refused(open_by(named), NNPOOL_INVALID, named, "Another Card", traits.of[NNP_BY_DEVICE]);
    assert_refused(open_by(home), NNPOOL_INVALID, "cannot read", home);
    assert_refused(open_by("nvidea"), NNPOOL_INVALID, "nvidea", "no file", "nvidia");
    ck_assert_int_eq(remove(named) | remove(own.chars), 0);
    *strrchr(own.chars, '/') = '\0';
    ck_assert_int_eq(rmdir(own.chars) | rmdir(home), 0);
    free(own.chars);
}
END_TEST

static void check_a_random_case(const nnp_profile *profile) {
    static const int channels[] = {1, 2, 3, 5, 8, 24, 40, 64};
    rng random = test_rng();
    test_case c = {.dtype = RANDOM_ELEMENT(&random, value_types),
                   .batch = random_between(&random, 1, 3),
                   .channels = RANDOM_ELEMENT(&random, channels)};
    if (c.dtype == NNPOOL_F64 && !test_device()->has_f64)
        c.dtype = NNPOOL_F32;
    set_variant(&c, (variant_name)random_between(&random, 0, VARIANTS - 1),
                RANDOM_ELEMENT(&random, index_types));
    draw_p(&random, (p_kind)random_between(&random, 0, P_KINDS - 1), &c);
    const bool fractional = c.pool.op == NNPOOL_MAX && one_in(&random, 8);
    draw_window(&random,
                fractional           ? WINDOW_FRACTIONAL
                : one_in(&random, 3) ? (window_kind)random_between(&random, 0, WINDOW_STRIDE_1)
                                     : (window_kind)random_between(&random, 0, WINDOW_KINDS - 1),
                &c);
    draw_geometry(&random, 16000 / c.channels, &c);
    draw_data(&random, &c);
    set_views(&c, (view_spec){.order = one_in(&random, 2) ? CHANNELS_FIRST : CHANNELS_LAST});
    nnpool_context *ctx = open_sibling(NULL);
    nnp_set_profile(ctx->engine, profile);
    ck_assert_msg(!check_case(ctx, &c).miscompiled, "%s", describe_case(&c));
    nnpool_close(ctx);
}

static int count_built_ins(void) {
    int count = 0;
    while (nnp_built_ins[count].name)
        count++;
    return count;
}

START_TEST(built_in_profiles_give_right_results)
{ check_a_random_case(built_in_profile(nnp_built_ins[_i % count_built_ins()].name)); }
END_TEST

START_TEST(any_profile_gives_right_results)
{
    rng random = test_rng();
    random_bits(&random); /* apart from the case's */
    const nnp_profile profile = draw_profile(&random);
    check_a_random_case(&profile);
}
END_TEST

void profiles_suite(void) {
    const int rounds = test_scale() * (test_compiles_freely() ? 16 : 1);
    run_test(the_option_comes_before_the_environment_and_that_before_the_users_file, 1);
    run_test(built_in_profiles_give_right_results, rounds * count_built_ins());
    run_test(any_profile_gives_right_results, rounds * 12);
}
