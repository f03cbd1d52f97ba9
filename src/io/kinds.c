/* Telling kinds of file apart, and saying what to do with one that is not wanted. */
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "io/file.h"

#define CONVERT_WITH_PYTORCH                                                                       \
    "Ambi reads no pickle, since one can run code. Look for a .safetensors version of the file, "  \
    "or, if you trust it, convert it once: "                                                       \
    "safetensors.torch.save_file(torch.load(IN, weights_only=True), OUT)"

static const struct {
    const char *what, *cure;
} kinds[] = {
    [AMBI_FILE_EMPTY] = {"an empty file", "The program that wrote it may have been stopped"},
    [AMBI_FILE_PROGRAM] = {"an Ambi program", "Read it with static.load or ambi_program_load"},
    [AMBI_FILE_SAFETENSORS] = {"a safetensors file", "Read its tensors with ambi.load"},
    [AMBI_FILE_JSON] = {"JSON text", "Read the index of a sharded checkpoint with ambi.load"},
    [AMBI_FILE_NPY] = {"a NumPy .npy file", "Read its tensor with ambi.load"},
    [AMBI_FILE_NPZ] = {"a zip archive", "Read a .npz file with ambi.load"},
    [AMBI_FILE_PYTORCH] = {"a PyTorch checkpoint (.pt), which holds a pickle",
                           CONVERT_WITH_PYTORCH},
    [AMBI_FILE_PICKLE] = {"a Python pickle",
                          "Ambi reads no pickle, since one can run code. If you trust it, read it "
                          "with pickle, and save its arrays as .safetensors or .npz"},
    [AMBI_FILE_LFS_POINTER] = {"a Git LFS pointer", "Fetch the real file with `git lfs pull`"},
    [AMBI_FILE_ONNX] = {"an ONNX model", "Read it with ambi.onnx.load, or convert it with "
                                         "`python -m ambi.onnx IN.onnx OUT.ambi`"},
    [AMBI_FILE_GGUF] = {"a GGUF file", "Look for a .safetensors version of the model"},
    [AMBI_FILE_HDF5] = {"an HDF5 file", "Read it with h5py, and save its arrays as .safetensors"},
    [AMBI_FILE_GZIP] = {"a gzip archive", "Unpack it first"},
    [AMBI_FILE_HTML] = {"a web page", "The download probably failed; fetch the raw file"},
};

#define SIGNATURE(kind, text)                                                                      \
    { kind, text, sizeof(text) - 1 }

static const struct {
    ambi_file_kind kind;
    const char *bytes;
    int64_t length;
} signatures[] = {
    SIGNATURE(AMBI_FILE_PROGRAM, AMBI_PROGRAM_MAGIC),
    SIGNATURE(AMBI_FILE_NPY, "\223NUMPY"),
    SIGNATURE(AMBI_FILE_NPZ, "PK\3\4"),
    SIGNATURE(AMBI_FILE_NPZ, "PK\5\6"), /* with no entries */
    /* Before version 1.6 PyTorch wrote bare pickles, the first of them a magic number. */
    SIGNATURE(AMBI_FILE_PYTORCH, "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"),
    SIGNATURE(AMBI_FILE_LFS_POINTER, "version https://git-lfs"),
    SIGNATURE(AMBI_FILE_GGUF, "GGUF"),
    SIGNATURE(AMBI_FILE_HDF5, "\211HDF\r\n\032\n"),
    SIGNATURE(AMBI_FILE_GZIP, "\x1f\x8b\x08"),
    SIGNATURE(AMBI_FILE_HTML, "<!DOCTYPE"),
    SIGNATURE(AMBI_FILE_HTML, "<!doctype"),
    SIGNATURE(AMBI_FILE_HTML, "<html"),
};

static bool is_space(uint8_t c) {
    return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

static bool opens_object(const ambi_file *file, int64_t at) {
    while (at < file->size && is_space(file->data[at]))
        at++;
    return at < file->size && file->data[at] == '{';
}

/* It has no signature. It starts with the length of a JSON object, whose low bytes may look like
 * anything, and whose high bytes are zeros. */
static bool is_safetensors(const ambi_file *file) {
    return file->size > 8 && memcmp(file->data + 5, "\0\0\0", 3) == 0 && opens_object(file, 8);
}

/* A zip archive whose first entry is no array, and which names a data.pkl near one of its ends. */
static bool is_pytorch_archive(const ambi_file *file) {
    enum { NAME_LENGTH_AT = 26, NAME_AT = 30, SEARCHED = 1 << 16 };
    static const char name[] = "data.pkl";
    if (file->size < NAME_AT)
        return false;
    int64_t end = NAME_AT + file->data[NAME_LENGTH_AT] + 256 * file->data[NAME_LENGTH_AT + 1];
    if (end > file->size || memcmp(file->data + end - 4, ".npy", 4) == 0)
        return false;
    size_t length = (size_t)ambi_min64(file->size, SEARCHED);
    return memmem(file->data, length, name, strlen(name)) ||
           memmem(file->data + file->size - length, length, name, strlen(name));
}

/* From protocol 2 on a pickle starts with its version. Each one ends with a full stop. */
static bool is_pickle(const ambi_file *file) {
    const uint8_t *data = file->data;
    if (data[0] == 0x80)
        return data[1] >= 2 && data[1] <= 5;
    return data[file->size - 1] == '.' && data[0] && strchr("(]}c", data[0]) &&
           (memchr(data, 'p', (size_t)ambi_min64(file->size, 64)) ||
            memchr(data, 'q', (size_t)ambi_min64(file->size, 64)));
}

/* A model starts with its field 1, a small version number, and then the tag of another field. */
static bool is_onnx(const ambi_file *file) {
    const uint8_t *data = file->data;
    return data[0] == 0x08 && data[1] > 0 && data[1] < 32 && data[2] &&
           strchr("\x12\x1a\x22\x28\x32\x3a\x42", data[2]);
}

ambi_file_kind ambi_file_kind_of(const ambi_file *file) {
    if (!ambi_ok())
        return AMBI_FILE_UNKNOWN;
    if (file->size == 0)
        return AMBI_FILE_EMPTY;
    if (is_safetensors(file))
        return AMBI_FILE_SAFETENSORS;
    for (int i = 0; i < AMBI_COUNT(signatures); i++) {
        if (file->size < signatures[i].length ||
            memcmp(file->data, signatures[i].bytes, (size_t)signatures[i].length) != 0)
            continue;
        bool is_pytorch = signatures[i].kind == AMBI_FILE_NPZ && is_pytorch_archive(file);
        return is_pytorch ? AMBI_FILE_PYTORCH : signatures[i].kind;
    }
    if (opens_object(file, 0))
        return AMBI_FILE_JSON;
    if (file->size < 3)
        return AMBI_FILE_UNKNOWN;
    if (is_pickle(file) || is_onnx(file))
        return is_onnx(file) ? AMBI_FILE_ONNX : AMBI_FILE_PICKLE;
    return opens_object(file, 8) ? AMBI_FILE_SAFETENSORS : AMBI_FILE_UNKNOWN; /* a damaged one */
}

void ambi_file_refuse(const ambi_file *file, const char *wanted) {
    ambi_file_kind kind = ambi_file_kind_of(file);
    if (kind != AMBI_FILE_UNKNOWN)
        ambi_file_fail(file, "this is %s, not %s. %s", kinds[kind].what, wanted, kinds[kind].cure);
    else if (ambi_ok())
        ambi_file_fail(file, "this is not %s, or it is cut or damaged; it starts with \"%s\"",
                       wanted,
                       ambi_printable((const char *)file->data, ambi_min64(file->size, 16)).chars);
}

/* Names */

static const struct {
    const char *suffix;
    ambi_file_kind kind;
} suffixes[] = {
    {".safetensors", AMBI_FILE_SAFETENSORS},
    {".npy", AMBI_FILE_NPY},
    {".npz", AMBI_FILE_NPZ},
    {".ambi", AMBI_FILE_PROGRAM},
    {".onnx", AMBI_FILE_ONNX},
    {".pt", AMBI_FILE_PYTORCH},
    {".pth", AMBI_FILE_PYTORCH},
    {".pkl", AMBI_FILE_PICKLE},
    {".pickle", AMBI_FILE_PICKLE},
    {".json", AMBI_FILE_JSON},
    {".gguf", AMBI_FILE_GGUF},
    {".h5", AMBI_FILE_HDF5},
    {".gz", AMBI_FILE_GZIP},
};

ambi_file_kind ambi_file_kind_by_name(const char *path) {
    const char *suffix = path ? strrchr(path, '.') : NULL;
    for (int i = 0; suffix && i < AMBI_COUNT(suffixes); i++)
        if (strcasecmp(suffix, suffixes[i].suffix) == 0)
            return suffixes[i].kind;
    return AMBI_FILE_UNKNOWN;
}

void ambi_check_suffix(const char *path, ambi_file_kind kind) {
    ambi_file_kind named = ambi_file_kind_by_name(path);
    if (named != AMBI_FILE_UNKNOWN && named != kind)
        ambi_fail(AMBI_VALUE_ERROR,
                  "save: %s does not go in a %s file. Program.save writes .ambi, ambi.onnx.save "
                  "writes .onnx, and ambi.save writes tensors",
                  kinds[kind].what, strrchr(path, '.'));
}
