/* A program's symbolic sizes, and the conditions on them.
 *
 * A symbol is free (bound from an input's shape at each call) or computed from earlier ones. Sums
 * and products are kept as polynomials in a canonical form, and equal expressions are one symbol,
 * so `a == b` on two dimensions says that they are known to be equal. The functions of
 * <ambi/dims.h> use the table in ambi_context.symbols. */
#pragma once

#include <ambi/dims.h>

#include "base/containers.h"
#include "base/object.h"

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
    ambi_dim a, b;
    ambi_polynomial polynomial;
    char name[48];
} ambi_symbol;

typedef struct {
    ambi_dim a, b;
    bool equal; /* a == b; otherwise a <= b */
} ambi_condition;

typedef struct ambi_symbols {
    ambi_object object;
    AMBI_LIST(ambi_symbol) list;
    AMBI_LIST(ambi_condition) conditions;
    ambi_map by_hash, condition_by_hash;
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

/* Applies an operation to dimensions of which at least one is a symbol. */
ambi_dim ambi_symbol_combine(ambi_symbol_kind kind, ambi_dim a, ambi_dim b);

/* False if the condition is known not to hold. If it is open, it is added to the table. */
bool ambi_symbol_require(ambi_condition condition);

/* Given the free symbols' items of `sizes`, computes the others. They may themselves be symbols of
 * the thread's table. Fails if a condition does not hold. */
bool ambi_symbols_evaluate(const ambi_symbols *symbols, ambi_dim *sizes);

void ambi_dim_print(ambi_text *text, const ambi_symbols *symbols, ambi_dim dim);
