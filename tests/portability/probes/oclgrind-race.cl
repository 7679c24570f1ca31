/* Wrong on purpose, to show that Oclgrind is watching: no barrier parts the write from the read. */
__kernel void probe(__global int *cell) {
    __local int shared[2];
    shared[get_local_id(0)] = 1;
    cell[2 + get_local_id(0)] = shared[1 - get_local_id(0)];
}
