/* The loops for elements of type T, in the table that LOOPS_OF declares. TAKES says which rows
 * get one, EXPRESSION picks their column, and NORMAL is applied to what is loaded and stored. */

#define OPERAND(pointer) ((T)NORMAL(((const T *)(pointer))[i]))
#define STORE_SAME(value) (((T *)out)[i] = (T)NORMAL(value))
#define STORE_TEST(value)                                                                          \
    (path != STORE_MASK ? (void)(((u8 *)out)[i] = (value) != 0)                                    \
     : sizeof(T) == 4   ? (void)(((i32 *)out)[i] = (value) ? -1 : 0)                               \
                        : (void)(((i64 *)out)[i] = (value) ? -1 : 0))
#define MAP_SAME(element, arity, paths) map_##paths(element, arity, LOOP_ARGUMENTS)
#define MAP_TEST(element, arity, paths) map_tests(element, arity, sizeof(T), LOOP_ARGUMENTS)
#define TYPE_SAME T
#define TYPE_TEST i32
#define SECOND_1 0
#define SECOND_2 OPERAND(b)

#define ROW(name, arity, kinds, result, front, cost, paths, real, integer, complex, ...)           \
    AMBI_INLINE i32 AMBI_JOIN(element_##name, T)(ELEMENT_PARAMETERS) {                             \
        T x UNUSED = OPERAND(a), y UNUSED = SECOND_##arity;                                        \
        i32 rare = 0;                                                                              \
        TYPE_##result value = (TYPE_##result)(EXPRESSION(real, integer, complex));                 \
        if (path != PATH_PROBE)                                                                    \
            STORE_##result(value);                                                                 \
        return rare;                                                                               \
    }                                                                                              \
    static void AMBI_JOIN(loop_##name, T)(LOOP_PARAMETERS) {                                       \
        MAP_##result(AMBI_JOIN(element_##name, T), arity, paths);                                  \
    }
#include "kernels/elementwise.def"

AMBI_INLINE i32 AMBI_JOIN(element_where, T)(ELEMENT_PARAMETERS) {
    T chosen = OPERAND(b), other = OPERAND(c);
    ((T *)out)[i] = (T)(((const u8 *)a)[i] ? chosen : other);
    return 0;
}

static void AMBI_JOIN(loop_where, T)(LOOP_PARAMETERS) {
    map_1(AMBI_JOIN(element_where, T), 3, LOOP_ARGUMENTS);
}

AMBI_INLINE i32 AMBI_JOIN(element_clip, T)(ELEMENT_PARAMETERS) {
    T x UNUSED = OPERAND(a), y UNUSED = OPERAND(b), w UNUSED = OPERAND(c);
    ((T *)out)[i] = (T)EXPRESSION(AMBI_CLIP_REAL, AMBI_CLIP_INTEGER, 0);
    return 0;
}

static void AMBI_JOIN(loop_clip, T)(LOOP_PARAMETERS) {
    map_1(AMBI_JOIN(element_clip, T), 3, LOOP_ARGUMENTS);
}

#ifdef DIVIDES_BY_PRODUCTS
#include "kernels/simd/elementwise_quotient.inc"
#endif

LOOPS_OF(T) = {
#ifdef DIVIDES_BY_PRODUCTS
    .by_one_number = {AMBI_JOIN(loop_quotient_by_one_number, T),
                      AMBI_JOIN(loop_remainder_by_one_number, T)},
#endif
    .value =
        {
#define ROW(name, arity, kinds, result, front, cost, ...)                                          \
    TAKES(kinds, cost) ? AMBI_JOIN(loop_##name, T) : NULL,
#include "kernels/elementwise.def"
        },
    .where = AMBI_JOIN(loop_where, T),
    .clip = TAKES(AMBI_ORDERED, 1) ? AMBI_JOIN(loop_clip, T) : NULL,
};

#undef T
#undef DIVIDES_BY_PRODUCTS
