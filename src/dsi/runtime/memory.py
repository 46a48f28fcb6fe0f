"""What to say when memory runs out."""


def memory_shortage(error: Exception) -> str | None:
    """None if `error` has another cause. It goes by the text, so that torch need not be loaded."""
    text = str(error)
    if "CUDA" in text and "out of memory" in text:
        return (
            "the GPU ran out of memory; run fewer jobs on it at once,"
            " or choose the CPU with CUDA_VISIBLE_DEVICES=-1"
        )
    if isinstance(error, MemoryError) or "DefaultCPUAllocator" in text:
        return "memory ran out; run fewer jobs at once, or use smaller or shorter episodes"
    return None
