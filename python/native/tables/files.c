/* Files of tensors, and what ambi.onnx shares with them. Nested dicts are taken apart and put
 * together in ambi/_files.py. */
#include "io/archive.h"
#include "io/idx.h"
#include "io/ranks.h"
#include "native/table.h"

/* The key in a safetensors file's metadata under which ambi/_files.py keeps the nesting. */
#define OUTLINE "ambi.outline"

/* Of an argument that is bytes; "" after an error. */
static const char *text_of(PyObject *bytes) {
    char *text = "";
    if (ambi_ok() && PyBytes_AsStringAndSize(bytes, &text, NULL) < 0)
        ambi_py_fail();
    return text;
}

static PyObject *tensors_by_name(const ambi_archive *archive) {
    PyObject *dict = ambi_py_check(PyDict_New());
    for (int i = 0; i < archive->entries.count && ambi_ok(); i++) {
        const ambi_entry *entry = &archive->entries.at[i];
        PyObject *name = ambi_py_check(
            PyUnicode_DecodeUTF8(entry->name, (Py_ssize_t)strlen(entry->name), "surrogateescape"));
        PyObject *tensor = name ? ambi_py_wrap(entry->tensor) : NULL;
        if (tensor && PyDict_SetItem(dict, name, tensor) < 0)
            ambi_py_fail();
        Py_XDECREF(name);
        Py_XDECREF(tensor);
    }
    return dict;
}

static PyObject *load_row(const char *path) {
    const ambi_archive *archive = ambi_load(path);
    if (!archive)
        return NULL;
    PyObject *contents = archive->kind == AMBI_FILE_NPY ? ambi_py_wrap(archive->entries.at->tensor)
                                                        : tensors_by_name(archive);
    return contents ? Py_BuildValue("Nz", contents, ambi_archive_metadata(archive, OUTLINE)) : NULL;
}

static void save_row(const ambi_py_call *call) {
    ambi_py_tensors tensors = TENSORS(2);
    const char **names = AMBI_TEMPORARY(const char *, tensors.count + 1);
    if (!PyTuple_Check(OBJECT(1)) || PyTuple_GET_SIZE(OBJECT(1)) != tensors.count)
        ambi_fail(AMBI_TYPE_ERROR, "save_file: needs a tuple with a name for each tensor");
    for (int i = 0; names && i < tensors.count && ambi_ok(); i++)
        names[i] = text_of(PyTuple_GET_ITEM(OBJECT(1), i));
    ambi_note outline = {OUTLINE, IS_NONE(3) ? NULL : text_of(OBJECT(3))};
    ambi_save_with(text_of(OBJECT(0)), names, tensors.at, tensors.count,
                   outline.value ? &outline : NULL);
}

static PyObject *format_row(const char *path) {
    ambi_file_kind kind = ambi_kind_to_save(path);
    return PyUnicode_FromString(kind == AMBI_FILE_NPY ? "npy" : kind == AMBI_FILE_NPZ ? "npz" : "");
}

static void write_pieces(PyObject *path, PyObject *pieces) {
    PyObject *name = NULL, *piece, *iterator = NULL;
    if (!PyUnicode_FSConverter(path, (void *)&name) || !(iterator = PyObject_GetIter(pieces)))
        ambi_py_fail();
    ambi_writer *writer = iterator ? ambi_writer_open(PyBytes_AS_STRING(name)) : NULL;
    while (writer && ambi_ok() && (piece = PyIter_Next(iterator))) {
        Py_buffer view;
        bool has_bytes = PyObject_GetBuffer(piece, &view, PyBUF_SIMPLE) == 0;
        Py_DECREF(piece);
        if (!has_bytes)
            break;
        ambi_write(writer, view.buf, view.len);
        PyBuffer_Release(&view);
    }
    if (PyErr_Occurred())
        ambi_py_fail();
    else if (writer)
        ambi_writer_commit(writer);
    Py_XDECREF(iterator);
    Py_XDECREF(name);
}

static void refuse_as_onnx(const char *path) {
    const ambi_file *file = ambi_file_open(path);
    ambi_file_kind kind = ambi_file_kind_of(file);
    if (kind != AMBI_FILE_ONNX && kind != AMBI_FILE_UNKNOWN)
        ambi_file_refuse(file, "an ONNX model");
}

FUNCTION(PRIVATE, load_file, "path -> tuple[Any, str | None]",
         "A tensor or a dict of them, and the file's outline.", load_row(text_of(OBJECT(0))))
FUNCTION(PRIVATE, load_idx, "path", "The tensor of an IDX file.", ambi_load_idx(text_of(OBJECT(0))))
FUNCTION(PRIVATE, save_file, "path, names, tensors, outline -> None",
         "Saves tensors. The path, the names and the outline are bytes.", NOTHING(save_row(call)))
FUNCTION(PRIVATE, numpy_format, "path -> str", "'npy' or 'npz' if `save_file` makes that, or ''.",
         format_row(text_of(OBJECT(0))))
FUNCTION(PRIVATE, restore, "target, value -> None",
         "Overwrites `target` with `value`, which is global or the same on every rank.",
         NOTHING(ambi_restore(TENSOR(0), TENSOR(1))))
FUNCTION(PRIVATE, write_atomically, "path, pieces -> None",
         "Replace a file with these buffers, one after another, or leave it as it was.",
         NOTHING(write_pieces(OBJECT(0), OBJECT(1))))
FUNCTION(PRIVATE, check_onnx_suffix, "path -> None", "Raises if it is that of another format.",
         NOTHING(ambi_check_suffix(text_of(OBJECT(0)), AMBI_FILE_ONNX)))
FUNCTION(PRIVATE, refuse_as_onnx, "path -> None", "Raises if the file is of another known kind.",
         NOTHING(refuse_as_onnx(text_of(OBJECT(0)))))
