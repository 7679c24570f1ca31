/* rusticl 22.3 leaves the padding at a struct's end out of its size, and so copies it wrongly. */
typedef struct {
    __global int *base;
    int step;
} Cursor;

static Cursor cursor_at(__global int *base, int step) {
    const Cursor cursor = {base, step};
    return cursor;
}

__kernel void probe(__global int *cell) {
    Cursor cursors[3];
    for (int i = 0; i < 3; i++)
        cursors[i] = cursor_at(cell + i, i);
    if (get_local_id(0) == 0) {
        cell[0] = cursors[1].base == cell + 1;
        cell[1] = 1;
    }
}
