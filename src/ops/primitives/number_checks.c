#include "ops/primitives/number_checks.h"

void ambi_check_number(ambi_number_check check, ambi_tensor *x, ambi_tensor *y) {
    (void)check, (void)x, (void)y;
}
