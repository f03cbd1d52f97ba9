"""A report of how Ambi is set up."""

from ambi import _native


def show_config() -> None:
    """Prints the version, the instruction set, the threads, the compiler, and if it has MPI."""
    instruction_set, compiler, cache = _native.configuration()
    print(f"ambi {_native.version}")
    print(f"instruction set: {instruction_set}")
    print(f"threads: {_native.array.get_num_threads()}")
    print(f"compiler for fused kernels: {compiler or 'none found'}")
    print(f"kernel cache: {cache or 'none, as its folder is missing, open to others or noexec'}")
    print(f"MPI module: {'installed' if _native.has_transport() else 'none'}")
