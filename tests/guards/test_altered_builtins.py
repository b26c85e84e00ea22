"""Code that alters the built-ins harms only itself."""

import pytest

from tests.support.runs import run_for_error, run_for_value

EVERY_METHOD = """{
  const owners = [Object, Array, String, Function, Promise, Map, Set, WeakMap, RegExp, Uint8Array, Error, TextEncoder,
    TextDecoder, Number, Date].flatMap((type) => [type, type.prototype]);
  const getPrototype = Object.getPrototypeOf;
  owners.push(JSON, Reflect, Math, getPrototype(Uint8Array.prototype), getPrototype([].values()));
  owners.push(getPrototype(getPrototype((function* () {})())));
  const methods = owners.flatMap((owner) => Reflect.ownKeys(owner).map((key) => [owner, key]))
    .filter(([owner, key]) => typeof Object.getOwnPropertyDescriptor(owner, key).value === "function");
  const { set } = Reflect;
  for (let i = 0; i < methods.length; i++) set(methods[i][0], methods[i][1], () => { throw 1; });
}"""
ALTERATIONS = {
    "toJSON": "Object.prototype.toJSON = Array.prototype.toJSON = () => ['forged'];",
    "then": "Object.prototype.then = function () {};",
    "promise": "Promise.prototype.then = () => {}; Promise.resolve = () => {};",
    "setter": "Object.defineProperty(Array.prototype, '0', { set() {}, get: () => 'forged' });",
    "clocks": "Date.now = performance.now = () => 0;",
    "globals": "for (const name of ['JSON', 'Promise', 'Error', 'Object', 'Array', 'Map']) globalThis[name] = null;",
    "frozen": "Object.freeze(Object.prototype); Object.freeze(globalThis);",
    "every method": EVERY_METHOD,
}


@pytest.mark.parametrize("alteration", ALTERATIONS.values(), ids=ALTERATIONS)
async def test_altered_builtins_affect_neither_limits_nor_other_sessions(create_executor, alteration):
    received = []

    async def take(item):
        received.append(item)

    options = {"context": {"take": take}, "timeout": 0.1, "max_calls": 3}
    altered, other = create_executor(**options), create_executor(**options)
    await run_for_value(other, "const kept = [1, 2];")
    await altered.run(alteration).result
    await altered.run("for (;;) await take({ a: [1] });").result
    assert len(received) <= 3
    assert all(item == {"a": [1]} for item in received)
    await run_for_error(altered, "for (;;);")
    assert await run_for_value(other, "JSON.stringify(await Promise.all(kept.map((n) => n * 2)));") == "[2,4]"


async def test_proto_key_is_only_data(create_executor):
    executor = create_executor(context={"echo": lambda item: item})
    source = """
        const back = await echo(JSON.parse('{"__proto__": {"admin": true}, "__class__": 1}'));
        [Object.keys(back), "admin" in back, "admin" in {}];
    """
    assert await run_for_value(executor, source) == [["__proto__", "__class__"], False, False]
