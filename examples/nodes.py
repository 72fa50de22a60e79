"""A node type of your own. Load it with `yukta serve --nodes examples.nodes`."""

from collections import Counter
from typing import Any

from yukta import Context, node


@node("COUNT_WORDS", pure=True)
def count_words(payload: dict[str, Any], ctx: Context) -> dict[str, Any]:
    """Counts the words of `payload.text`, and names the `top` most common."""
    words = payload["text"].lower().split()
    ctx.log(f"counting {len(words)} words")
    return {"words": len(words), "top": dict(Counter(words).most_common(ctx.config.get("top", 3)))}
