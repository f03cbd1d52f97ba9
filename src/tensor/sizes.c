/* Finding the values of a program's symbols, and testing its conditions on them. */
#include "base/error.h"
#include "tensor/symbols.h"

ambi_dim *ambi_sizes_new(const ambi_symbols *symbols) {
    ambi_dim *sizes = AMBI_TEMPORARY(ambi_dim, symbols->list.count);
    for (int i = 0; sizes && i < symbols->list.count; i++)
        sizes[i] = AMBI_UNSET;
    return sizes;
}

void ambi_sizes_learn(const ambi_symbols *symbols, ambi_dim *sizes, const ambi_array *type,
                      const ambi_array *given) {
    for (int axis = 0; axis < type->ndim && axis < given->ndim; axis++) {
        ambi_dim size = type->shape[axis];
        if (ambi_is_free_symbol(symbols, size) && sizes[ambi_symbol_index(size)] == AMBI_UNSET)
            sizes[ambi_symbol_index(size)] = given->shape[axis];
    }
}

static ambi_dim evaluate_polynomial(const ambi_polynomial *polynomial, const ambi_dim *sizes) {
    ambi_dim sum = 0;
    for (const ambi_term *term = polynomial->terms; term < polynomial->terms + polynomial->count;
         term++) {
        ambi_dim product = term->coefficient;
        for (int f = 0; f < AMBI_MAX_FACTORS && term->factors[f]; f++) {
            ambi_dim factor = ambi_dim_resolve(term->factors[f], sizes);
            if (factor == AMBI_UNSET)
                return AMBI_UNSET;
            product = ambi_dim_multiply(product, factor);
        }
        sum = ambi_dim_add(sum, product);
    }
    return sum;
}

/* The code that divides may never run, so this requires nothing of the divisor. */
static ambi_dim quotient(ambi_dim a, ambi_dim b) {
    return b == 0                  ? 0
           : ambi_dim_is_symbol(b) ? ambi_symbol_combine(AMBI_SYMBOL_DIVIDE, a, b)
                                   : ambi_dim_divide(a, b);
}

ambi_dim ambi_symbol_value(const ambi_symbol *symbol, const ambi_dim *sizes) {
    static ambi_dim (*const operations[])(ambi_dim, ambi_dim) = {
        [AMBI_SYMBOL_ADD] = ambi_dim_add, [AMBI_SYMBOL_MULTIPLY] = ambi_dim_multiply,
        [AMBI_SYMBOL_DIVIDE] = quotient,  [AMBI_SYMBOL_MIN] = ambi_dim_min,
        [AMBI_SYMBOL_MAX] = ambi_dim_max,
    };
    if (symbol->kind == AMBI_SYMBOL_POLYNOMIAL)
        return evaluate_polynomial(&symbol->polynomial, sizes);
    ambi_dim a = ambi_dim_resolve(symbol->a, sizes), b = ambi_dim_resolve(symbol->b, sizes);
    return a == AMBI_UNSET || b == AMBI_UNSET ? AMBI_UNSET : operations[symbol->kind](a, b);
}

ambi_dim ambi_sizes_find(const ambi_symbols *symbols, ambi_dim *sizes, ambi_dim dim) {
    if (ambi_dim_resolve(dim, sizes) != AMBI_UNSET || !ambi_dim_is_symbol(dim) ||
        ambi_is_free_symbol(symbols, dim))
        return ambi_dim_resolve(dim, sizes);
    /* A copy, as the thread's table may be this one, and grow. */
    ambi_symbol symbol = symbols->list.at[ambi_symbol_index(dim)];
    bool found = ambi_sizes_find(symbols, sizes, symbol.a) != AMBI_UNSET &&
                 ambi_sizes_find(symbols, sizes, symbol.b) != AMBI_UNSET;
    for (int i = 0; i < symbol.polynomial.count; i++)
        for (int f = 0; f < AMBI_MAX_FACTORS && found; f++)
            found = ambi_sizes_find(symbols, sizes, symbol.polynomial.terms[i].factors[f]) !=
                    AMBI_UNSET;
    if (found)
        sizes[ambi_symbol_index(dim)] = ambi_symbol_value(&symbol, sizes);
    return sizes[ambi_symbol_index(dim)];
}

void ambi_sizes_compute(const ambi_symbols *symbols, ambi_dim *sizes, const bool *marks) {
    for (int i = 0; i < symbols->list.count; i++)
        if (sizes[i] == AMBI_UNSET && symbols->list.at[i].kind != AMBI_SYMBOL_FREE &&
            (!marks || marks[i]))
            sizes[i] = ambi_symbol_value(&symbols->list.at[i], sizes);
}

void ambi_condition_fail(ambi_condition condition) {
    long long a = condition.a, b = condition.b;
    bool differs_eagerly =
        condition.status == AMBI_CONVERSION_ERROR && (!condition.equal || a == 1 || b == 1);
    if (condition.message)
        ambi_fail(condition.status == AMBI_OK ? AMBI_VALUE_ERROR : condition.status, "%s",
                  condition.message);
    else if (differs_eagerly && condition.equal)
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "sizes %lld and %lld would broadcast, which a symbolic size does not; use "
                  "broadcast_to, or give the 1 an axis of its own",
                  a, b);
    else if (differs_eagerly)
        ambi_fail(AMBI_CONVERSION_ERROR, "the program holds only for sizes from %lld, not %lld", a,
                  b);
    else if (condition.status == AMBI_ZERO_DIVISION_ERROR)
        ambi_fail(AMBI_ZERO_DIVISION_ERROR, "a size was divided by zero");
    else if (condition.status == AMBI_INDEX_ERROR && a > 0) /* it takes index <= size - 1 */
        ambi_fail(AMBI_INDEX_ERROR, "index %lld is out of bounds for size %lld", a, b + 1);
    else if (condition.status == AMBI_INDEX_ERROR)
        ambi_fail(AMBI_INDEX_ERROR, "an index is out of bounds");
    else
        ambi_fail(condition.status == AMBI_OK || condition.status == AMBI_CONVERSION_ERROR
                      ? AMBI_VALUE_ERROR
                      : condition.status,
                  "sizes do not fit: the operation takes %lld %s %lld", a,
                  condition.equal ? "==" : "<=", b);
}

static void report(const ambi_symbols *symbols, const ambi_condition *condition,
                   const ambi_condition *resolved) {
    bool keeps_status = condition->status != AMBI_OK && condition->status != AMBI_CONVERSION_ERROR;
    if (condition->message) {
        ambi_condition_fail(*resolved);
        return;
    }
    ambi_text text = {0};
    ambi_dim_print(&text, symbols, condition->a);
    ambi_print(&text, " %s ", condition->equal ? "==" : "<=");
    ambi_dim_print(&text, symbols, condition->b);
    ambi_print(&text, ", but they are ");
    ambi_dim_print(&text, ambi_context.symbols, resolved->a);
    ambi_print(&text, " and ");
    ambi_dim_print(&text, ambi_context.symbols, resolved->b);
    ambi_fail(keeps_status ? condition->status : AMBI_VALUE_ERROR,
              "the program needs sizes with %s", ambi_text_finish(&text));
}

bool ambi_sizes_check(const ambi_symbols *symbols, const ambi_dim *sizes, bool advisory) {
    for (int i = 0; i < symbols->conditions.count && ambi_ok(); i++) {
        const ambi_condition *condition = &symbols->conditions.at[i];
        ambi_condition resolved = {ambi_dim_resolve(condition->a, sizes),
                                   ambi_dim_resolve(condition->b, sizes), condition->equal,
                                   condition->status, condition->message};
        if (condition->advisory != advisory || resolved.a == AMBI_UNSET || resolved.b == AMBI_UNSET)
            continue;
        /* An advisory equality is there for the sake of broadcasting alone. */
        if (advisory && condition->equal && resolved.a != 1 && resolved.b != 1)
            continue;
        if (!ambi_dim_require(resolved))
            report(symbols, condition, &resolved);
    }
    return ambi_ok();
}
