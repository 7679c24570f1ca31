/* Every index layout, for converting and checking. Also compiles as C11. */
#ifndef NNP_KERNEL_NUMBERING_H
#define NNP_KERNEL_NUMBERING_H

#include "indices.h"

enum { ROW_MAJOR, COLUMN_MAJOR, IN_WINDOW };

/* An index is item * per_item + channel * per_channel + number * per_element, where the number is
 * the element's in its window or its plane. */
typedef struct {
    Coord order;   /* of the numbers */
    Coord numbers; /* how many there are */
    Coord per_item;
    Coord per_channel;
    Divider per_element;
} Numbering;

/* No layout lets this name an element. It becomes an unsigned type's largest value. */
enum { BAD_INDEX = -1 };

DEVICE i64 first_index(const Numbering *numbering, const Place *window) {
    return (i64)window->item * numbering->per_item + (i64)window->channel * numbering->per_channel;
}

/* The element that a window's index names, or false if it names none of that plane. */
DEVICE bool decode_index(const Pool *pool, const Numbering *numbering, const Place *window,
                         i64 index, Coord element[AXES]) {
    const u64 rest = (u64)index - (u64)first_index(numbering, window);
    if (rest >= (u64)numbering->numbers * (u64)numbering->per_element.value)
        return false;
    Coord number = (Coord)rest;
    if (take_digit(&number, numbering->per_element) != 0)
        return false;
    if (numbering->order != COLUMN_MAJOR)
        return find_element(pool, numbering->order == IN_WINDOW, window->at, number, element);
    UNROLL
    for (Turn a = 0; a < AXES; a++)
        element[a] = take_digit(&number, pool->axis[a].input);
    return true;
}

DEVICE i64 encode_index(const Pool *pool, const Numbering *numbering, const Place *window,
                        const Coord element[AXES]) {
    if (numbering->order == IN_WINDOW && !holds_element(pool, window->at, element))
        return BAD_INDEX;
    const Coord by_columns = (element[AXIS_W] * pool->axis[AXIS_H].input.value + element[AXIS_H]) *
                                 pool->axis[AXIS_D].input.value +
                             element[AXIS_D];
    const Coord number = numbering->order == COLUMN_MAJOR
                             ? by_columns
                             : index_of(pool, numbering->order == IN_WINDOW, window->at, element);
    return first_index(numbering, window) + (i64)number * numbering->per_element.value;
}

DEVICE i64 convert_index(const Pool *pool, const Numbering *from, const Numbering *to,
                         const Place *window, i64 index) {
    Coord element[AXES];
    return decode_index(pool, from, window, index, element)
               ? encode_index(pool, to, window, element)
               : BAD_INDEX;
}

/* The first bad index that part of a check has met. */
typedef struct {
    i64 position; /* in row-major order */
    i64 index;
} Finding;

DEVICE Finding no_finding(void) {
    const Finding none = {(i64)(~(u64)0 >> 1), 0};
    return none;
}

DEVICE Finding earlier_finding(Finding a, Finding b) {
    return b.position < a.position ? b : a;
}

/* With `held`, an index must also name an element that its window holds. */
DEVICE Finding check_index(const Pool *pool, const Numbering *numbering, bool held,
                           const Place *window, Coord channels, i64 index) {
    Coord element[AXES];
    if (decode_index(pool, numbering, window, index, element) &&
        (!held || holds_element(pool, window->at, element)))
        return no_finding();
    Finding finding = {(i64)window->item * channels + window->channel, index};
    UNROLL
    for (int a = 0; a < AXES; a++)
        finding.position = finding.position * pool->axis[a].output.value + window->at[a];
    return finding;
}

#endif
