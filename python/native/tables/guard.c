/* Programs built under program_guard. A draft is a capsule; see dispatch/draft.h. */
#include "native/static/program.h"
#include "native/table.h"
#include "ops/state/variables.h"

#define DRAFT_CAPSULE "ambi.draft"

static ambi_draft *draft_in(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, DRAFT_CAPSULE))
        return PyCapsule_GetPointer(capsule, DRAFT_CAPSULE);
    ambi_fail(AMBI_TYPE_ERROR, "%s is not a draft", Py_TYPE(capsule)->tp_name);
    return NULL;
}

static void release_draft(PyObject *capsule) {
    ambi_release(PyCapsule_GetPointer(capsule, DRAFT_CAPSULE));
}

static PyObject *new_draft_row(void) {
    ambi_draft *draft = ambi_draft_new(ambi_py_locate_node);
    PyObject *capsule = draft ? PyCapsule_New(draft, DRAFT_CAPSULE, release_draft) : NULL;
    if (capsule)
        ambi_retain(draft);
    return capsule;
}

static void switch_draft_row(const ambi_py_call *call) {
    ambi_settle_variables();
    ambi_draft_switch(IS_NONE(0) ? NULL : draft_in(OBJECT(0)),
                      IS_NONE(1) ? NULL : draft_in(OBJECT(1)));
}

/* `fed` has a byte for each argument. */
static PyObject *finish_draft_row(const ambi_py_call *call) {
    const ambi_draft *draft = ambi_current_draft();
    ambi_py_tensors fetches = IS_NONE(0) ? (ambi_py_tensors){0} : TENSORS(0);
    if (!draft || !PyBytes_Check(OBJECT(1)) ||
        PyBytes_GET_SIZE(OBJECT(1)) != draft->trace->program->argument_count) {
        ambi_fail(AMBI_TYPE_ERROR, "draft_finish: needs a draft, and a byte for each argument");
        return NULL;
    }
    const bool *fed = (const bool *)PyBytes_AS_STRING(OBJECT(1));
    return ambi_py_wrap_program(IS_NONE(0) ? ambi_draft_whole()
                                           : ambi_draft_finish(fetches.at, fetches.count, fed));
}

static PyObject *revision_row(const ambi_draft *draft) {
    return draft ? Py_BuildValue("Ki", (unsigned long long)ambi_draft_revision(draft),
                                 ambi_due_initializers(draft))
                 : NULL;
}

static void seed_draft_row(const ambi_py_call *call) {
    uint64_t seed = IS_NONE(1) ? 0 : PyLong_AsUnsignedLongLong(OBJECT(1));
    if (PyErr_Occurred())
        ambi_py_fail();
    ambi_draft *draft = draft_in(OBJECT(0));
    if (ambi_ok())
        ambi_seed_draft(draft, IS_NONE(1) ? NULL : &seed);
}

static PyObject *declared_count_row(const ambi_draft *draft) {
    return draft ? PyLong_FromLong(draft->variables.count) : NULL;
}

static PyObject *draft_variables_row(const ambi_draft *draft) {
    int count = 0;
    ambi_tensor **variables = draft ? ambi_draft_variables(draft, &count) : NULL;
    return ambi_py_wrap_tuple(variables, count);
}

/* Item `index` of a list, or NULL if that is None or missing. */
static ambi_tensor *optional_item(PyObject *list, Py_ssize_t index) {
    if (!PyList_Check(list))
        return AMBI_RAISE(AMBI_TYPE_ERROR, "expected a list of tensors");
    PyObject *item = index < PyList_GET_SIZE(list) ? PyList_GET_ITEM(list, index) : Py_None;
    return item == Py_None ? NULL : ambi_py_to_tensor(item);
}

/* A tuple of the new state, after the outputs of a scan. */
static PyObject *cell_row(const ambi_py_call *call, bool scans) {
    PyObject *weights = OBJECT(1);
    ambi_cell_kind kind = (ambi_cell_kind)CHOICE(0, "tanh", "relu", "gru", "lstm");
    ambi_cell *cell = ambi_cell_new(kind, optional_item(weights, 0), optional_item(weights, 1));
    ambi_cell_set_biases(cell, optional_item(weights, 2), optional_item(weights, 3));
    ambi_cell_set_projection(cell, optional_item(weights, 4));
    ambi_tensor *results[] = {NULL, optional_item(OBJECT(3), 0), optional_item(OBJECT(3), 1)};
    if (scans)
        results[0] = ambi_cell_scan(cell, TENSOR(2), OPTIONAL_TENSOR(4), FLAG(5), results + 1);
    else
        ambi_cell_step(cell, TENSOR(2), results + 1);
    return ambi_py_wrap_tuple(results + !scans, scans + (kind == AMBI_CELL_LSTM ? 2 : 1));
}

FUNCTION(PRIVATE, draft_new, "", "", new_draft_row())
FUNCTION(PRIVATE, draft_switch, "draft=None, startup=None", "", NOTHING(switch_draft_row(call)))
FUNCTION(PRIVATE, is_drafting, "", "", PyBool_FromLong(ambi_current_draft() != NULL))
FUNCTION(PRIVATE, draft_finish, "fetches, fed", "", finish_draft_row(call))
FUNCTION(PRIVATE, draft_revision, "draft", "", revision_row(draft_in(OBJECT(0))))
FUNCTION(PRIVATE, draft_seed, "draft, seed", "", NOTHING(seed_draft_row(call)))
FUNCTION(PRIVATE, draft_initialize, "", "", NOTHING(ambi_record_initializers()))
FUNCTION(PRIVATE, draft_variables, "draft", "", draft_variables_row(draft_in(OBJECT(0))))
FUNCTION(PRIVATE, draft_declared, "draft", "", declared_count_row(draft_in(OBJECT(0))))
FUNCTION(PRIVATE, declare_variable, "x", "", NOTHING(ambi_declare_variable(TARGET(0))))
FUNCTION(PRIVATE, variable_from, "x", "", ambi_variable_from(TARGET(0)))

/* Recurrent cells. `weights` lists the tensors of an ambi_cell, and `state` is empty for zeros. */

FUNCTION(PRIVATE, cell_step, "kind, weights, x, state", "", cell_row(call, false))
FUNCTION(PRIVATE, cell_scan, "kind, weights, x, state, lengths, reverse", "", cell_row(call, true))
