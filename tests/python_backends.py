"""Backends for tests."""

import ambi


class Taking:
    """Takes the nodes of some operators, or all, and runs them as they are."""

    def __init__(self, *ops):
        self.ops, self.runs, self.subprograms = ops, 0, []

    def supports(self, node):
        return node.op in self.ops or not self.ops

    def compile(self, subprogram, **options):
        self.subprograms.append(subprogram)
        self.options = options

        def run(*inputs):
            self.runs += 1
            return subprogram(*inputs)

        return run


def optimized(function, backend, *inputs, **options):
    ambi.backends.register("test", backend)
    return ambi.to_static(function).program(*inputs).optimize_for("test", **options)


def ops_of(program):
    return [list(partition.ops) for partition in program.partitions]
