/* The sums of dots.c, for elements of type T. */

#define NAME(f) AMBI_JOIN(f, T)

static void NAME(add_products)(void *restrict sums, const void *a, const void *b, int64_t rows,
                               int64_t width) {
    for (int64_t i = 0; i < rows * width; i += width)
        for (int64_t j = 0; j < width; j++)
            ((T *)sums)[j] += ((const T *)a)[i + j] * ((const T *)b)[i + j];
}

static void NAME(add_dot)(void *sum, const void *a, const void *b, int64_t count) {
    const T *x = a, *y = b;
    T lanes[LANES] = {0};
    int64_t whole = count / LANES * LANES;
    NAME(add_products)(lanes, x, y, count / LANES, LANES);
    NAME(add_products)(lanes, x + whole, y + whole, 1, count - whole);
    for (int lane = 0; lane < LANES; lane++)
        *(T *)sum += lanes[lane];
}

static const arithmetic NAME(arithmetic) = {NAME(add_products), NAME(add_dot)};

#undef NAME
#undef T
