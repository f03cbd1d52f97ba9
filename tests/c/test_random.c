/* The generator against its published answers, and the samplers against their definitions. */
#include "check.h"
#include "kernels/random.h"

enum { COUNT = 100001 };

static void check_block(ambi_key key, u64 block, const u32 *expected) {
    enum { BLOCKS = 64 };
    u32 words[4 * BLOCKS];
    AMBI_ISA_PICK(ambi_samplers)->philox(words, key, block / BLOCKS * BLOCKS, BLOCKS);
    CHECK(memcmp(words + 4 * (block % BLOCKS), expected, 4 * sizeof(u32)) == 0);
}

/* The known-answer tests of the Random123 library. */
static void philox_gives_the_published_words(void) {
    check_block((ambi_key){0, 0}, 0, (u32[]){0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
    check_block((ambi_key){UINT64_MAX, UINT64_MAX}, UINT64_MAX,
                (u32[]){0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
    check_block((ambi_key){0x299f31d0a4093822, 0x0370734413198a2e}, 0x85a308d3243f6a88,
                (u32[]){0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
}

static void draw(void *data, ambi_dtype dtype, ambi_distribution distribution, int64_t count) {
    ambi_sample((ambi_key){7, 3}, distribution, 0,
                &(ambi_array){data, dtype, 1, &count, (int64_t[]){1}});
}

static void a_value_depends_on_its_index_alone(void) {
    static u32 alone[COUNT], shared[COUNT], few[5];
    ambi_set_num_threads(1);
    draw(alone, AMBI_FLOAT32, AMBI_SAMPLE_NORMAL, COUNT);
    ambi_set_num_threads(3);
    draw(shared, AMBI_FLOAT32, AMBI_SAMPLE_NORMAL, COUNT);
    draw(few, AMBI_FLOAT32, AMBI_SAMPLE_NORMAL, 5);
    CHECK(memcmp(alone, shared, sizeof alone) == 0);
    CHECK(memcmp(alone, few, sizeof few) == 0);
}

static void normal_pairs_lie_on_their_circle(void) {
    static f32 values[COUNT];
    static _Alignas(u64) u32 words[COUNT];
    draw(values, AMBI_FLOAT32, AMBI_SAMPLE_NORMAL, COUNT);
    draw(words, AMBI_UINT64, AMBI_SAMPLE_BITS, COUNT / 2);
    for (int i = 0; i + 1 < COUNT; i += 2) {
        double squared = (double)values[i] * values[i] + (double)values[i + 1] * values[i + 1];
        CHECK_CLOSE(squared, -2 * log(((words[i] | 1) * 0x1p-32)), 1e-6);
    }
}

int main(void) {
    RUN(philox_gives_the_published_words);
    RUN(a_value_depends_on_its_index_alone);
    RUN(normal_pairs_lie_on_their_circle);
    return FINISH();
}
