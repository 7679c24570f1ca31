#include "patches.h"

/* A pixel's channels may end in a vector that overlaps the one before. */
static int64_t vectors_per_unit(const nnp_frame *frame, int lanes) {
    return nnp_has_lanes_along_rows(frame) ? 1 : ceil_div(frame->results.of[DIM_CHANNEL], lanes);
}

static void count_most(const nnp_frame *frame, const nnp_patterns *patterns,
                       const nnp_piece *largest, int64_t *patches, int64_t *groups) {
    int64_t vectors = largest->count[DIM_PLANE] * vectors_per_unit(frame, patterns->place_lanes);
    *patches = 1;
    for (int a = 0; a < AXES; a++) {
        *patches *= lesser(patterns->axis[a].kind_count, largest->count[nnp_dim_of(a)]);
        vectors *= largest->count[nnp_dim_of(a)];
    }
    *groups = vectors / NNP_GROUP_PLACES + *patches;
}

static int64_t cover_bytes(int64_t patches, int64_t groups) {
    return patches * (int64_t)sizeof(nnp_patch) + groups * (int64_t)sizeof(nnp_group);
}

int64_t nnp_covers_bytes(const nnp_frame *frame, const nnp_patterns *patterns,
                         const nnp_piece *largest) {
    int64_t patches, groups;
    count_most(frame, patterns, largest, &patches, &groups);
    return (int64_t)sizeof(nnp_covers) + NNP_KEPT_COVERS * cover_bytes(patches, groups);
}

void nnp_begin_covers(const nnp_frame *frame, const nnp_patterns *patterns,
                      const nnp_piece *largest, nnp_covers *covers) {
    covers->made = 0;
    count_most(frame, patterns, largest, &covers->most_patches, &covers->most_groups);
}

/* Evenly spaced vectors, and the first one's place. */
typedef struct series {
    int64_t count;
    int64_t to, from, key;
    int64_t to_step, from_step, key_step;
} series;

/* The units of a kind that lie in a piece. Their count may be below 0. */
static series part_of(const nnp_sorted_axis *axis, const nnp_kind *kind, int64_t first,
                      int64_t count) {
    const Divider period = plain_divider(axis->period);
    const int64_t skipped = divide_up(greater(first - kind->unit, 0), period);
    const int64_t end = divide_up(greater(first + count - kind->unit, 0), period);
    const int64_t unit = kind->unit + skipped * axis->period;
    const int64_t periods = divide(unit, period) - divide(first, period);
    return (series){lesser(end, kind->units) - skipped,
                    (unit - first) * axis->unit_results,
                    periods * axis->from_step,
                    periods * axis->key_step,
                    axis->period * axis->unit_results,
                    axis->from_step,
                    axis->key_step};
}

typedef struct draft {
    const nnp_patterns *patterns;
    const nnp_piece *piece;
    series along[DIM_CHANNEL];
    int64_t vectors, last_vector; /* of a unit, and where its last one begins */
    nnp_cover *cover;
    nnp_group *groups;
    size_t listed; /* vectors in those */
} draft;

static void list_vector(draft *d, int64_t to, int64_t from, int64_t key) {
    nnp_group *group = &d->groups[d->listed / NNP_GROUP_PLACES];
    const size_t v = d->listed++ % NNP_GROUP_PLACES;
    group->to[v] = (uint32_t)to;
    group->from[v] = (uint32_t)from;
    group->key[v] = (int32_t)key;
}

static void list_row(draft *d, int64_t to, int64_t from, int64_t key) {
    const series w = d->along[DIM_W];
    for (int64_t x = 0; x < w.count; x++) {
        for (int64_t v = 0; v < d->vectors; v++) {
            const int64_t channel = lesser(v * d->patterns->place_lanes, d->last_vector);
            list_vector(d, to + x * w.to_step + channel, from + x * w.from_step + channel,
                        key + x * w.key_step);
        }
    }
}

static void list_vectors(draft *d) {
    const series *s = d->along;
    for (int64_t row = 0; row < s[DIM_PLANE].count * s[DIM_D].count * s[DIM_H].count; row++) {
        int64_t rest = row, to = s[DIM_W].to, from = s[DIM_W].from, key = s[DIM_W].key;
        for (int dim = DIM_H; dim >= DIM_PLANE; dim--) {
            const int64_t turn = take_digit(&rest, plain_divider(s[dim].count));
            to += s[dim].to + turn * s[dim].to_step;
            from += s[dim].from + turn * s[dim].from_step;
            key += s[dim].key + turn * s[dim].key_step;
        }
        list_row(d, to, from, key);
    }
}

/* A last group is filled up with repeats, in pairs if it can, since a pair may be a cache line. */
static void add_patch(draft *d, const nnp_pattern *pattern) {
    const nnp_group *first = d->groups + d->listed / NNP_GROUP_PLACES;
    list_vectors(d);
    const nnp_group *last = d->groups + (d->listed - 1) / NNP_GROUP_PLACES;
    for (const size_t back = 2 - d->listed % 2; d->listed % NNP_GROUP_PLACES != 0;) {
        const size_t v = d->listed % NNP_GROUP_PLACES - back;
        list_vector(d, last->to[v], last->from[v], last->key[v]);
    }
    d->cover->patches[d->cover->patch_count++] = (nnp_patch){pattern, first, last + 1};
}

/* Returns whether the piece has any units of the axis's kind with that number. */
static bool turn_to_kind(draft *d, int a, int number) {
    const nnp_sorted_axis *axis = &d->patterns->axis[a];
    const int dim = nnp_dim_of(a);
    d->along[dim] = part_of(axis, &axis->kinds[number], d->piece->first[dim], d->piece->count[dim]);
    return d->along[dim].count > 0;
}

static void add_patches(draft *d) {
    const nnp_patterns *p = d->patterns;
    const int rows = p->axis[AXIS_H].kind_count, columns = p->axis[AXIS_W].kind_count;
    for (int z = 0; z < p->axis[AXIS_D].kind_count; z++) {
        if (!turn_to_kind(d, AXIS_D, z))
            continue;
        for (int y = 0; y < rows; y++) {
            if (!turn_to_kind(d, AXIS_H, y))
                continue;
            for (int x = 0; x < columns; x++) {
                if (turn_to_kind(d, AXIS_W, x))
                    add_patch(d, &p->of_kinds[(((int64_t)z * rows + y) * columns + x) * p->phases]);
            }
        }
    }
}

/* It takes the place of the oldest. */
static nnp_cover *new_cover(const nnp_frame *frame, const nnp_patterns *patterns,
                            const nnp_piece *piece, nnp_covers *covers) {
    const int64_t number = covers->made++ % NNP_KEPT_COVERS;
    nnp_cover *cover = &covers->kept[number];
    cover->patch_count = 0;
    cover->patches = (nnp_patch *)((char *)(covers + 1) +
                                   number * cover_bytes(covers->most_patches, covers->most_groups));
    draft d = {.patterns = patterns,
               .piece = piece,
               .along = {{.count = piece->count[DIM_PLANE],
                          .to_step = frame->tensor[RESULT].stride[DIM_PLANE],
                          .from_step = frame->tensor[SOURCE].stride[DIM_PLANE]}},
               .vectors = vectors_per_unit(frame, patterns->place_lanes),
               .last_vector = greater(frame->results.of[DIM_CHANNEL] - patterns->place_lanes, 0),
               .cover = cover,
               .groups = (nnp_group *)(cover->patches + covers->most_patches)};
    add_patches(&d);
    cover->group_count = (int64_t)(d.listed / NNP_GROUP_PLACES);
    return cover;
}

int64_t nnp_cover_piece(const nnp_frame *frame, const nnp_patterns *patterns,
                        const nnp_piece *piece, nnp_covers *covers, nnp_stencil *stencil) {
    int64_t likeness[DIM_CHANNEL] = {piece->count[DIM_PLANE]};
    stencil->from = piece->first[DIM_PLANE] * frame->tensor[SOURCE].stride[DIM_PLANE];
    stencil->key = 0;
    for (int a = 0; a < AXES; a++) {
        const nnp_sorted_axis *axis = &patterns->axis[a];
        const int64_t first = piece->first[nnp_dim_of(a)],
                      end = first + piece->count[nnp_dim_of(a)];
        const int64_t periods = axis->period == 1 ? first : first / axis->period;
        const bool inner =
            first >= axis->uncut.first && end <= axis->uncut.end && end < axis->units;
        likeness[nnp_dim_of(a)] = inner ? first - periods * axis->period : ~first;
        stencil->from += periods * axis->from_step;
        stencil->key += periods * axis->key_step;
    }
    nnp_cover *cover = covers->kept, *end = cover + lesser(covers->made, NNP_KEPT_COVERS);
    while (cover < end && memcmp(cover->likeness, likeness, sizeof likeness) != 0)
        cover++;
    if (cover == end) {
        cover = new_cover(frame, patterns, piece, covers);
        memcpy(cover->likeness, likeness, sizeof likeness);
    }
    stencil->patches = cover->patches;
    stencil->patch_count = cover->patch_count;
    return cover->group_count;
}
