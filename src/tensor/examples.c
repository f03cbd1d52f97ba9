#include "tensor/examples.h"

#include <math.h>

#include "base/error.h"
#include "tensor/shape.h"

void ambi_symbol_set_example(ambi_dim symbol, int64_t value) {
    if (ambi_ok())
        (void)AMBI_PUSH(ambi_context.symbols->examples, (ambi_example){symbol, value});
}

int64_t ambi_dim_example(ambi_dim dim) {
    const ambi_symbols *symbols = ambi_context.symbols;
    if (!ambi_dim_is_symbol(dim))
        return dim;
    if (ambi_dim_is_from_data(dim) || !ambi_ok())
        return AMBI_UNSET;
    ambi_scope scope = ambi_scope_open();
    ambi_dim *sizes = ambi_sizes_new(symbols), value = AMBI_UNSET;
    bool *marks = AMBI_TEMPORARY(bool, symbols->list.count);
    if (sizes && marks) {
        for (int i = 0; i < symbols->examples.count; i++)
            sizes[ambi_symbol_index(symbols->examples.at[i].symbol)] =
                symbols->examples.at[i].value;
        ambi_symbols_mark(symbols, marks, dim);
        ambi_sizes_compute(symbols, sizes, marks);
        value = ambi_dim_resolve(dim, sizes);
    }
    ambi_scope_close(scope);
    return value;
}

double ambi_dim_estimate(ambi_dim dim) {
    enum { USUAL_SIZE = 256 };
    int64_t example = ambi_dim_example(dim);
    if (example == AMBI_UNSET)
        return ambi_dim_is_at_most_one(dim) ? 1 : USUAL_SIZE;
    return fabs((double)example);
}

int64_t ambi_dim_specialize(ambi_dim dim, const char *user) {
    int64_t value = ambi_dim_example(dim);
    if (value != AMBI_UNSET && ambi_dim_is_symbol(dim))
        ambi_symbol_guard((ambi_condition){dim, value, true});
    else if (ambi_dim_is_from_data(dim))
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "a size or count that depends on data is known only when the program runs, but "
                  "%s needs its value now; use it in arithmetic, shapes and indices of tensors",
                  user);
    else if (value == AMBI_UNSET)
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "the size %s is symbolic, so %s cannot use its value; give it a number in "
                  "input_spec",
                  AMBI_DIM_TEXT(dim), user);
    return ambi_ok() ? value : 1;
}
