"""Python writes the patches and the browser's module applies them, so the two are tested together."""

import json
import random
import subprocess
from pathlib import Path

from deno import find_deno_bin

from forerun.ui import diff

MODULE_PATH = Path(__file__).parents[2] / "frontend/view/state/patches.js"
APPLY = f"""
import {{ applyPatches }} from "{MODULE_PATH.as_uri()}";
const cases = await new Response(Deno.stdin.readable).json();
console.log(JSON.stringify(cases.map(([old, patches]) => [applyPatches(old, patches), old])));
"""


def generate_value(rng, depth=3):
    kind = rng.randrange(3) if depth else 0
    if kind == 1:
        return [generate_value(rng, depth - 1) for _ in range(rng.randrange(6))]
    if kind == 2:
        return {key: generate_value(rng, depth - 1) for key in rng.sample(["a", "", "a/b", "~1", "__proto__"], 3)}
    return rng.choice([0, 1, True, False, None, "", "x"])


def test_page_applies_patches_without_mutating_old_value():
    rng = random.Random(7)
    pairs = [(generate_value(rng), generate_value(rng)) for _ in range(1000)]
    cases = json.dumps([(old, diff(old, new)) for old, new in pairs])
    process = subprocess.run([find_deno_bin(), "eval", APPLY], input=cases, capture_output=True, text=True, check=True)
    for (old, new), actual in zip(pairs, json.loads(process.stdout), strict=True):
        assert json.dumps(actual, sort_keys=True) == json.dumps([new, old], sort_keys=True)


def test_insertion_is_one_patch():
    assert diff([1, 2, 3, 4], [1, 9, 2, 3, 4]) == [{"op": "add", "path": "/1", "value": 9}]


RANDOM_VIEW = """
let seed = 0;
const Wrapper = ({ children }) => <>{children}</>;
function generateNode(next, depth) {
  if (depth === 0 || next(5) === 0) return [null, "a", "b", 1][next(4)];
  const Tag = ["div", "p", Wrapper, Fragment, "b"][next(5)];
  const children = Array.from({ length: next(5) }, () => generateNode(next, depth - 1));
  const props = { key: next(3) ? next(4) : undefined, title: next(2) };
  return next(2) ? <Tag {...props}>{children}</Tag> : React.createElement(Tag, props, ...children);
}
function generateTree() {
  let state = seed * 7919 + 1;
  const next = (count) => (state = state * 48271 % 2147483647) % count;
  return [generateNode(next, 4), <div>{generateNode(next, 4)}</div>];
}
const getText = (node) => Array.isArray(node) ? node.map(getText).join("")
  : node?.props ? getText(node.props.children) : String(node ?? "");
mount(generateTree);
"""


async def test_incremental_updates_match_tree_rendered_by_code(driver):
    await driver.run(RANDOM_VIEW)
    updates = driver.ui.updates()
    await anext(updates)
    previous_tree = driver.ui.snapshot()
    for seed in range(1, 120):
        expected_text = (await driver.run(f"seed = {seed}; getText(generateTree());")).value
        tree = driver.ui.snapshot()
        child_ids = [str(child) for node in tree.values() for child in node["children"] if isinstance(child, int)]
        assert (driver.get_text(), sorted(["0", *child_ids])) == (expected_text, sorted(tree))
        if seed % 3 == 0:
            patches = await anext(updates)
            assert sorted(map(json.dumps, patches)) == sorted(map(json.dumps, diff(previous_tree, tree)))
            previous_tree = tree
    await updates.aclose()
