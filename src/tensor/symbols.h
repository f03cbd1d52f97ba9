/* A program's symbolic sizes, and the conditions on them.
 *
 * A symbol is free, or computed from earlier ones. A free one is bound from an input's shape at
 * each call, or else depends on data and is defined by a node's output. Sums and products are kept
 * as polynomials in a canonical form, and equal expressions are one symbol, so `a == b` on two
 * dimensions says that they are known to be equal. The functions of <ambi/dims.h> use the table in
 * ambi_context.symbols. */
#pragma once

#include <ambi/dims.h>

#include "base/containers.h"
#include "base/object.h"
#include "kernels/array.h"

/* In place of a size that has no value yet. */
#define AMBI_UNSET INT64_MAX

typedef enum {
    AMBI_SYMBOL_FREE,
    AMBI_SYMBOL_POLYNOMIAL,
    AMBI_SYMBOL_ADD, /* only where a polynomial would be too long */
    AMBI_SYMBOL_MULTIPLY,
    AMBI_SYMBOL_DIVIDE,
    AMBI_SYMBOL_MIN,
    AMBI_SYMBOL_MAX,
} ambi_symbol_kind;

enum { AMBI_MAX_FACTORS = 4, AMBI_MAX_TERMS = 8 };

typedef struct {
    int64_t coefficient;
    ambi_dim factors[AMBI_MAX_FACTORS]; /* symbols in ascending order, then zeros */
} ambi_term;

typedef struct {
    int64_t count;
    ambi_term terms[AMBI_MAX_TERMS];
} ambi_polynomial;

typedef struct {
    int64_t kind;
    int64_t nonnegative;
    int64_t from_data; /* no input's shape tells its value */
    int64_t newest;    /* the last free symbol that it depends on, as an index */
    ambi_dim a, b;     /* the operands; a free symbol is below `b`, unless that is 0 */
    ambi_polynomial polynomial;
    char name[48];
} ambi_symbol;

typedef struct {
    ambi_dim a, b;
    bool equal; /* a == b; otherwise a <= b */
    /* What its failure raises; ValueError for AMBI_OK. AMBI_CONVERSION_ERROR says that the eager
     * code might not fail: for an equality, where one size is 1 and would broadcast. */
    ambi_status status;
    const char *message; /* optional; static text for the failure */
    bool advisory; /* a node checks it if need be, but a capture for other sizes would do better */
} ambi_condition;

typedef struct {
    ambi_dim symbol;
    int64_t value;
} ambi_example;

typedef struct ambi_symbols {
    ambi_object object;
    AMBI_LIST(ambi_symbol) list;
    AMBI_LIST(ambi_condition) conditions; /* tested before each run, also of a nested program */
    AMBI_LIST(ambi_example) examples;     /* see examples.h */
    bool examples_decide;
    ambi_map by_hash, condition_by_hash;
    int named; /* how many symbols have been numbered for their names */
    /* While it is traced: appends a node that checks the condition, if it cannot be tested before a
     * run, and says whether it did. */
    bool (*defer)(ambi_condition condition);
} ambi_symbols;

static inline int ambi_symbol_index(ambi_dim symbol) {
    return (int)(symbol - INT64_MIN);
}

/* `dim` with a symbol replaced by its item of `sizes`, unless that is NULL. */
static inline ambi_dim ambi_dim_resolve(ambi_dim dim, const ambi_dim *sizes) {
    return sizes && ambi_dim_is_symbol(dim) ? sizes[ambi_symbol_index(dim)] : dim;
}

/* An empty table, or a copy. The caller owns it. */
ambi_symbols *ambi_symbols_new(const ambi_symbols *original);

/* Makes `symbols` the thread's table, and returns the one before. */
ambi_symbols *ambi_symbols_use(ambi_symbols *symbols);

/* The free symbol of this name; a new one for NULL. */
ambi_dim ambi_symbol_free(const char *name);

/* A new free symbol that depends on data. It is below `bound`, unless that is 0. */
ambi_dim ambi_symbol_from_data(ambi_dim bound);

/* A new free symbol with the name of one of another table. */
ambi_dim ambi_symbol_like(const ambi_symbol *other);

static inline bool ambi_is_free_symbol(const ambi_symbols *symbols, ambi_dim dim) {
    return ambi_dim_is_symbol(dim) &&
           symbols->list.at[ambi_symbol_index(dim)].kind == AMBI_SYMBOL_FREE;
}

/* These two are about the thread's table. A constant is neither. */
bool ambi_dim_is_from_data(ambi_dim dim);
bool ambi_dim_is_newer(ambi_dim dim, int count); /* than the table's first `count` symbols */

/* Of two sizes that must be equal, the one to go on with: a constant, or that of older symbols. */
ambi_dim ambi_dim_simpler(ambi_dim a, ambi_dim b);

/* Applies an operation to dimensions of which at least one is a symbol. */
ambi_dim ambi_symbol_combine(ambi_symbol_kind kind, ambi_dim a, ambi_dim b);

/* Whether the condition can be proved, or is in the thread's table. */
bool ambi_dim_holds(ambi_condition condition);

/* False if the condition is known not to hold. If it is open, the program will check it. */
bool ambi_dim_require(ambi_condition condition);

/* Adds a condition on the inputs' sizes to the table, even from inside a block. */
bool ambi_symbol_guard(ambi_condition condition);

/* Sets the item of `marks` for `dim`, and for each symbol that it is computed from. */
void ambi_symbols_mark(const ambi_symbols *symbols, bool *marks, ambi_dim dim);

void ambi_dim_print(ambi_text *text, const ambi_symbols *symbols, ambi_dim dim);

/* Values of symbols (sizes.c). They may themselves be symbols of the thread's table. */

/* An unset item for each symbol. It belongs to the scope. */
ambi_dim *ambi_sizes_new(const ambi_symbols *symbols);

/* Gives each unset free symbol in the shape of `type` the size that `given` has there. */
void ambi_sizes_learn(const ambi_symbols *symbols, ambi_dim *sizes, const ambi_array *type,
                      const ambi_array *given);

/* The value of a symbol that is not free; unset if an operand is. */
ambi_dim ambi_symbol_value(const ambi_symbol *symbol, const ambi_dim *sizes);

/* The value of `dim`, which is noted in `sizes` with those that it is computed from; or unset. */
ambi_dim ambi_sizes_find(const ambi_symbols *symbols, ambi_dim *sizes, ambi_dim dim);

/* Computes the unset symbols whose operands are set; with `marks`, only those marked. A division by
 * zero gives 0, as a condition reports it. */
void ambi_sizes_compute(const ambi_symbols *symbols, ambi_dim *sizes, const bool *marks);

/* Fails unless the table's conditions hold: the advisory ones, or the others. */
bool ambi_sizes_check(const ambi_symbols *symbols, const ambi_dim *sizes, bool advisory);

/* Records the error of a condition on constants that does not hold. */
void ambi_condition_fail(ambi_condition condition);
