/*     subscripts = term ("," term)* ["->" term]
 *     term       = letter* ["..." letter*]
 *
 * Spaces may stand between any two of these. */
#include "ops/numpy/subscripts.h"

#include <string.h>

#include "base/error.h"

enum { QUOTED = 100 }; /* characters of the text in a message */

typedef struct {
    const char *text, *next;
    int uses[AMBI_LABEL_COUNT]; /* of each letter by the operands; 2 stands for any more */
    int broadcast;              /* the most axes that an ellipsis stands for */
} parser;

typedef struct {
    ambi_labels letters;
    int ellipsis; /* how many letters come before it, or -1 */
} term;

/* Only for a text that has passed check_characters, so that a message is plain ASCII. */
#define REJECT(p, format, ...)                                                                     \
    (ambi_fail(AMBI_VALUE_ERROR, "einsum: in \"%.*s%s\", " format, QUOTED, (p)->text,              \
               strlen((p)->text) > QUOTED ? "[...]" : "", __VA_ARGS__),                            \
     false)

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool check_characters(const char *text) {
    const char *c = text;
    while (*c && (is_letter(*c) || strchr(" ,.->", *c)))
        c++;
    const char *cure = "label axes with the letters a-z and A-Z";
    if (*c > ' ' && *c <= '~')
        ambi_fail(AMBI_VALUE_ERROR, "einsum: the subscripts have '%c' at position %td; %s", *c,
                  c - text, cure);
    else if (*c)
        ambi_fail(AMBI_VALUE_ERROR,
                  "einsum: the subscripts have the byte 0x%02x at position %td; %s",
                  (unsigned char)*c, c - text, cure);
    return !*c;
}

static ptrdiff_t position(const parser *p) {
    return p->next - p->text;
}

static bool accept(parser *p, const char *token) {
    p->next += strspn(p->next, " ");
    bool found = strncmp(p->next, token, strlen(token)) == 0;
    p->next += found ? strlen(token) : 0;
    return found;
}

static bool read_term(parser *p, term *t) {
    *t = (term){.ellipsis = -1};
    for (;;) {
        if (accept(p, "...")) {
            if (t->ellipsis >= 0)
                return REJECT(p, "a term has a second ellipsis at position %td", position(p) - 3);
            t->ellipsis = t->letters.count;
        } else if (*p->next == '.') {
            return REJECT(p, "the '.' at position %td is not part of an ellipsis", position(p));
        } else if (!is_letter(*p->next)) {
            return true;
        } else if (t->letters.count == AMBI_MAX_DIMS) {
            return REJECT(p, "a term has more than %d labels at position %td", AMBI_MAX_DIMS,
                          position(p));
        } else {
            t->letters.at[t->letters.count++] = (uint8_t)*p->next++;
        }
    }
}

/* The term's labels, with `axes` for its ellipsis. They must fit. */
static ambi_labels spell_out(const term *t, int axes) {
    ambi_labels labels = {0};
    for (int i = 0; i <= t->letters.count; i++) {
        for (int left = i == t->ellipsis ? axes : 0; left > 0; left--)
            labels.at[labels.count++] = (uint8_t)(left - 1);
        if (i < t->letters.count)
            labels.at[labels.count++] = t->letters.at[i];
    }
    return labels;
}

static bool read_operand(parser *p, int operand, int rank, ambi_labels *labels) {
    term t;
    if (!read_term(p, &t))
        return false;
    int axes = rank - t.letters.count;
    if (axes < 0 || (axes > 0 && t.ellipsis < 0))
        return REJECT(p, "operand %d has %d labels for its %d axes%s", operand, t.letters.count,
                      rank, axes > 0 ? "; write ... for the others" : "");
    for (int i = 0; i < t.letters.count; i++)
        p->uses[t.letters.at[i]] = p->uses[t.letters.at[i]] ? 2 : 1;
    p->broadcast = axes > p->broadcast ? axes : p->broadcast;
    *labels = spell_out(&t, axes);
    return true;
}

static bool check_rank(const parser *p, int letters) {
    return p->broadcast + letters <= AMBI_MAX_DIMS ||
           REJECT(p, "the result has %d axes, and a tensor has at most %d", p->broadcast + letters,
                  AMBI_MAX_DIMS);
}

/* The ellipsis, and then the letters that occur once, in the order of their codes. */
static bool imply_output(const parser *p, term *t) {
    int count = 0;
    for (int letter = 0; letter < AMBI_LABEL_COUNT; letter++)
        count += p->uses[letter] == 1;
    if (!check_rank(p, count))
        return false;
    *t = (term){.ellipsis = 0};
    for (int letter = 0; letter < AMBI_LABEL_COUNT; letter++)
        if (p->uses[letter] == 1)
            t->letters.at[t->letters.count++] = (uint8_t)letter;
    return true;
}

static bool read_output(parser *p, term *t) {
    if (!read_term(p, t))
        return false;
    for (int i = 0; i < t->letters.count; i++) {
        int letter = t->letters.at[i];
        if (!p->uses[letter])
            return REJECT(p, "the result has the label '%c', which no operand has", letter);
        if (memchr(t->letters.at, letter, (size_t)i))
            return REJECT(p, "the result has the label '%c' twice", letter);
    }
    if (t->ellipsis < 0 && p->broadcast > 0)
        return REJECT(p, "the result needs an ellipsis too, for %d axes", p->broadcast);
    return check_rank(p, t->letters.count);
}

static bool check_term_count(const parser *p, int count) {
    size_t terms = 1;
    for (const char *c = p->text; *c && *c != '-' && *c != '>'; c++)
        terms += *c == ',';
    return terms == (size_t)count ||
           REJECT(p, "the number of terms is %zu, but that of operands is %d", terms, count);
}

bool ambi_parse_subscripts(const char *text, const int *ranks, int count, ambi_labels *inputs,
                           ambi_labels *output) {
    parser p = {text, text};
    if (!check_characters(text) || !check_term_count(&p, count))
        return false;
    for (int i = 0; i < count; i++) {
        if (!read_operand(&p, i, ranks[i], &inputs[i]))
            return false;
        accept(&p, ",");
    }
    term result;
    bool has_arrow = accept(&p, "->");
    if (!has_arrow && *p.next)
        return REJECT(&p, "the '%c' at position %td is not part of \"->\"", *p.next, position(&p));
    if (!(has_arrow ? read_output(&p, &result) : imply_output(&p, &result)))
        return false;
    if (*p.next)
        return REJECT(&p, "the '%c' at position %td follows the result, which is one term", *p.next,
                      position(&p));
    *output = spell_out(&result, p.broadcast);
    return true;
}
