#include "tensor/symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static void destroy_symbols(void *self) {
    ambi_symbols *symbols = self;
    free(symbols->list.at);
    free(symbols->conditions.at);
    ambi_map_free(&symbols->by_hash);
    ambi_map_free(&symbols->condition_by_hash);
}

static ambi_dim intern(ambi_symbols *symbols, const ambi_symbol *symbol) {
    uint64_t hash = ambi_hash(0, symbol, sizeof *symbol);
    int index = ambi_map_get(&symbols->by_hash, hash);
    if (index >= 0 && memcmp(&symbols->list.at[index], symbol, sizeof *symbol) == 0)
        return INT64_MIN + index;
    index = symbols->list.count;
    if (!AMBI_PUSH(symbols->list, *symbol))
        return 1;
    ambi_map_set(&symbols->by_hash, hash, index);
    return INT64_MIN + index;
}

static bool add_condition(ambi_symbols *symbols, ambi_condition condition) {
    uint64_t hash =
        ambi_hash(condition.equal, (ambi_dim[]){condition.a, condition.b}, 2 * sizeof(ambi_dim));
    int index = ambi_map_get(&symbols->condition_by_hash, hash);
    const ambi_condition *known = index < 0 ? NULL : &symbols->conditions.at[index];
    if (known && known->a == condition.a && known->b == condition.b &&
        known->equal == condition.equal)
        return true;
    return AMBI_PUSH(symbols->conditions, condition) &&
           ambi_map_set(&symbols->condition_by_hash, hash, symbols->conditions.count - 1);
}

ambi_symbols *ambi_symbols_new(const ambi_symbols *original) {
    ambi_symbols *symbols = ambi_object_new(sizeof *symbols, destroy_symbols);
    if (!symbols || !original)
        return symbols;
    for (int i = 0; i < original->list.count; i++)
        intern(symbols, &original->list.at[i]);
    for (int i = 0; i < original->conditions.count; i++)
        add_condition(symbols, original->conditions.at[i]);
    return symbols;
}

ambi_symbols *ambi_symbols_use(ambi_symbols *symbols) {
    ambi_symbols *previous = ambi_context.symbols;
    ambi_context.symbols = symbols;
    return previous;
}

ambi_dim ambi_symbol_free(const char *name) {
    ambi_symbols *symbols = ambi_context.symbols;
    ambi_symbol symbol = {.kind = AMBI_SYMBOL_FREE, .nonnegative = true};
    if (!name) {
        symbol.a = symbols->list.count + 1; /* so that no name given later means the same */
        snprintf(symbol.name, sizeof symbol.name, "size%d", symbols->list.count);
    } else if (snprintf(symbol.name, sizeof symbol.name, "%s", name) >= (int)sizeof symbol.name) {
        ambi_fail(AMBI_VALUE_ERROR, "the name of a size has at most %zu bytes: '%s'",
                  sizeof symbol.name - 1, name);
    }
    return intern(symbols, &symbol);
}

static bool belongs_to(const ambi_symbols *symbols, ambi_dim dim) {
    return symbols && dim - INT64_MIN < symbols->list.count;
}

static bool is_usable(ambi_dim dim) {
    if (ambi_dim_is_symbol(dim) && !belongs_to(ambi_context.symbols, dim))
        ambi_fail(AMBI_CONVERSION_ERROR, "a symbolic size was used outside the trace that made it");
    return ambi_ok();
}

static const ambi_symbol *symbol_of(ambi_dim dim) {
    return &ambi_context.symbols->list.at[ambi_symbol_index(dim)];
}

static bool is_nonnegative(ambi_dim dim) {
    return ambi_dim_is_symbol(dim) ? symbol_of(dim)->nonnegative : dim >= 0;
}

/* Polynomials */

static ambi_polynomial expand(ambi_dim dim) {
    if (!ambi_dim_is_symbol(dim))
        return (ambi_polynomial){dim != 0, {{dim, {0}}}};
    if (symbol_of(dim)->kind == AMBI_SYMBOL_POLYNOMIAL)
        return symbol_of(dim)->polynomial;
    return (ambi_polynomial){1, {{1, {dim}}}};
}

static ambi_dim collapse(const ambi_polynomial *polynomial) {
    const ambi_term *first = polynomial->terms;
    if (polynomial->count == 0)
        return 0;
    if (polynomial->count == 1 && !first->factors[0])
        return first->coefficient;
    if (polynomial->count == 1 && first->coefficient == 1 && !first->factors[1])
        return first->factors[0];
    ambi_symbol symbol = {.kind = AMBI_SYMBOL_POLYNOMIAL, .nonnegative = true};
    for (int i = 0; i < polynomial->count; i++) {
        const ambi_term *term = &polynomial->terms[i];
        symbol.polynomial.terms[symbol.polynomial.count++] = *term;
        symbol.nonnegative &= term->coefficient > 0;
        for (int f = 0; f < AMBI_MAX_FACTORS; f++)
            symbol.nonnegative &= is_nonnegative(term->factors[f]);
    }
    return intern(ambi_context.symbols, &symbol);
}

static int compare_terms(const ambi_term *a, const ambi_term *b) {
    for (int f = 0; f < AMBI_MAX_FACTORS; f++)
        if (a->factors[f] != b->factors[f])
            return a->factors[f] < b->factors[f] ? -1 : 1;
    return 0;
}

/* Keeps the terms in order and non-zero. False if there is no room. */
static bool add_term(ambi_polynomial *sum, ambi_term term) {
    int64_t at = 0;
    while (at < sum->count && compare_terms(&sum->terms[at], &term) < 0)
        at++;
    ambi_term *place = &sum->terms[at];
    if (at < sum->count && compare_terms(place, &term) == 0) {
        place->coefficient = ambi_dim_add(place->coefficient, term.coefficient);
        if (place->coefficient == 0)
            memmove(place, place + 1, (size_t)(--sum->count - at) * sizeof term);
    } else if (term.coefficient != 0) {
        if (sum->count == AMBI_MAX_TERMS)
            return false;
        memmove(place + 1, place, (size_t)(sum->count++ - at) * sizeof term);
        *place = term;
    }
    return true;
}

static bool multiply_term(ambi_term *product, const ambi_term *by) {
    product->coefficient = ambi_dim_multiply(product->coefficient, by->coefficient);
    for (int f = 0; f < AMBI_MAX_FACTORS && by->factors[f]; f++) {
        int at = AMBI_MAX_FACTORS - 1;
        if (product->factors[at])
            return false;
        for (; at > 0 && product->factors[at - 1] > by->factors[f]; at--)
            product->factors[at] = product->factors[at - 1];
        product->factors[at] = by->factors[f];
    }
    return true;
}

/* False unless the division is exact. */
static bool divide_term(ambi_term *quotient, const ambi_term *by) {
    ambi_term rest = {quotient->coefficient / by->coefficient, {0}};
    int matched = 0, kept = 0;
    for (int f = 0; f < AMBI_MAX_FACTORS && quotient->factors[f]; f++) {
        if (quotient->factors[f] == by->factors[matched])
            matched++;
        else
            rest.factors[kept++] = quotient->factors[f];
    }
    if (quotient->coefficient % by->coefficient ||
        (matched < AMBI_MAX_FACTORS && by->factors[matched]))
        return false;
    *quotient = rest;
    return true;
}

static ambi_dim opaque(ambi_symbol_kind kind, ambi_dim a, ambi_dim b) {
    ambi_symbol symbol = {.kind = kind, .a = a, .b = b};
    if (kind != AMBI_SYMBOL_DIVIDE && a > b) {
        symbol.a = b;
        symbol.b = a;
    }
    symbol.nonnegative = kind == AMBI_SYMBOL_MAX ? is_nonnegative(a) || is_nonnegative(b)
                                                 : is_nonnegative(a) && is_nonnegative(b);
    return intern(ambi_context.symbols, &symbol);
}

static ambi_dim add(ambi_dim a, ambi_dim b) {
    ambi_polynomial sum = expand(a), other = expand(b);
    for (int i = 0; i < other.count; i++)
        if (!add_term(&sum, other.terms[i]))
            return opaque(AMBI_SYMBOL_ADD, a, b);
    return collapse(&sum);
}

static ambi_dim multiply(ambi_dim a, ambi_dim b) {
    ambi_polynomial left = expand(a), right = expand(b), product = {0};
    for (int i = 0; i < left.count; i++) {
        for (int j = 0; j < right.count; j++) {
            ambi_term term = left.terms[i];
            if (!multiply_term(&term, &right.terms[j]) || !add_term(&product, term))
                return opaque(AMBI_SYMBOL_MULTIPLY, a, b);
        }
    }
    return collapse(&product);
}

/* floor((q * b + r) / b) is q + floor(r / b), so the terms that b divides come out. */
static ambi_dim divide(ambi_dim a, ambi_dim b) {
    ambi_polynomial dividend = expand(a), divisor = expand(b), quotient = {0}, rest = {0};
    if (a == b)
        return 1;
    if (divisor.count != 1)
        return opaque(AMBI_SYMBOL_DIVIDE, a, b);
    for (int i = 0; i < dividend.count; i++) {
        ambi_term term = dividend.terms[i];
        bool exact = divide_term(&term, divisor.terms);
        add_term(exact ? &quotient : &rest, term);
    }
    ambi_dim whole = collapse(&quotient), remainder = collapse(&rest);
    if (remainder == 0)
        return whole;
    bool constant = !ambi_dim_is_symbol(remainder) && !ambi_dim_is_symbol(b);
    return ambi_dim_add(whole, constant ? ambi_dim_divide(remainder, b)
                                        : opaque(AMBI_SYMBOL_DIVIDE, remainder, b));
}

static bool is_at_most(ambi_dim a, ambi_dim b) {
    if (ambi_dim_is_symbol(a) && symbol_of(a)->kind == AMBI_SYMBOL_MIN &&
        (symbol_of(a)->a == b || symbol_of(a)->b == b))
        return true;
    return is_nonnegative(ambi_dim_subtract(b, a));
}

ambi_dim ambi_symbol_combine(ambi_symbol_kind kind, ambi_dim a, ambi_dim b) {
    if (!is_usable(a) || !is_usable(b))
        return 1;
    if (kind == AMBI_SYMBOL_ADD)
        return add(a, b);
    if (kind == AMBI_SYMBOL_MULTIPLY)
        return multiply(a, b);
    if (kind == AMBI_SYMBOL_DIVIDE)
        return divide(a, b);
    if (is_at_most(a, b))
        return kind == AMBI_SYMBOL_MIN ? a : b;
    if (is_at_most(b, a))
        return kind == AMBI_SYMBOL_MIN ? b : a;
    return opaque(kind, a, b);
}

bool ambi_symbol_require(ambi_condition condition) {
    ambi_dim a = condition.a, b = condition.b;
    if (!is_usable(a) || !is_usable(b) || is_at_most(ambi_dim_add(b, 1), a) ||
        (condition.equal && is_at_most(ambi_dim_add(a, 1), b)))
        return false;
    return (!condition.equal && is_at_most(a, b)) || add_condition(ambi_context.symbols, condition);
}

/* Evaluating and printing */

static const struct {
    const char *name;
    ambi_dim (*compute)(ambi_dim, ambi_dim);
} operations[] = {
    [AMBI_SYMBOL_ADD] = {"add", ambi_dim_add},
    [AMBI_SYMBOL_MULTIPLY] = {"multiply", ambi_dim_multiply},
    [AMBI_SYMBOL_DIVIDE] = {"floor_divide", ambi_dim_divide},
    [AMBI_SYMBOL_MIN] = {"min", ambi_dim_min},
    [AMBI_SYMBOL_MAX] = {"max", ambi_dim_max},
};

static ambi_dim evaluate_polynomial(const ambi_polynomial *polynomial, const ambi_dim *sizes) {
    ambi_dim sum = 0;
    for (const ambi_term *term = polynomial->terms; term < polynomial->terms + polynomial->count;
         term++) {
        ambi_dim product = term->coefficient;
        for (int f = 0; f < AMBI_MAX_FACTORS && term->factors[f]; f++)
            product = ambi_dim_multiply(product, ambi_dim_resolve(term->factors[f], sizes));
        sum = ambi_dim_add(sum, product);
    }
    return sum;
}

static void report(const ambi_symbols *symbols, const ambi_condition *condition,
                   const ambi_dim *sizes) {
    const char *relation = condition->equal ? "==" : "<=";
    ambi_text text = {0};
    ambi_dim_print(&text, symbols, condition->a);
    ambi_print(&text, " %s ", relation);
    ambi_dim_print(&text, symbols, condition->b);
    ambi_print(&text, ", but they are ");
    ambi_dim_print(&text, ambi_context.symbols, ambi_dim_resolve(condition->a, sizes));
    ambi_print(&text, " and ");
    ambi_dim_print(&text, ambi_context.symbols, ambi_dim_resolve(condition->b, sizes));
    ambi_fail(AMBI_VALUE_ERROR, "the program needs sizes with %s", ambi_text_finish(&text));
}

bool ambi_symbols_evaluate(const ambi_symbols *symbols, ambi_dim *sizes) {
    for (int i = 0; i < symbols->list.count; i++) {
        const ambi_symbol *symbol = &symbols->list.at[i];
        if (symbol->kind == AMBI_SYMBOL_POLYNOMIAL)
            sizes[i] = evaluate_polynomial(&symbol->polynomial, sizes);
        else if (symbol->kind != AMBI_SYMBOL_FREE)
            sizes[i] = operations[symbol->kind].compute(ambi_dim_resolve(symbol->a, sizes),
                                                        ambi_dim_resolve(symbol->b, sizes));
    }
    for (int i = 0; i < symbols->conditions.count && ambi_ok(); i++) {
        const ambi_condition *condition = &symbols->conditions.at[i];
        ambi_dim a = ambi_dim_resolve(condition->a, sizes);
        ambi_dim b = ambi_dim_resolve(condition->b, sizes);
        if (!(condition->equal ? ambi_dim_require_equal(a, b) : ambi_dim_require_at_most(a, b)))
            report(symbols, condition, sizes);
    }
    return ambi_ok();
}

static void print_term(ambi_text *text, const ambi_symbols *symbols, const ambi_term *term,
                       bool first) {
    bool negative = term->coefficient < 0;
    long long magnitude = llabs(term->coefficient);
    ambi_print(text, "%s", first ? (negative ? "-" : "") : (negative ? " - " : " + "));
    if (magnitude != 1 || !term->factors[0])
        ambi_print(text, "%lld", magnitude);
    for (int f = 0; f < AMBI_MAX_FACTORS && term->factors[f]; f++) {
        ambi_print(text, "%s", f > 0 || magnitude != 1 ? "*" : "");
        ambi_dim_print(text, symbols, term->factors[f]);
    }
}

void ambi_dim_print(ambi_text *text, const ambi_symbols *symbols, ambi_dim dim) {
    if (!ambi_dim_is_symbol(dim)) {
        ambi_print(text, "%lld", (long long)dim);
        return;
    }
    if (!belongs_to(symbols, dim)) {
        ambi_print(text, "?");
        return;
    }
    const ambi_symbol *symbol = &symbols->list.at[ambi_symbol_index(dim)];
    if (symbol->kind == AMBI_SYMBOL_FREE) {
        ambi_print(text, "%s", symbol->name);
    } else if (symbol->kind == AMBI_SYMBOL_POLYNOMIAL) {
        for (int i = 0; i < symbol->polynomial.count; i++)
            print_term(text, symbols, &symbol->polynomial.terms[i], i == 0);
    } else {
        ambi_print(text, "%s(", operations[symbol->kind].name);
        ambi_dim_print(text, symbols, symbol->a);
        ambi_print(text, ", ");
        ambi_dim_print(text, symbols, symbol->b);
        ambi_print(text, ")");
    }
}
