"""The operators. Importing this adds their rows to the table."""

from ambi.onnx._import.operators import (  # noqa: F401
    attention,
    control,
    detection,
    elementwise,
    indexing,
    layers,
    quantization,
    random,
    recurrent,
    reductions,
    sampling,
    sequences,
    shapes,
    signals,
    windows,
)
