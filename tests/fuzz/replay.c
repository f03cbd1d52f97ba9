/* Stands in for libFuzzer: gives a target each file once, and tells how many it accepted. */
#include "harness.h"

// NOLINTNEXTLINE(readability-non-const-parameter): it is libFuzzer's signature
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room) {
    (void)data, (void)room;
    return size;
}

int main(int count, char **words) {
    static uint8_t data[1 << 20];
    LLVMFuzzerInitialize(&count, &words);
    for (int i = 1; i < count; i++) {
        if (words[i][0] == '-')
            continue;
        FILE *file = fopen(words[i], "rb");
        if (!file) {
            perror(words[i]);
            return 1;
        }
        size_t size = fread(data, 1, sizeof data, file);
        fclose(file);
        LLVMFuzzerTestOneInput(data, size);
    }
    fprintf(stderr, "accepted: %lld\n", (long long)fuzz_accepted_count);
    return 0;
}
