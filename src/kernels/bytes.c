#include "kernels/bytes.h"

#include "base/memory.h"

/* Above about 2 KiB, glibc copies with a string instruction. On AMD's processors that is ten times
 * slower if the target's place in its page is just after the source's. */
void ambi_copy_long(char *to, const char *from, int64_t bytes) {
    uintptr_t ahead = ((uintptr_t)to - (uintptr_t)from) % 4096;
    int64_t piece = ahead > 0 && ahead < 64 ? 2048 : bytes;
    for (int64_t done = 0; done < bytes; done += piece)
        memcpy(to + done, from + done, (size_t)ambi_min64(piece, bytes - done));
}

u8 ambi_set_bits_first[256][8];

__attribute__((constructor)) static void list_bits(void) {
    for (int byte = 0; byte < 256; byte++) {
        int set = 0, clear = __builtin_popcount((unsigned)byte);
        for (int bit = 0; bit < 8; bit++)
            ambi_set_bits_first[byte][byte >> bit & 1 ? set++ : clear++] = (u8)bit;
    }
}
