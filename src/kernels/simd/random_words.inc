/* Philox, and the words that belong to a tile's elements. See kernels/random/tile.h. */

/* The layers of an element's first attempt. Each further one is LAYERS_PER_ATTEMPT on. */
enum { PLAIN_LAYER, SECOND_PLAIN_LAYER, BLOCK_LAYER, SECOND_BLOCK_LAYER, LAYERS_PER_ATTEMPT };
enum { LAYER_SHIFT = 52, LANES = AMBI_VECTOR_BYTES / sizeof(u64) };

/* Each lane holds one word in its low half. What is in the high half does not matter. */
typedef u64 lanes __attribute__((vector_size(AMBI_VECTOR_BYTES), aligned(sizeof(u64)), may_alias));

typedef u32 word __attribute__((may_alias));

/* Spelled out, since compilers make three products of it. */
AMBI_INLINE lanes wide_product(lanes x, u32 factor) {
#if AMBI_VECTOR_BYTES == 64
    return (lanes)_mm512_mul_epu32((__m512i)x, _mm512_set1_epi64(factor));
#elif AMBI_VECTOR_BYTES == 32
    return (lanes)_mm256_mul_epu32((__m256i)x, _mm256_set1_epi64x(factor));
#elif defined(__x86_64__)
    return (lanes)_mm_mul_epu32((__m128i)x, _mm_set1_epi64x(factor));
#else
    return (lanes)vmull_n_u32(vmovn_u64((uint64x2_t)x), factor);
#endif
}

typedef struct {
    lanes low, high;
} blocks;

AMBI_INLINE blocks philox_blocks(ambi_key key, lanes numbers) {
    lanes a = numbers, b = numbers >> 32, c = (lanes){0} + key.draw, d = c >> 32;
#pragma GCC unroll 10
    for (u64 round = 0; round < 10; round++) {
        lanes left = wide_product(a, 0xD2511F53U), right = wide_product(c, 0xCD9E8D57U);
        a = right >> 32 ^ (b ^ (key.seed + round * 0x9E3779B9U));
        b = right;
        c = left >> 32 ^ (d ^ ((key.seed >> 32) + round * 0xBB67AE85U));
        d = left;
    }
    return (blocks){(a & UINT32_MAX) | b << 32, (c & UINT32_MAX) | d << 32};
}

static void philox(u64 *halves, ambi_key key, u64 first_block, int count) {
    lanes numbers = {0};
    for (int lane = 0; lane < LANES; lane++)
        numbers[lane] = first_block + (u64)lane;
    for (int i = 0; i < count; i += LANES, numbers += LANES) {
        blocks made = philox_blocks(key, numbers);
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++) {
            halves[2 * (i + lane)] = made.low[lane];
            halves[2 * (i + lane) + 1] = made.high[lane];
        }
    }
}

/* Room for a tile's words, and for the rest of the first and the last vector of blocks. */
typedef struct {
    _Alignas(AMBI_ALIGNMENT) u64 halves[TILE + 4 * LANES + 4];
} word_room;

/* One word for each of `count` elements. */
static const word *single_words(word_room *room, ambi_key key, int count) {
    int skipped = (int)(key.first % 4);
    philox(room->halves, key, (u64)key.first / 4, (skipped + count + 3) / 4);
    return (const word *)room->halves + skipped;
}

/* Two words for each. */
static const u64 *double_words(word_room *room, ambi_key key, int count, u64 layer) {
    int skipped = (int)(key.first % 2);
    philox(room->halves, key, layer << LAYER_SHIFT | (u64)key.first / 2, (skipped + count + 1) / 2);
    return room->halves + skipped;
}

/* Two words for a later attempt of the tile's element i. */
static u64 spare_words(const ambi_random_tile *tile, int i, u64 attempt) {
    word_room room;
    ambi_key key = tile->key;
    key.first += i;
    return *double_words(&room, key, 1, PLAIN_LAYER + attempt * LAYERS_PER_ATTEMPT);
}

typedef struct {
    _Alignas(AMBI_ALIGNMENT) u64 low[TILE], high[TILE];
} block_room;

/* A whole block for the elements at `count` places of a tile, or with NULL, for the first ones. */
static void whole_blocks(block_room *room, const ambi_random_tile *tile, const int *places,
                         int count, u64 layer) {
    const ambi_key key = tile->key;
    const int64_t *offsets = tile->offsets;
    u64 start = (layer << LAYER_SHIFT) + (u64)key.first;
    if (offsets) {
        for (int i = 0; i < count; i++)
            room->low[i] = (u64)offsets[places ? places[i] : i];
    } else {
        EACH (i, count)
            room->low[i] = (u64)(places ? places[i] : i);
    }
    for (int i = count; i % LANES; i++)
        room->low[i] = 0;
    for (int i = 0; i < count; i += LANES) {
        blocks made = philox_blocks(key, *(lanes *)&room->low[i] + start);
        *(lanes *)&room->low[i] = made.low;
        *(lanes *)&room->high[i] = made.high;
    }
}

/* The top 52 bits as the middle of a cell of (0, 1), so that it is neither 0 nor 1. */
AMBI_INLINE f64 open_fraction(u64 bits) {
    return f64_of_bits(bits_of_f64(1) | bits >> 12) - (1 - 0x1p-53);
}

/* The same for the top 32 bits. */
AMBI_INLINE f64 short_fraction(u64 bits) {
    return f64_of_bits(bits_of_f64(1) | bits >> 32 << 20) - (1 - 0x1p-33);
}

/* `x`, negated if the lowest bit is set. */
AMBI_INLINE f64 with_sign(f64 x, u64 bits) {
    return f64_of_bits(bits_of_f64(x) ^ bits << 63);
}

/* The radius of Box and Muller's transform. */
AMBI_INLINE f64 normal_radius(u64 bits) {
    return __builtin_sqrt(-2 * log_f64(open_fraction(bits)));
}

/* sin(x pi / 2) for |x| <= 1, by Taylor's series. */
AMBI_INLINE f64 quarter_sine(f64 x) {
    f64 angle = x * (PI / 2), z = angle * angle;
    f64 rest = POLY5(f64, z, -1.0 / 39916800, 1.0 / 6227020800, -1.0 / 1307674368000,
                     1.0 / 355687428096000, -1.0 / 121645100408832000.0);
    return angle + angle * z * POLY5(f64, z, -1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880, rest);
}
