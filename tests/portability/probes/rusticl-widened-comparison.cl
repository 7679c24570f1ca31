/* rusticl 22.3 loses the sign when it compares a widened int with a constant. */
__kernel void probe(__global int *cell) {
    const int minus_one = cell[2] - 1;
    if (get_local_id(0) == 0) {
        cell[0] = (long)minus_one < 0;
        cell[1] = 1;
    }
}
