/* Undetermined tensors and their initializers. */
#include "native/table.h"
#include "ops/state/state.h"

static ambi_tensor *undetermined_row(const ambi_py_call *call) {
    bool sequence = ambi_py_is_list(OBJECT(0));
    ambi_dims shape = sequence ? AMBI_NO_DIMS : DIMS(0);
    ambi_check_shape("undetermined", &shape);
    for (Py_ssize_t i = 0; sequence && i < PySequence_Fast_GET_SIZE(OBJECT(0)) && ambi_ok(); i++) {
        PyObject *item = PySequence_Fast_GET_ITEM(OBJECT(0), i);
        ambi_dim size = item == Py_None ? 1 : ambi_py_to_dim(item, false);
        ambi_check_shape("undetermined", &AMBI_DIMS(size));
        ambi_dims_push("undetermined", &shape, item == Py_None ? AMBI_UNKNOWN_SIZE : size);
    }
    ambi_tensor *x = ambi_undetermined(shape, DTYPE(1), ambi_py_to_initializer(OBJECT(2)));
    if (FLAG(3))
        ambi_set_grad_req(x, AMBI_GRAD_ADD);
    return x;
}

FUNCTION(
    ARRAY, undetermined, "shape, dtype=None, initializer=None, requires_grad=False",
    "A tensor that is only a recipe, by default for float32 zeros, until its data is needed.\n\n"
    "A size of None is filled in later, by the layer that owns the tensor.",
    undetermined_row(call))
FUNCTION(METHOD_ONLY, determine, "self -> Self",
         "Makes the data, if there is none yet. Returns the tensor.", ambi_determine(TENSOR(0)))
FUNCTION(METHOD_ONLY, set_initializer, "self, initializer -> None",
         "Changes the recipe of a tensor that is not determined yet.",
         NOTHING(ambi_set_initializer(TENSOR(0), ambi_py_to_initializer(OBJECT(1)))))
FUNCTION(PRIVATE, undetermined_like, "x, dtype=None, initializer=None -> Tensor", "",
         ambi_undetermined_like(TARGET(0), DTYPE(1), ambi_py_to_initializer(OBJECT(2))))
FUNCTION(PRIVATE, resolve_shape, "x, shape", "", NOTHING(ambi_resolve_shape(TARGET(0), DIMS(1))))
FUNCTION(PRIVATE, recipe_source, "x", "", ambi_recipe_source(TARGET(0)))
FUNCTION(PRIVATE, set_recipe_source, "x, source", "",
         NOTHING(ambi_set_recipe_source(TARGET(0), TARGET(1))))
FUNCTION(PRIVATE, set_dtype, "x, dtype", "", NOTHING(ambi_set_dtype(TARGET(0), DTYPE(1))))

FUNCTION(PRIVATE, init_constant, "value", "",
         ambi_py_wrap_initializer(ambi_init_constant(TENSOR(0))))
FUNCTION(PRIVATE, init_uniform, "low, high", "",
         ambi_py_wrap_initializer(ambi_init_uniform(REAL(0), REAL(1))))
FUNCTION(PRIVATE, init_normal, "mean, std", "",
         ambi_py_wrap_initializer(ambi_init_normal(REAL(0), REAL(1))))
FUNCTION(PRIVATE, init_truncated_normal, "mean, std, low, high", "",
         ambi_py_wrap_initializer(ambi_init_truncated_normal(REAL(0), REAL(1), REAL(2), REAL(3))))
FUNCTION(PRIVATE, init_scaled, "gain, fan, normal", "",
         ambi_py_wrap_initializer(ambi_init_scaled(REAL(0), CHOICE(1, "in", "out", "average"),
                                                   FLAG(2))))
FUNCTION(PRIVATE, init_bias, "weight", "", ambi_py_wrap_initializer(ambi_init_bias(TARGET(0))))
FUNCTION(PRIVATE, init_zero_row, "initializer, row", "",
         ambi_py_wrap_initializer(ambi_init_zero_row(ambi_py_to_initializer(OBJECT(0)),
                                                     INTEGER(1))))
