/* CRC-32, sixteen bytes at a time. It is here so that only compressed files need zlib. */
#include <pthread.h>

#include "io/file.h"

enum { STEP = 16 };

/* tables[k][b] is the remainder of byte b followed by k zeros. */
static uint32_t tables[STEP][256];

static void fill_tables(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int k = 0; k < STEP; k++) {
            for (int bit = 0; bit < 8; bit++)
                remainder = remainder >> 1 ^ (remainder & 1 ? 0xedb88320U : 0);
            tables[k][byte] = remainder;
        }
    }
}

uint32_t ambi_crc32(uint32_t crc, const void *data, int64_t bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
    const uint8_t *at = data;
    crc = ~crc;
    for (; bytes >= STEP; bytes -= STEP, at += STEP) {
        uint32_t next = 0;
#pragma GCC unroll 16
        for (int i = STEP - 1; i >= 0; i--)
            next ^= tables[STEP - 1 - i][at[i] ^ (i < 4 ? crc >> 8 * i & 0xff : 0)];
        crc = next;
    }
    for (; bytes > 0; bytes--, at++)
        crc = crc >> 8 ^ tables[0][(crc ^ *at) & 0xff];
    return ~crc;
}
