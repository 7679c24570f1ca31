/* rusticl 26.2 on llvmpipe takes fma() from libclc, and cannot link that of LLVM 22. */
__kernel void probe(__global int *cell) {
    const float two = cell[2] + 2;
    cell[0] = fma(two, two, two);
    cell[1] = 6;
}
