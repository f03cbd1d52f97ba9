/* The generator against its published answers, and the promise that a value depends on its key, its
 * parameters and its index alone. */
#include "check.h"
#include "kernels/random/tile.h"

enum { COUNT = 20001 };

static const ambi_key KEY = {7, 3};

static void check_block(ambi_key key, u64 block, const u32 *expected) {
    enum { BLOCKS = 64 };
    u64 halves[2 * BLOCKS];
    AMBI_ISA_PICK(ambi_samplers)->philox(halves, key, block / BLOCKS * BLOCKS, BLOCKS);
    CHECK(memcmp(halves + 2 * (block % BLOCKS), expected, 4 * sizeof(u32)) == 0);
}

/* The known-answer tests of the Random123 library. */
static void philox_gives_the_published_words(void) {
    check_block((ambi_key){0, 0}, 0, (u32[]){0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
    check_block((ambi_key){UINT64_MAX, UINT64_MAX}, UINT64_MAX,
                (u32[]){0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
    check_block((ambi_key){0x299f31d0a4093822, 0x0370734413198a2e}, 0x85a308d3243f6a88,
                (u32[]){0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
}

typedef struct {
    ambi_distribution distribution;
    ambi_dtype dtype;
    f64 parameters[2];
} sampler;

/* Each method of each distribution. */
static const sampler samplers[] = {
    {AMBI_SAMPLE_uniform, AMBI_BFLOAT16, {-1, 3}},
    {AMBI_SAMPLE_uniform, AMBI_FLOAT32, {-1, 3}},
    {AMBI_SAMPLE_uniform, AMBI_FLOAT64, {0.1, 3}},
    {AMBI_SAMPLE_normal, AMBI_FLOAT32, {1, 3}},
    {AMBI_SAMPLE_normal, AMBI_FLOAT64, {1, 3}},
    {AMBI_SAMPLE_lognormal, AMBI_FLOAT64, {1, 3}},
    {AMBI_SAMPLE_laplace, AMBI_FLOAT64, {1, 3}},
    {AMBI_SAMPLE_logistic, AMBI_FLOAT64, {1, 3}},
    {AMBI_SAMPLE_gumbel, AMBI_FLOAT64, {1, 3}},
    {AMBI_SAMPLE_exponential, AMBI_FLOAT64, {3}},
    {AMBI_SAMPLE_gamma, AMBI_FLOAT64, {0.3, 3}},
    {AMBI_SAMPLE_gamma, AMBI_FLOAT64, {1, 3}},
    {AMBI_SAMPLE_log_gamma, AMBI_FLOAT64, {0.01}},
    {AMBI_SAMPLE_chisquare, AMBI_FLOAT64, {3}},
    {AMBI_SAMPLE_student_t, AMBI_FLOAT64, {1}},
    {AMBI_SAMPLE_beta, AMBI_FLOAT64, {0.5, 2}},
    {AMBI_SAMPLE_bernoulli, AMBI_BOOL, {0.3}},
    {AMBI_SAMPLE_geometric, AMBI_INT64, {1e-15}},
    {AMBI_SAMPLE_poisson, AMBI_INT64, {3}},
    {AMBI_SAMPLE_poisson, AMBI_INT64, {1e18}},
    {AMBI_SAMPLE_binomial, AMBI_INT64, {9, 0.7}},
    {AMBI_SAMPLE_binomial, AMBI_INT64, {99, 0.3}},
    {AMBI_SAMPLE_below, AMBI_INT64, {-0x1p62, 0x1.8p62}},
    {AMBI_SAMPLE_through, AMBI_INT8, {-128, 127}},
};

#define FOR_EACH_SAMPLER(s)                                                                        \
    for (const sampler *s = samplers; s < samplers + sizeof samplers / sizeof *samplers; s++)

static void draw(void *data, const sampler *s, int64_t first, int64_t count) {
    ambi_array parameters[] = {{(void *)&s->parameters[0], AMBI_FLOAT64},
                               {(void *)&s->parameters[1], AMBI_FLOAT64}};
    ambi_sample((ambi_key){KEY.seed, KEY.draw, first}, s->distribution, parameters,
                &(ambi_array){data, s->dtype, 1, &count, (int64_t[]){1}});
}

static bool same(const sampler *s, const void *a, int64_t skipped, const void *b, int64_t count) {
    int64_t size = ambi_dtypes[s->dtype].size;
    return memcmp((const char *)a + skipped * size, b, (size_t)(count * size)) == 0;
}

static u64 whole[COUNT], other[COUNT];

static void threads_and_instruction_sets_give_the_same_bits(void) {
    const ambi_isa best = ambi_cpu.isa;
    FOR_EACH_SAMPLER (s) {
        ambi_set_num_threads(3);
        draw(whole, s, 0, COUNT);
        ambi_set_num_threads(1);
        ambi_cpu.isa = AMBI_ISA_BASELINE;
        draw(other, s, 0, COUNT);
        ambi_cpu.isa = best;
        if (!same(s, whole, 0, other, COUNT))
            REPORT("sampler %d differs", (int)(s - samplers));
    }
}

/* Counters of words, of pairs and of blocks pass 2^32 at these three indices. */
static void a_piece_can_be_made_alone_at_any_index(void) {
    enum { SPAN = 1500, BEFORE = 700 };
    FOR_EACH_SAMPLER (s) {
        for (int power = 32; power <= 34; power++) {
            int64_t start = (INT64_C(1) << power) - BEFORE;
            draw(whole, s, start, SPAN);
            for (int64_t skipped = BEFORE - 2; skipped < BEFORE + 2; skipped++) {
                draw(other, s, start + skipped, 601);
                CHECK(same(s, whole, skipped, other, 601));
            }
            draw(other, s, 0, 100);
            CHECK(!same(s, whole, BEFORE, other, 100));
        }
    }
}

static const u32 *first_words(void) {
    static u32 words[COUNT + 64];
    static u64 halves[COUNT / 2 + 32];
    AMBI_ISA_PICK(ambi_samplers)->philox(halves, KEY, 0, COUNT / 4 + 1);
    return memcpy(words, halves, sizeof(u32) * COUNT);
}

static void normal_pairs_lie_on_their_circle(void) {
    static f32 values[COUNT];
    const u32 *words = first_words();
    draw(values, &(sampler){AMBI_SAMPLE_normal, AMBI_FLOAT32, {0, 1}}, 0, COUNT);
    for (int i = 0; i + 1 < COUNT; i += 2) {
        double squared = (double)values[i] * values[i] + (double)values[i + 1] * values[i + 1];
        CHECK_CLOSE(squared, -2 * log(((words[i] | 1) * 0x1p-32)), 1e-6);
    }
}

/* Each probability is a quarter of the way through the cell that its element's word names. */
static void a_coin_looks_past_its_first_word(void) {
    static f64 p[COUNT];
    static u8 coins[COUNT];
    const u32 *words = first_words();
    for (int i = 0; i < COUNT; i++)
        p[i] = ((words[i] >> 2) + 0.25) * 0x1p-30;
    const int64_t count = COUNT, stride = 1;
    ambi_sample(KEY, AMBI_SAMPLE_bernoulli, &(ambi_array){p, AMBI_FLOAT64, 1, &count, &stride},
                &(ambi_array){coins, AMBI_BOOL, 1, &count, &stride});
    int heads = 0;
    for (int i = 0; i < COUNT; i++)
        heads += coins[i];
    CHECK_CLOSE((double)heads / COUNT, 0.25, 0.01);
}

int main(void) {
    RUN(philox_gives_the_published_words);
    RUN(threads_and_instruction_sets_give_the_same_bits);
    RUN(a_piece_can_be_made_alone_at_any_index);
    RUN(normal_pairs_lie_on_their_circle);
    RUN(a_coin_looks_past_its_first_word);
    return FINISH();
}
