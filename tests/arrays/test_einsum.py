"""einsum: its notation, its answers for random subscripts, and its order of products."""

import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ambi


def random_call(rng):
    """Subscripts, and operands of any layout in which some sizes are 1."""
    sizes = dict(zip("abcdE", rng.choices([0, 1, 2, 3, 17], [1, 3, 9, 9, 3], k=5), strict=True))
    terms, operands = [], []
    for _ in range(rng.randint(1, 4)):
        own = {label: size if rng.random() < 0.9 else 1 for label, size in sizes.items()}
        labels = rng.choices(list(sizes), k=rng.randint(0, 3))
        shape = [own[label] for label in labels]
        if rng.random() < 0.3:
            place = rng.randint(0, len(labels))
            labels.insert(place, "...")
            shape[place:place] = rng.choice([(), (3,), (2, 1), (2, 3)])
        values = np.random.default_rng(rng.getrandbits(32)).integers(-3, 4, shape)
        terms.append("".join(labels))
        operands.append(values.astype("float64", order=rng.choice("CF")))
    used = sorted(set("".join(terms)) - {"."})
    output = [*rng.sample(used, rng.randint(0, len(used))), "..."]
    rng.shuffle(output)
    return ",".join(terms) + rng.choice(["", "->" + "".join(output)]), operands


def test_random_subscripts_give_numpys_answers():
    rng = random.Random(0)
    for _ in range(600):
        subscripts, operands = random_call(rng)
        result = ambi.einsum(subscripts, *operands).numpy()
        expected = np.einsum(subscripts, *operands)
        assert_array_equal(result, expected, strict=True, err_msg=subscripts)
        assert result.flags.c_contiguous or np.may_share_memory(result, operands[0]), subscripts


def test_random_text_is_taken_or_refused_as_by_numpy():
    rng, taken = random.Random(0), 0
    pieces = ["a", "b", "a", "b", "Z", "...", ",", "->", " ", ".", "-", ">", "1"]
    for _ in range(5000):
        text = "".join(rng.choices(pieces, [5] * 9 + [1] * 4, k=rng.randint(0, 7)))
        operands = [np.ones((2,) * rng.randint(0, 2)) for _ in range(rng.randint(1, 2))]
        try:
            expected = np.einsum(text, *operands)
        except ValueError:
            with pytest.raises(ValueError, match=r"^einsum: "):
                ambi.einsum(text, *operands)
        else:
            taken += 1
            assert ambi.einsum(text, *operands).tolist() == expected.tolist(), text
    assert taken > 150


def test_lists_of_labels():
    a, b = np.arange(24).reshape(2, 3, 4), np.arange(8).reshape(4, 2)
    for arguments in [
        (a, [30, 2, 51], b, (51, 0)),
        (a, [..., 1], b, np.array([1, 0]), [0, ...]),
        (a, [0, 1, 2], []),
        (3, []),
    ]:
        assert_array_equal(ambi.einsum(*arguments).numpy(), np.einsum(*arguments), strict=True)


def test_one_operand_with_nothing_to_sum_gives_a_view():
    x = ambi.zeros((2, 2, 3))
    ambi.einsum("iij->ji", x)[1] = 1
    assert x[..., 1].tolist() == [[1, 0], [0, 1]] and x.sum().item() == 2


def test_dtype_out_and_casting():
    x = np.full(3, 100, "int8")
    assert ambi.einsum("i,i", x, x).item() == 30_000 % 256
    assert ambi.einsum("i,i", x, x, dtype="int32", optimize="greedy").item() == 30_000
    assert ambi.einsum("i,i", x, x, out=ambi.zeros((), "int64"), optimize=True).item() == 30_000
    assert ambi.einsum("i,", x, 0.5).dtype == ambi.float32
    assert ambi.einsum("i->", [1.5, 1.5], dtype="int64", casting="unsafe").item() == 2
    for options in [{"dtype": "uint8"}, {"out": ambi.zeros((), "bool")}]:
        with pytest.raises(TypeError, match=r"int8 cannot be cast to \w+ with casting='safe'"):
            ambi.einsum("i,i", x, x, **options)


def test_half_types_are_rounded_once():
    large, small = ambi.full(4, 2.0**10, "float16"), ambi.full(4, 2.0**-12, "float16")
    assert ambi.einsum("i,i,j,j", large, large, small, small).item() == 1


def test_as_many_axes_and_operands_as_there_can_be():
    x = np.ones((2,) * 16, "int32")
    assert_array_equal(ambi.einsum("...i,...i", x, x).numpy(), x.sum(-1))
    assert ambi.einsum(",".join("i" * 256) + "->", *[np.array([1, -1])] * 256).item() == 2


def test_a_chain_is_multiplied_from_its_narrow_end():
    side = 2**20  # The product of the two matrices could be neither stored nor waited for.
    column = ambi.broadcast_to(ambi.ones(()), (side, 2))
    result = ambi.einsum("ia,ja,jb,kb,k->i", column, column, column, column, column[:, 0])
    assert result.shape == (side,) and result[-1].item() == 4 * side**2


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (("i$", (2,)), ValueError, r"'\$' at position 1"),
        (("é", (2,)), ValueError, "byte 0xc3 at position 0"),
        (("i\0j", (2,)), ValueError, "byte 0x00 at position 1"),
        (("i..", (2,)), ValueError, "position 1 is not part of an ellipsis"),
        (("...i...", (2,)), ValueError, "second ellipsis at position 4"),
        (("i-i", (2,)), ValueError, 'position 1 is not part of "->"'),
        (("i->i,i", (2,)), ValueError, "position 4 follows the result"),
        (("i,i", (2,)), ValueError, "terms is 2, but that of operands is 1"),
        (("i", (2, 2)), ValueError, "operand 0 has 1 labels for its 2 axes"),
        (("a" * 10**6, (2,)), ValueError, r"\[\.\.\.\]\", a term has more than 16 labels"),
        (("i->j", (2,)), ValueError, "'j', which no operand has"),
        (("i->ii", (2,)), ValueError, "'i' twice"),
        (("...i->i", (2, 2)), ValueError, "needs an ellipsis"),
        (("...,abcdefghi", (1,) * 9, (1,) * 9), ValueError, "the result has 18 axes"),
        (("ii", (1, 3)), ValueError, "axis 0 of operand 0.*axis 1 of operand 0.*1 != 3"),
        (("ij,jk", (2, 3), (4, 2)), ValueError, r"\(2, 3\).*\(4, 2\): 3 != 4"),
        (("i",), ValueError, "at least one operand"),
        (("," * 256, *[()] * 257), ValueError, "1 to 256 operands"),
        (((2,), [52]), ValueError, "from 0 to 51, not 52"),
        (((2,), [0.5]), TypeError, "an integer or ..."),
        (((2,), 0), TypeError, "a list of labels"),
        (((2,), [0], [1]), ValueError, "'B', which no operand has"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_errors_say_what_is_wrong_and_where(arguments, error, message):
    with pytest.raises(error, match=f"^einsum: .*{message}"):
        ambi.einsum(*(ambi.ones(x) if isinstance(x, tuple) else x for x in arguments))
