/* llvmpipe, rusticl's CPU device, ends a work-item's loops after 65,535 turns in all. */
__kernel void probe(__global int *cell) {
    const int turns = cell[2] + 100000;
    int total = 0;
    for (int i = 0; i < turns; i++)
        total += 1 + cell[3 + i % 2];
    if (get_local_id(0) == 0) {
        cell[0] = total;
        cell[1] = turns;
    }
}
