"""The languages whose fences run."""

LANGUAGES = frozenset({"ts", "typescript", "tsx", "mts", "cts", "js", "javascript", "jsx", "mjs", "cjs"})
