/* What files of version 1 rely on, and saving with no Python. */
#include <ambi/ambi.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"
#include "io/program_format.h"
#include "kernels/random/random.h"
#include "ops/primitives/catalog.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/gather.h"
#include "ops/primitives/number_checks.h"

_Static_assert(AMBI_FOR_INSERT == 11 && AMBI_CHECK_EXPONENT == 12 && AMBI_SAMPLE_through == 17 &&
                   AMBI_CONVERSION_ERROR == 9 && AMBI_GRAD_ADD == 2 && AMBI_FROM_OUTPUT == 2,
               "files hold these enumerations, which may grow only at their ends");

/* Each line has a name, and the kind and name of each attribute. */
static void every_primitive_of_version_1_is_as_it_was(void) {
    FILE *list = fopen(TEST_DATA "/primitives_1.txt", "r");
    int count = 0;
    for (char line[400], name[64]; list && fgets(line, sizeof line, list); count++) {
        snprintf(name, sizeof name, "%.*s", (int)strcspn(line, " \n"), line);
        const ambi_primitive *primitive = ambi_find_primitive(name);
        ambi_text text = {0};
        ambi_print(&text, "%s", name);
        for (const ambi_field *field = primitive ? primitive->fields : NULL; field && field->name;
             field++)
            if (ambi_stored_kind(field))
                ambi_print(&text, " %c:%s", ambi_stored_kind(field), field->name);
        ambi_print(&text, "\n");
        if (strcmp(ambi_text_finish(&text), line) != 0)
            REPORT("this has changed: %s", line);
    }
    CHECK(list && fclose(list) == 0 && count > 100);
}

static void check_listed(const char *name) {
    FILE *list = fopen(TEST_DATA "/primitives_1.txt", "r");
    bool found = false;
    for (char line[400]; !found && list && fgets(line, sizeof line, list);)
        found = strcmp(strtok(line, " \n"), name) == 0;
    if (!list || fclose(list) != 0 || !found)
        REPORT("primitives_1.txt lacks %s", name);
}

/* So that the test above guards it from then on. */
static void a_new_primitive_is_added_to_the_list(void) {
    static const ambi_primitive *const cataloged[] = {
#define LISTED(name) &ambi_##name##_primitive,
#include "ops/primitives/catalog.def"
    };
    for (int i = 0; i < AMBI_COUNT(cataloged); i++)
        check_listed(cataloged[i]->name);
    for (int i = 0; i < AMBI_ROW_COUNT; i++)
        check_listed(ambi_elementwise_rows[i].primitive.name);
}

static void a_traced_program_gets_names_in_a_file(void) {
    char path[] = "/tmp/ambi-format-XXXXXX";
    close(mkstemp(path));
    ambi_tensor *weight = ambi_from_data((float[]){2, 3}, AMBI_DIMS(2), AMBI_FLOAT32);
    ambi_trace_begin();
    ambi_tensor *x = ambi_trace_input(NULL, AMBI_DIMS(ambi_trace_symbol("n"), 2), AMBI_FLOAT32);
    ambi_tensor *y = ambi_sum(ambi_matmul(x, weight), AMBI_ALL_AXES, AMBI_FLOAT32, false);
    ambi_program_save(ambi_trace_end(&y, 1), path);
    ambi_program *loaded = ambi_program_load(path);
    unlink(path);

    CHECK(strcmp(ambi_program_argument_name(loaded, 0), "input_0") == 0);
    CHECK(strcmp(ambi_program_result_name(loaded, 0), "output") == 0);
    CHECK(strcmp(ambi_program_variable_name(loaded, 0), "variable_1") == 0);
    CHECK(ambi_program_argument_shape(loaded, 0).at[0] == -1);
    CHECK(ambi_program_variable_count(loaded) == 1 && ambi_program_variable(loaded, 0) != weight);
    x = ambi_ones(AMBI_DIMS(4, 2), ambi_program_argument_dtype(loaded, 0));
    ambi_program_call(loaded, &x, 1, &y, 1);
    CHECK(ambi_item(y) == 20);

    ambi_program_variable(loaded, 1);
    CHECK_ERROR(AMBI_INDEX_ERROR, "has 1 variables");
    CHECK(!ambi_program_load(path));
    CHECK_ERROR(AMBI_OS_ERROR, path);
}

int main(void) {
    RUN(every_primitive_of_version_1_is_as_it_was);
    RUN(a_new_primitive_is_added_to_the_list);
    RUN(a_traced_program_gets_names_in_a_file);
    return FINISH();
}
