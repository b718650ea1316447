"""Changes what a framework's function does."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

Wrapper = TypeVar("Wrapper", bound=Callable[..., Any])


def around(owner: Any, name: str) -> Callable[[Wrapper], Wrapper]:
    """Calls to `owner.name` go to the decorated function, whose first argument is the original."""

    def replace(wrapper: Wrapper) -> Wrapper:
        original = getattr(owner, name)

        @functools.wraps(original)
        def replacement(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        vars(replacement)["autograph_info__"] = None  # AutoGraph is to leave it as it is.
        setattr(owner, name, replacement)
        return wrapper

    return replace
