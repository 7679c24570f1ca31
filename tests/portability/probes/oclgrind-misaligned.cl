/* Wrong on purpose, to show that Oclgrind is watching: the vector is not aligned. */
__kernel void probe(__global int *cell) {
    if (get_local_id(0) == 0)
        *(__global int4 *)(cell + 8) = *(__global int4 *)(cell + 3 + cell[2]);
}
