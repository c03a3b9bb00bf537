"""The search's queue, a binary heap. numba's heapq would allocate."""

from stpme_db.udfs.jit import Records, inner_kernel


@inner_kernel
def push(queue: Records, size: int, priority: float, visit: int) -> None:
    """Add to a heap that has `size` items."""
    while size and queue[(size - 1) // 2].priority > priority:
        queue[size] = queue[(size - 1) // 2]
        size = (size - 1) // 2
    queue[size].priority, queue[size].visit = priority, visit


@inner_kernel
def pop(queue: Records, size: int) -> None:
    """Remove the first of a heap, leaving `size` items."""
    hole, child = 0, 1
    while child < size:
        child += queue[child + 1].priority < queue[child].priority
        if queue[child].priority >= queue[size].priority:
            break
        queue[hole] = queue[child]
        hole, child = child, 2 * child + 1
    queue[hole] = queue[size]
