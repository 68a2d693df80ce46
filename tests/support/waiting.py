import time


def wait_until(condition, *, timeout=60.0, interval=0.02, describe=None):
    """Return the first true value of `condition()`. `describe()` says in the error how things stood."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            detail = f": {describe()}" if describe else ""
            raise TimeoutError(f"{getattr(condition, '__qualname__', condition)} was false for {timeout} s{detail}")
        time.sleep(interval)
    return value
