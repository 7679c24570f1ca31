#include "trials.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

static const char spaces[] = " \t\r\n";

#define KEY(name, field) \
    { name "=", offsetof(nnp_tuning, field) }

static const struct {
    const char *prefix;
    size_t offset;
} keys[] = {KEY("mapping", mapping),  KEY("routine", routine),   KEY("components", components),
            KEY("d", tile[AXIS_D]),   KEY("h", tile[AXIS_H]),    KEY("w", tile[AXIS_W]),
            KEY("group", group_size), KEY("local", local_bytes), KEY("chunk", chunk),
            KEY("strip", strip),      KEY("team", team),         KEY("parts", parts),
            KEY("span", span),        KEY("resident", resident), KEY("long_coords", long_coords)};

static nnpool_status read_setting(const char *word, nnp_tuning *tuning) {
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        const size_t length = strlen(keys[i].prefix);
        if (strncmp(word, keys[i].prefix, length) != 0)
            continue;
        char *end;
        const long value = strtol(word + length, &end, 10);
        NNP_REQUIRE(!*end && value >= 0 && value <= 1 << 20, "%s needs a small number", word);
        *(int *)((char *)tuning + keys[i].offset) = (int)value;
        return NNPOOL_OK;
    }
    return NNP_FAIL(NNPOOL_INVALID, "%s sets no known key", word);
}

static nnpool_status read_trial(char *line, const bench_cells *cells, tune_trial *trial) {
    *trial = (tune_trial){0};
    snprintf(trial->line, sizeof trial->line, "%.*s", (int)strcspn(line, "\r\n"), line);
    char *settings = NULL;
    for (size_t i = 0; i < cells->count && !settings; i++) {
        const bench_label label = bench_cell_label(&cells->items[i]);
        const size_t length = strlen(label.text);
        if (strncmp(line, label.text, length) == 0 && strchr(spaces, line[length])) {
            trial->cell = cells->items[i];
            settings = line + length;
        }
    }
    NNP_REQUIRE(settings, "\"%s\" begins with none of the selected cells", trial->line);
    char *rest = NULL;
    for (char *word = strtok_r(settings, spaces, &rest); word; word = strtok_r(NULL, spaces, &rest))
        NNP_TRY(read_setting(word, &trial->tuning));
    return NNPOOL_OK;
}

nnpool_status tune_read_trials(FILE *in, const bench_cells *cells, tune_trials *trials) {
    char line[sizeof trials->items->line];
    for (size_t number = 1; fgets(line, sizeof line, in); number++) {
        if (line[strspn(line, spaces)] == '\0')
            continue;
        tune_trial *items = realloc(trials->items, (trials->count + 1) * sizeof *items);
        if (!items)
            return NNP_FAIL_NO_MEMORY("the trials");
        trials->items = items;
        if (read_trial(line, cells, &items[trials->count++]) != NNPOOL_OK)
            return NNP_FAIL(NNPOOL_INVALID, "line %zu: %s", number, nnpool_last_error());
    }
    return NNPOOL_OK;
}
