/* Files of tensors, through the public interface. tests/files/test_files.py tests the formats. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include <ambi/ambi.h>

#include "check.h"

static void archives_round_trip(void) {
    const char *paths[] = {"a.safetensors", "a.npz"}, *names[] = {"weight", "count"};
    ambi_tensor *tensors[] = {ambi_ones(AMBI_DIMS(600, 500), AMBI_FLOAT32), ambi_integer(7)};
    for (int i = 0; i < 2; i++) {
        ambi_save(paths[i], names, tensors, 2);
        ambi_archive *archive = ambi_load(paths[i]);
        CHECK(ambi_archive_count(archive) == 2);
        CHECK(strcmp(ambi_archive_name(archive, 1), "count") == 0);
        CHECK(ambi_item(ambi_archive_tensor(archive, 1)) == 7);
        CHECK(ambi_archive_find(archive, "bias") == NULL);
        CHECK((ambi_archive_metadata(archive, "format") != NULL) == (i == 0));
        ambi_tensor *weight = ambi_archive_find(archive, "weight");
        ambi_archive_tensor(archive, 2);
        CHECK_ERROR(AMBI_INDEX_ERROR, "none at index 2");
        ambi_drop(archive);
        unlink(paths[i]);
        CHECK(ambi_item(ambi_sum(weight, AMBI_ALL_AXES, AMBI_DEFAULT_DTYPE, false)) == 300000);
    }
}

static void one_tensor_needs_no_name(void) {
    ambi_tensor *x = ambi_iota(3);
    ambi_save("a.npy", NULL, &x, 1);
    CHECK(ambi_element_count(ambi_archive_find(ambi_load("a.npy"), "")) == 3);
    unlink("a.npy");
}

static void errors_write_nothing(void) {
    ambi_tensor *tensors[] = {ambi_iota(3), ambi_iota(3)};
    ambi_save("b.npz", (const char *[]){"x", "x"}, tensors, 2);
    CHECK_ERROR(AMBI_VALUE_ERROR, "two tensors have the name 'x'");
    ambi_save("b.npz", (const char *[]){"\xff"}, tensors, 1);
    CHECK_ERROR(AMBI_VALUE_ERROR, "'\\xff' is not UTF-8");
    ambi_save("b.npz", NULL, tensors, 1);
    CHECK_ERROR(AMBI_VALUE_ERROR, "NULL");
    ambi_save(NULL, (const char *[]){"x"}, tensors, 1);
    CHECK_ERROR(AMBI_VALUE_ERROR, "NULL");
    ambi_fail(AMBI_RUNTIME_ERROR, "earlier");
    ambi_save("b.npz", (const char *[]){"x"}, tensors, 1);
    CHECK_ERROR(AMBI_RUNTIME_ERROR, "earlier");

    ambi_archive *archive = ambi_load("b.npz");
    CHECK(archive == NULL && ambi_archive_count(archive) == 0);
    CHECK(ambi_ndim(ambi_archive_find(archive, "x")) == 0);
    CHECK_ERROR(AMBI_OS_ERROR, "b.npz: ");
    CHECK(ambi_os_error() == ENOENT);
}

int main(void) {
    char folder[] = "/tmp/ambi-test-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    RUN(archives_round_trip);
    RUN(one_tensor_needs_no_name);
    RUN(errors_write_nothing);
    CHECK(rmdir(folder) == 0);
    return FINISH();
}
