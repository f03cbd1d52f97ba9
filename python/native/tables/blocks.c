/* Building branches and loops, for ambi.static. See ops/control/blocks.h.
 *
 * A builder travels in a capsule. A sequence holds tensors and numbers, with None for NULL. */
#include "ops/control/blocks.h"
#include "native/table.h"

static const char branches_capsule[] = "ambi.branches", loop_capsule[] = "ambi.loop";

#define BRANCHES(i) ((ambi_branches *)unwrap_builder(OBJECT(i), branches_capsule))
#define LOOP(i) ((ambi_loop_builder *)unwrap_builder(OBJECT(i), loop_capsule))

static void release_builder(PyObject *capsule) {
    ambi_release(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
}

static PyObject *wrap_builder(void *builder, const char *name) {
    PyObject *capsule = ambi_ok() ? PyCapsule_New(builder, name, release_builder) : NULL;
    if (capsule)
        ambi_retain(builder);
    return capsule;
}

static void *unwrap_builder(PyObject *capsule, const char *name) {
    void *builder = PyCapsule_GetPointer(capsule, name);
    if (!builder)
        ambi_py_fail();
    return builder;
}

/* The tensors of a list, with NULL for None. They belong to the scope. */
static ambi_py_tensors block_values(PyObject *list) {
    if (!PyList_CheckExact(list) || PyList_GET_SIZE(list) > INT_MAX / 4)
        ambi_fail(AMBI_TYPE_ERROR, "the values of a block must be a list");
    int count = ambi_ok() ? (int)PyList_GET_SIZE(list) : 0;
    ambi_py_tensors values = {AMBI_TEMPORARY(ambi_tensor *, count), 0};
    for (; ambi_ok() && values.count < count; values.count++) {
        PyObject *item = PyList_GET_ITEM(list, values.count);
        values.at[values.count] = item == Py_None ? NULL : ambi_scope_hold(ambi_py_to_tensor(item));
    }
    return values;
}

static void check_same_count(ambi_py_tensors a, ambi_py_tensors b) {
    if (a.count != b.count)
        ambi_fail(AMBI_VALUE_ERROR, "%d values cannot be paired with %d", a.count, b.count);
}

/* A size becomes a tensor by a node, which must be in the block that knows the size. */
static ambi_py_tensors side_values(ambi_branches *branches, bool side, PyObject *list) {
    ambi_branches_enter(branches, side);
    ambi_py_tensors values = block_values(list);
    ambi_branches_leave(branches);
    return values;
}

static PyObject *branches_merge_row(const ambi_py_call *call) {
    ambi_py_tensors on_true = side_values(BRANCHES(0), true, OBJECT(1));
    ambi_py_tensors on_false = side_values(BRANCHES(0), false, OBJECT(2));
    ambi_tensor **results = AMBI_TEMPORARY(ambi_tensor *, on_true.count);
    check_same_count(on_true, on_false);
    if (ambi_ok())
        ambi_branches_merge(BRANCHES(0), on_true.at, on_false.at, on_true.count, results);
    return ambi_py_wrap_tuple(results, on_true.count);
}

static void loop_carry_row(const ambi_py_call *call) {
    ambi_py_tensors initial = block_values(OBJECT(1)), seen = block_values(OBJECT(2));
    check_same_count(initial, seen);
    if (ambi_ok())
        ambi_loop_carry(LOOP(0), initial.at, seen.at, initial.count);
}

static PyObject *loop_begin_row(const ambi_py_call *call) {
    int count = (int)INTEGER(1);
    ambi_tensor **carried = AMBI_TEMPORARY(ambi_tensor *, count);
    if (!ambi_ok())
        return NULL;
    PyObject *turn = ambi_py_wrap_dim(ambi_loop_begin(LOOP(0), carried));
    return Py_BuildValue("NN", turn, ambi_py_wrap_tuple(carried, count));
}

static PyObject *loop_end_row(const ambi_py_call *call) {
    ambi_py_tensors next = block_values(OBJECT(2));
    ambi_tensor **results = AMBI_TEMPORARY(ambi_tensor *, next.count);
    if (!ambi_ok()) {
        ambi_loop_abandon(LOOP(0));
        return NULL;
    }
    bool appended = ambi_loop_end(LOOP(0), TENSOR(1), next.at, results);
    return appended ? ambi_py_wrap_tuple(results, next.count) : Py_NewRef(Py_None);
}

static bool has_layout_of_dict(const PyTypeObject *type) {
    return type == &PyDict_Type ||
           (type->tp_base == &PyDict_Type && type->tp_basicsize == PyDict_Type.tp_basicsize &&
            !type->tp_dictoffset && !type->tp_weaklistoffset);
}

/* Python refuses to assign __class__ only because dict is built in; the memory is the same. */
static void retype_dict_row(PyObject *dict, PyObject *type) {
    PyTypeObject *before = Py_TYPE(dict), *after = (PyTypeObject *)type;
    if (!PyType_Check(type) || !has_layout_of_dict(before) || !has_layout_of_dict(after)) {
        ambi_fail(AMBI_TYPE_ERROR, "retype_dict: both classes must have the memory of a dict");
        return;
    }
    if (after != &PyDict_Type) /* an instance holds a reference to a class that is not built in */
        Py_INCREF(after);
    Py_SET_TYPE(dict, after);
    if (before != &PyDict_Type)
        Py_DECREF(before);
}

static PyObject *fingerprint_row(PyObject *object) {
    return PyBytes_FromStringAndSize((const char *)(object + 1),
                                     Py_TYPE(object)->tp_basicsize - (Py_ssize_t)sizeof *object);
}

FUNCTION(PRIVATE, branches_new, "predicate", "A builder of a cond node.",
         wrap_builder(ambi_branches_new(TENSOR(0)), branches_capsule))
FUNCTION(PRIVATE, branches_enter, "branches, side", "Sends operations to one of the two blocks.",
         NOTHING(ambi_branches_enter(BRANCHES(0), FLAG(1))))
FUNCTION(PRIVATE, branches_leave, "branches", "Sends operations to the block around again.",
         NOTHING(ambi_branches_leave(BRANCHES(0))))
FUNCTION(PRIVATE, branches_merge, "branches, on_true, on_false",
         "Appends the node, and gives the merged value of each pair.", branches_merge_row(call))

FUNCTION(PRIVATE, loop_new, "limit, go", "A builder of a while node that carries nothing yet.",
         wrap_builder(ambi_loop_new(IS_NONE(0) ? AMBI_NO_LIMIT : SIZE(0), OPTIONAL_TENSOR(1), NULL,
                                    0),
                      loop_capsule))
FUNCTION(PRIVATE, loop_carry, "loop, initial, seen",
         "Between tries, says what is carried, and what the last try gave for it.",
         NOTHING(loop_carry_row(call)))
FUNCTION(PRIVATE, loop_begin, "loop, count",
         "Begins a try. Gives the turn's number, and the values that a turn begins with.",
         loop_begin_row(call))
FUNCTION(PRIVATE, loop_end, "loop, go, next",
         "Ends a try. Gives the loop's results, or None if another try is needed.",
         loop_end_row(call))
FUNCTION(PRIVATE, loop_abandon, "loop", "Ends a try, and undoes what it did.",
         NOTHING(ambi_loop_abandon(LOOP(0))))
FUNCTION(PRIVATE, loop_turns, "loop", "How many turns the appended loop makes.",
         ambi_py_wrap_dim(ambi_loop_turns(LOOP(0))))

FUNCTION(PRIVATE, retype_dict, "mapping, kind",
         "Gives a dict a subclass as its class, or dict again.",
         NOTHING(retype_dict_row(OBJECT(0), OBJECT(1))))
FUNCTION(PRIVATE, fingerprint, "iterator",
         "The bytes of a built-in iterator, which change when it advances.",
         fingerprint_row(OBJECT(0)))
