"""The operators that compute. Importing this adds their rows to the table."""

from ambi.onnx._operators import (  # noqa: F401
    attention,
    detection,
    elementwise,
    indexing,
    layers,
    quantization,
    random,
    recurrent,
    reductions,
    sampling,
    signals,
    windows,
)
