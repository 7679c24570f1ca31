#include "profile_text.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>

#include "built_in_profiles.h" /* written by the build */

enum { VERSION = 1, LONGEST_LINE = 300 };

static const char heading[] = "nnpool-profile";
static const char spaces[] = " \t\r";

const char *const nnp_trait_names[NNP_TRAITS] = {"backend", "vendor", "architecture", "device"};

/* ---- Reading ---- */

static char *trimmed(char *text) {
    size_t length = strlen(text);
    while (length > 0 && strchr(spaces, text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, spaces);
}

/* Takes digits off the text. */
static bool take_number(const char **text, const nnp_parameter *parameter, int *number) {
    char *end;
    const long value = strtol(*text, &end, 10);
    const bool valid = **text >= '0' && **text <= '9' && value >= parameter->least &&
                       value <= parameter->most &&
                       (parameter->kind != NNP_POWER_OF_TWO || (value & (value - 1)) == 0);
    *text = end;
    *number = (int)value;
    return valid;
}

static bool parse_menu(const char *text, const nnp_parameter *parameter, nnp_menu *menu) {
    *menu = (nnp_menu){0};
    for (nnp_tile *tile = menu->tiles; tile < menu->tiles + NNP_MENU_SIZE; tile++) {
        for (int a = 0; a < AXES; a++) {
            if ((a > 0 && *text++ != 'x') || !take_number(&text, parameter, &tile->along[a]))
                return false;
        }
        text += strspn(text, spaces);
        if (!*text)
            return true;
    }
    return false;
}

static nnpool_status parse_value(const char *text, const nnp_parameter *parameter,
                                 nnp_profile *profile) {
    const char *rest = text;
    void *field = nnp_field_of(profile, parameter);
    if (parameter->kind == NNP_MENU)
        NNP_REQUIRE(parse_menu(text, parameter, field),
                    "%s = \"%s\" must be 1 to %d tiles such as 1x4x2, of lengths from %d to %d",
                    parameter->name, text, NNP_MENU_SIZE, parameter->least, parameter->most);
    else
        NNP_REQUIRE(take_number(&rest, parameter, field) && !*rest,
                    "%s = \"%s\" must be a %s from %d to %d", parameter->name, text,
                    parameter->kind == NNP_NUMBER ? "whole number" : "power of two",
                    parameter->least, parameter->most);
    return NNPOOL_OK;
}

static nnpool_status parse_setting(char *line, nnp_traits *wanted, nnp_profile *profile) {
    char *equals = strchr(line, '=');
    NNP_REQUIRE(equals, "\"%s\" is not of the form NAME = VALUE", line);
    *equals = '\0';
    const char *name = trimmed(line);
    if (strcmp(name, nnp_trait_names[NNP_BY_DEVICE]) != 0) /* whose value may hold a # */
        equals[1 + strcspn(equals + 1, "#")] = '\0';
    const char *value = trimmed(equals + 1);
    for (int trait = 0; trait < NNP_TRAITS; trait++) {
        if (strcmp(name, nnp_trait_names[trait]) == 0) {
            (void)snprintf(wanted->of[trait], sizeof wanted->of[trait], "%s", value);
            return NNPOOL_OK;
        }
    }
    for (int i = 0; i < nnp_parameter_count; i++) {
        if (strcmp(name, nnp_parameters[i].name) == 0)
            return parse_value(value, &nnp_parameters[i], profile);
    }
    return NNP_FAIL(NNPOOL_INVALID, "\"%s\" is no parameter; nnpool-tune --show lists them", name);
}

static nnpool_status parse_heading(const char *line) {
    NNP_REQUIRE(strncmp(line, heading, strlen(heading)) == 0,
                "a profile is UTF-8 text that begins with \"%s %d\"", heading, VERSION);
    char *end;
    const long version = strtol(line + strlen(heading), &end, 10);
    NNP_REQUIRE(version >= 1 && !*end, "\"%s\" has no version such as %d", line, VERSION);
    return version <= VERSION ? NNPOOL_OK
                              : NNP_FAIL(NNPOOL_UNSUPPORTED,
                                         "the profile is of version %ld, and nnpool " NNPOOL_VERSION
                                         " reads up to %d",
                                         version, VERSION);
}

static nnpool_status parse_line(const char *text, size_t length, bool *has_heading,
                                nnp_traits *wanted, nnp_profile *profile) {
    char copy[LONGEST_LINE + 1];
    (void)snprintf(copy, sizeof copy, "%.*s", (int)lesser((int64_t)length, LONGEST_LINE), text);
    char *line = trimmed(copy);
    if (!*line || *line == '#')
        return NNPOOL_OK;
    NNP_REQUIRE(length <= LONGEST_LINE, "it is longer than %d bytes", LONGEST_LINE);
    if (*has_heading)
        return parse_setting(line, wanted, profile);
    *has_heading = true;
    return parse_heading(line);
}

nnpool_status nnp_parse_profile(const char *text, const char *origin, nnp_traits *wanted,
                                nnp_profile *profile) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        text += strlen(byte_order_mark);
    *wanted = (nnp_traits){0};
    bool has_heading = false;
    for (int number = 1; *text; number++) {
        const size_t length = strcspn(text, "\n");
        const nnpool_status status = parse_line(text, length, &has_heading, wanted, profile);
        if (status != NNPOOL_OK)
            return NNP_FAIL(status, "%s, line %d: %s", origin, number, nnpool_last_error());
        text += length + (text[length] == '\n');
    }
    NNP_REQUIRE(has_heading, "%s is empty: a profile begins with \"%s %d\"", origin, heading,
                VERSION);
    return NNPOOL_OK;
}

int nnp_first_mismatch(const nnp_traits *wanted, const nnp_traits *device) {
    int trait = 0;
    while (trait < NNP_TRAITS &&
           (!*wanted->of[trait] || strcmp(wanted->of[trait], device->of[trait]) == 0))
        trait++;
    return trait;
}

/* ---- Writing ---- */

void nnp_append_value(nnp_text *text, const nnp_profile *profile, const nnp_parameter *parameter) {
    if (parameter->kind != NNP_MENU) {
        nnp_append(text, "%d", *(const int *)nnp_field_of(profile, parameter));
        return;
    }
    const nnp_tile *tiles = ((const nnp_menu *)nnp_field_of(profile, parameter))->tiles;
    for (int i = 0; i < NNP_MENU_SIZE && tiles[i].along[AXIS_W]; i++)
        nnp_append(text, "%s%dx%dx%d", i ? " " : "", tiles[i].along[AXIS_D], tiles[i].along[AXIS_H],
                   tiles[i].along[AXIS_W]);
}

void nnp_append_profile(nnp_text *text, const nnp_traits *traits, const nnp_profile *profile,
                        const nnp_profile *base) {
    nnp_append(text, "%s %d\n", heading, VERSION);
    for (int trait = 0; trait < NNP_TRAITS; trait++) {
        if (*traits->of[trait])
            nnp_append(text, "%s = %s\n", nnp_trait_names[trait], traits->of[trait]);
    }
    nnp_append(text, "\n");
    for (const nnp_parameter *p = nnp_parameters; p < nnp_parameters + nnp_parameter_count; p++) {
        if (base &&
            memcmp(nnp_field_of(profile, p), nnp_field_of(base, p), nnp_field_bytes(p)) == 0)
            continue;
        if (!base)
            nnp_append(text, "# %s From %d to %d.\n", p->trade, p->least, p->most);
        nnp_append(text, "%s = ", p->name);
        nnp_append_value(text, profile, p);
        nnp_append(text, "\n");
    }
}

/* ---- Those that are built in. The tests see to it that they parse. ---- */

static nnp_traits traits_of(const nnp_built_in *built_in) {
    nnp_traits wanted;
    nnp_profile unused;
    nnp_parse_profile(built_in->text, built_in->name, &wanted, &unused);
    return wanted;
}

static int most_particular(const nnp_traits *wanted) {
    int trait = NNP_TRAITS - 1;
    while (trait > 0 && !*wanted->of[trait])
        trait--;
    return trait;
}

const char *nnp_profile_for(const nnp_traits *device, nnp_profile *profile) {
    const char *name = "default";
    *profile = nnp_default_profile;
    for (int trait = 0; trait < NNP_TRAITS; trait++) {
        for (const nnp_built_in *built_in = nnp_built_ins; built_in->name; built_in++) {
            nnp_traits wanted = traits_of(built_in);
            if (most_particular(&wanted) == trait &&
                nnp_first_mismatch(&wanted, device) == NNP_TRAITS) {
                nnp_parse_profile(built_in->text, built_in->name, &wanted, profile);
                name = built_in->name;
            }
        }
    }
    return name;
}

bool nnp_profile_named(const char *name, nnp_profile *profile) {
    nnp_traits device = {0};
    for (const nnp_built_in *built_in = nnp_built_ins; built_in->name; built_in++) {
        if (strcmp(built_in->name, name) == 0)
            device = traits_of(built_in);
    }
    return strcmp(nnp_profile_for(&device, profile), name) == 0;
}
