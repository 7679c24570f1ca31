#include "flags.h"

#include <stdlib.h>
#include <string.h>

void bench_print_flags(FILE *out, const bench_flag *flags) {
    for (const bench_flag *f = flags; f->name; f++) {
        if (f->heading)
            fprintf(out, "\n%s:\n", f->heading);
        fprintf(out, "  %s %-*s %s\n", f->name, 19 - (int)strlen(f->name), f->value ? f->value : "",
                f->help);
    }
}

static const bench_flag *find_flag(const bench_flag *flags, const char *argument) {
    const size_t length = strcspn(argument, "=");
    for (const bench_flag *f = flags; f->name; f++)
        if (strlen(f->name) == length && strncmp(f->name, argument, length) == 0)
            return f;
    return NULL;
}

/* Not getopt_long: it takes abbreviations, which any flag added later would break. */
nnpool_status bench_collect_flags(const bench_flag *flags, int argc, const char *const *argv,
                                  const char **given) {
    for (int i = 1; i < argc; i++) {
        const bench_flag *f = find_flag(flags, strcmp(argv[i], "-h") == 0 ? "--help" : argv[i]);
        if (!f)
            return NNP_FAIL(NNPOOL_INVALID, "unknown argument \"%s\"; --help lists them", argv[i]);
        if (given[f->id])
            return NNP_FAIL(NNPOOL_INVALID, "%s is given twice", f->name);
        const char *equals = strchr(argv[i], '=');
        if (!f->value && equals)
            return NNP_FAIL(NNPOOL_INVALID, "%s takes no value", f->name);
        if (f->value && !equals && (i + 1 == argc || strncmp(argv[i + 1], "--", 2) == 0))
            return NNP_FAIL(NNPOOL_INVALID, "%s needs a value; --help explains it", f->name);
        given[f->id] = !f->value ? "" : equals ? equals + 1 : argv[++i];
    }
    return NNPOOL_OK;
}

nnpool_status bench_parse_set(const char *flag, const char *text, const char *const *choices,
                              unsigned *mask) {
    char *copy = strdup(text), *rest = copy;
    nnpool_status status = copy ? NNPOOL_OK : NNP_FAIL_NO_MEMORY("a list");
    *mask = 0;
    for (const char *word; status == NNPOOL_OK && (word = bench_next_field(&rest, ','));) {
        int choice = 0;
        status = bench_choose(flag, word, choices, &choice);
        *mask |= 1u << choice;
    }
    free(copy);
    return status;
}

nnpool_status bench_parse_number(const char *flag, const char *text, int least, int most,
                                 int64_t *number) {
    const char *rest = text;
    if (bench_scan_number(&rest, most, number) && *rest == '\0' && *number >= least)
        return NNPOOL_OK;
    return NNP_FAIL(NNPOOL_INVALID, "%s \"%s\" is not a whole number from %d to %d", flag, text,
                    least, most);
}
