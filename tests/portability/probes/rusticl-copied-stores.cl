/* rusticl 25.0 does not count the copying of a struct as reading it. It unrolls the loop, and drops
 * the stores that make the first pair, since those of the second overwrite them. */
typedef struct {
    int first;
    int second;
} Pair;

static Pair pair_of(int first, int second) {
    const Pair pair = {first, second};
    return pair;
}

__kernel void probe(__global int *cell) {
    const int zero = cell[2];
    Pair pairs[2];
    for (int i = 0; i < 2; i++)
        pairs[i] = pair_of(zero + i + 1, zero + i + 3);
    if (get_local_id(0) == 0) {
        cell[0] = pairs[zero].second;
        cell[1] = 3;
    }
}
