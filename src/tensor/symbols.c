#include "tensor/symbols.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/printable.h"

static void destroy_symbols(void *self) {
    ambi_symbols *symbols = self;
    free(symbols->list.at);
    free(symbols->conditions.at);
    free(symbols->examples.at);
    ambi_map_free(&symbols->by_hash);
    ambi_map_free(&symbols->condition_by_hash);
}

/* Most of a symbol is room for terms that it does not have. */
static uint64_t hash_of_symbol(const ambi_symbol *symbol) {
    size_t used = offsetof(ambi_symbol, polynomial.terms) +
                  (size_t)symbol->polynomial.count * sizeof(ambi_term);
    uint64_t hash = ambi_hash(0, symbol, used);
    return symbol->name[0] ? ambi_hash(hash, symbol->name, sizeof symbol->name) : hash;
}

static ambi_dim intern(ambi_symbols *symbols, ambi_symbol symbol) {
    bool is_free = symbol.kind == AMBI_SYMBOL_FREE;
    symbol.newest = is_free ? 0 : symbol.newest; /* a free one is found without its index */
    uint64_t hash = hash_of_symbol(&symbol);
    int index = ambi_map_get(&symbols->by_hash, hash);
    symbol.newest = is_free ? index : symbol.newest;
    if (index >= 0 && memcmp(&symbols->list.at[index], &symbol, sizeof symbol) == 0)
        return INT64_MIN + index;
    index = symbols->list.count;
    symbol.newest = is_free ? index : symbol.newest;
    if (!AMBI_PUSH(symbols->list, symbol))
        return 1;
    ambi_map_set(&symbols->by_hash, hash, index);
    return INT64_MIN + index;
}

static uint64_t hash_of(ambi_condition condition) {
    ambi_dim words[] = {condition.a, condition.b, condition.equal, condition.advisory};
    return ambi_hash(0, words, sizeof words);
}

static bool has_condition(const ambi_symbols *symbols, ambi_condition condition) {
    int index = ambi_map_get(&symbols->condition_by_hash, hash_of(condition));
    const ambi_condition *known = index < 0 ? NULL : &symbols->conditions.at[index];
    return known && known->a == condition.a && known->b == condition.b &&
           known->equal == condition.equal && known->advisory == condition.advisory;
}

static bool add_condition(ambi_symbols *symbols, ambi_condition condition) {
    return has_condition(symbols, condition) ||
           (AMBI_PUSH(symbols->conditions, condition) &&
            ambi_map_set(&symbols->condition_by_hash, hash_of(condition),
                         symbols->conditions.count - 1));
}

ambi_symbols *ambi_symbols_new(const ambi_symbols *original) {
    ambi_symbols *symbols = ambi_object_new(sizeof *symbols, destroy_symbols);
    if (!symbols || !original)
        return symbols;
    symbols->named = original->named;
    for (int i = 0; i < original->list.count; i++)
        intern(symbols, original->list.at[i]);
    for (int i = 0; i < original->conditions.count; i++)
        add_condition(symbols, original->conditions.at[i]);
    return symbols;
}

ambi_symbols *ambi_symbols_use(ambi_symbols *symbols) {
    ambi_symbols *previous = ambi_context.symbols;
    ambi_context.symbols = symbols;
    return previous;
}

/* Its `a` is its own, so that no name given later means the same. */
static ambi_symbol unique_symbol(void) {
    return (ambi_symbol){AMBI_SYMBOL_FREE, true, .a = ambi_context.symbols->list.count + 1};
}

ambi_dim ambi_symbol_free(const char *name) {
    ambi_symbols *symbols = ambi_context.symbols;
    ambi_symbol symbol = name ? (ambi_symbol){AMBI_SYMBOL_FREE, true} : unique_symbol();
    if (!name)
        snprintf(symbol.name, sizeof symbol.name, "size%d", symbols->named++);
    else if (snprintf(symbol.name, sizeof symbol.name, "%s", name) >= (int)sizeof symbol.name)
        ambi_fail(AMBI_VALUE_ERROR, "the name of a size has at most %zu bytes: '%s'",
                  sizeof symbol.name - 1, AMBI_NAME_TEXT(name));
    return intern(symbols, symbol);
}

ambi_dim ambi_symbol_from_data(ambi_dim bound) {
    ambi_symbol symbol = unique_symbol();
    symbol.from_data = true;
    symbol.b = bound;
    snprintf(symbol.name, sizeof symbol.name, "n%d", ambi_context.symbols->named++);
    return intern(ambi_context.symbols, symbol);
}

ambi_dim ambi_symbol_like(const ambi_symbol *other) {
    ambi_symbol symbol = unique_symbol();
    memcpy(symbol.name, other->name, sizeof symbol.name);
    return intern(ambi_context.symbols, symbol);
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

bool ambi_dim_is_from_data(ambi_dim dim) {
    return ambi_dim_is_symbol(dim) && is_usable(dim) && symbol_of(dim)->from_data;
}

bool ambi_dim_is_newer(ambi_dim dim, int count) {
    return ambi_dim_is_symbol(dim) && is_usable(dim) && symbol_of(dim)->newest >= count;
}

ambi_dim ambi_dim_simpler(ambi_dim a, ambi_dim b) {
    if (!ambi_dim_is_symbol(a) || !is_usable(a) || !is_usable(b))
        return a;
    return ambi_dim_is_newer(b, (int)symbol_of(a)->newest) ? a : b;
}

static void depend_on(ambi_symbol *symbol, ambi_dim operand) {
    if (ambi_dim_is_symbol(operand)) {
        symbol->from_data |= symbol_of(operand)->from_data;
        symbol->newest = ambi_dim_max(symbol->newest, symbol_of(operand)->newest);
    }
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
        for (int f = 0; f < AMBI_MAX_FACTORS; f++) {
            symbol.nonnegative &= is_nonnegative(term->factors[f]);
            depend_on(&symbol, term->factors[f]);
        }
    }
    return intern(ambi_context.symbols, symbol);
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
    depend_on(&symbol, a);
    depend_on(&symbol, b);
    return intern(ambi_context.symbols, symbol);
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

/* Proofs. They work on polynomials, so that they leave no symbols for each run to compute. */

/* Adds `term` times `dim`. False if there is no room, or a coefficient might overflow. */
static bool add_product(ambi_polynomial *sum, const ambi_term *term, ambi_dim dim) {
    ambi_polynomial other = expand(dim);
    double weight = 0;
    for (int i = 0; i < sum->count; i++)
        weight += fabs((double)sum->terms[i].coefficient);
    for (int i = 0; i < other.count; i++) {
        weight += fabs((double)other.terms[i].coefficient * (double)term->coefficient);
        if (weight >= 0x1p62 || !multiply_term(&other.terms[i], term) ||
            !add_term(sum, other.terms[i]))
            return false;
    }
    return true;
}

static bool has_nonnegative_factors(const ambi_term *term, ambi_dim except) {
    for (int f = 0; f < AMBI_MAX_FACTORS; f++)
        if (!is_nonnegative(term->factors[f]) &&
            (term->factors[f] != except || (f > 0 && term->factors[f - 1] == except)))
            return false;
    return true;
}

/* Whether something else can stand for `factor`, and leave the term no greater. */
static bool has_bound(const ambi_term *term, ambi_dim factor) {
    const ambi_symbol *symbol = symbol_of(factor);
    bool is_extreme = symbol->kind == AMBI_SYMBOL_MIN || symbol->kind == AMBI_SYMBOL_MAX;
    bool is_below = symbol->kind == AMBI_SYMBOL_FREE && symbol->b && term->coefficient < 0;
    return (is_extreme || is_below) && has_nonnegative_factors(term, factor);
}

static bool is_never_negative(const ambi_polynomial *sum, int depth);

/* The same, with `dim + offset` in place of `factor` in one term. */
static bool holds_with(ambi_polynomial sum, ambi_term term, ambi_dim factor, ambi_dim dim,
                       int64_t offset, int depth) {
    ambi_term rest = term;
    divide_term(&rest, &(ambi_term){1, {factor}});
    term.coefficient = -term.coefficient;
    return add_term(&sum, term) && add_product(&sum, &rest, dim) &&
           add_product(&sum, &rest, offset) && is_never_negative(&sum, depth - 1);
}

/* Replaces bounded symbols, the newest first, until all terms are positive. */
static bool is_never_negative(const ambi_polynomial *sum, int depth) {
    const ambi_term *chosen = NULL;
    ambi_dim factor = 0;
    bool is_evident = true;
    for (const ambi_term *term = sum->terms; term < sum->terms + sum->count; term++) {
        is_evident = is_evident && term->coefficient > 0 && has_nonnegative_factors(term, 0);
        for (int f = 0; f < AMBI_MAX_FACTORS && term->factors[f]; f++)
            if ((!chosen || term->factors[f] > factor) && has_bound(term, term->factors[f])) {
                chosen = term;
                factor = term->factors[f];
            }
    }
    if (is_evident || !chosen || depth == 0)
        return is_evident;
    const ambi_symbol *symbol = symbol_of(factor);
    if (symbol->kind == AMBI_SYMBOL_FREE)
        return holds_with(*sum, *chosen, factor, symbol->b, -1, depth);
    bool needs_both = (symbol->kind == AMBI_SYMBOL_MIN) == (chosen->coefficient > 0);
    bool first = holds_with(*sum, *chosen, factor, symbol->a, 0, depth);
    return first == needs_both ? holds_with(*sum, *chosen, factor, symbol->b, 0, depth) : first;
}

/* Whether a + margin <= b is known. */
static bool is_below_by(ambi_dim a, ambi_dim b, int64_t margin) {
    enum { MOST_REPLACEMENTS = 6 };
    ambi_polynomial gap = expand(b);
    const ambi_term minus = {-1, {0}};
    return add_product(&gap, &minus, a) && add_product(&gap, &minus, margin) &&
           is_never_negative(&gap, MOST_REPLACEMENTS);
}

static bool is_at_most(ambi_dim a, ambi_dim b) {
    return is_below_by(a, b, 0);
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

/* Conditions */

bool ambi_dim_holds(ambi_condition condition) {
    ambi_dim a = condition.a, b = condition.b;
    if (!ambi_dim_is_symbol(a) && !ambi_dim_is_symbol(b))
        return condition.equal ? a == b : a <= b;
    return a == b || (!condition.equal && is_at_most(a, b)) ||
           has_condition(ambi_context.symbols, condition);
}

bool ambi_dim_require(ambi_condition condition) {
    ambi_dim a = condition.a, b = condition.b;
    if (!ambi_dim_is_symbol(a) && !ambi_dim_is_symbol(b))
        return condition.equal ? a == b : a <= b;
    if (!is_usable(a) || !is_usable(b) || is_below_by(b, a, 1) ||
        (condition.equal && is_below_by(a, b, 1)))
        return false;
    ambi_symbols *symbols = ambi_context.symbols;
    return ambi_dim_holds(condition) || (symbols->defer && symbols->defer(condition)) ||
           add_condition(symbols, condition);
}

bool ambi_symbol_guard(ambi_condition condition) {
    return is_usable(condition.a) && is_usable(condition.b) &&
           add_condition(ambi_context.symbols, condition);
}

void ambi_symbols_mark(const ambi_symbols *symbols, bool *marks, ambi_dim dim) {
    if (!ambi_dim_is_symbol(dim) || marks[ambi_symbol_index(dim)])
        return;
    const ambi_symbol *symbol = &symbols->list.at[ambi_symbol_index(dim)];
    marks[ambi_symbol_index(dim)] = true;
    for (int i = 0; i < symbol->polynomial.count; i++)
        for (int f = 0; f < AMBI_MAX_FACTORS; f++)
            ambi_symbols_mark(symbols, marks, symbol->polynomial.terms[i].factors[f]);
    if (symbol->kind != AMBI_SYMBOL_FREE) {
        ambi_symbols_mark(symbols, marks, symbol->a);
        ambi_symbols_mark(symbols, marks, symbol->b);
    }
}

/* Printing */

static const char *const operation_names[] = {
    [AMBI_SYMBOL_ADD] = "add",
    [AMBI_SYMBOL_MULTIPLY] = "multiply",
    [AMBI_SYMBOL_DIVIDE] = "floor_divide",
    [AMBI_SYMBOL_MIN] = "min",
    [AMBI_SYMBOL_MAX] = "max",
};

static void print_size(ambi_text *text, const ambi_symbols *symbols, ambi_dim dim, int *budget);

static void print_term(ambi_text *text, const ambi_symbols *symbols, const ambi_term *term,
                       bool first, int *budget) {
    bool negative = term->coefficient < 0;
    long long magnitude = llabs(term->coefficient);
    ambi_print(text, "%s", first ? (negative ? "-" : "") : (negative ? " - " : " + "));
    if (magnitude != 1 || !term->factors[0])
        ambi_print(text, "%lld", magnitude);
    for (int f = 0; f < AMBI_MAX_FACTORS && term->factors[f]; f++) {
        ambi_print(text, "%s", f > 0 || magnitude != 1 ? "*" : "");
        print_size(text, symbols, term->factors[f], budget);
    }
}

static void print_size(ambi_text *text, const ambi_symbols *symbols, ambi_dim dim, int *budget) {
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
        ambi_print_escaped(text, symbol->name, "");
    } else if (--*budget < 0) {
        ambi_print(text, "...");
    } else if (symbol->kind == AMBI_SYMBOL_POLYNOMIAL) {
        for (int i = 0; i < symbol->polynomial.count; i++)
            print_term(text, symbols, &symbol->polynomial.terms[i], i == 0, budget);
    } else {
        ambi_print(text, "%s(", operation_names[symbol->kind]);
        print_size(text, symbols, symbol->a, budget);
        ambi_print(text, ", ");
        print_size(text, symbols, symbol->b, budget);
        ambi_print(text, ")");
    }
}

/* An expression that uses a part twice at each step has a text of exponential length. */
void ambi_dim_print(ambi_text *text, const ambi_symbols *symbols, ambi_dim dim) {
    print_size(text, symbols, dim, &(int){64});
}
