#include "parse.h"

#include "system/system.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

char *bench_next_field(char **rest, char separator) {
    char *field = *rest;
    if (!field)
        return NULL;
    char *end = strchr(field, separator);
    *rest = end ? end + 1 : NULL;
    if (!end)
        end = field + strlen(field);
    while (end > field && end[-1] == ' ')
        end--;
    *end = '\0';
    return field + strspn(field, " ");
}

bool bench_scan_number(const char **text, int64_t limit, int64_t *value) {
    if (!isdigit((unsigned char)**text))
        return false;
    for (*value = 0; isdigit((unsigned char)**text); ++*text) {
        const int digit = **text - '0';
        if (*value > (limit - digit) / 10)
            return false;
        *value = *value * 10 + digit;
    }
    return true;
}

nnpool_status bench_choose(const char *what, const char *word, const char *const *choices,
                           int *choice) {
    char list[256] = "";
    for (int i = 0; choices[i]; i++) {
        if (bench_equal_but_for_case(word, choices[i])) {
            *choice = i;
            return NNPOOL_OK;
        }
        const size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "", choices[i]);
    }
    return NNP_FAIL(NNPOOL_INVALID, "%s \"%s\" is not one of: %s", what, word, list);
}
