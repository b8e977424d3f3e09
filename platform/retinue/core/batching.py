from collections.abc import Callable, Iterable, Iterator


def batches_by_size[T](items: Iterable[T], size_of: Callable[[T], int], *, about: int) -> Iterator[list[T]]:
    """Group items in order, ending a batch with the item that takes it past `about`."""
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size > about:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
