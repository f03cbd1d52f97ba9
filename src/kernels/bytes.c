#include "kernels/bytes.h"

u8 ambi_set_bits_first[256][8];

__attribute__((constructor)) static void list_bits(void) {
    for (int byte = 0; byte < 256; byte++) {
        int set = 0, clear = __builtin_popcount((unsigned)byte);
        for (int bit = 0; bit < 8; bit++)
            ambi_set_bits_first[byte][byte >> bit & 1 ? set++ : clear++] = (u8)bit;
    }
}
