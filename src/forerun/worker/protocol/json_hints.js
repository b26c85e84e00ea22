// Diagnostics for two values that JSON.stringify mishandles: a promise becomes {}, and a bigint throws.

const { apply, defineProperty } = Reflect;
const { isError } = Error;

const BIGINT_ERROR = "Do not know how to serialize a BigInt";
const BIGINT_HINT = '. Pass a replacer, (key, value) => typeof value === "bigint" ? String(value) : value, ' +
  "or print the value with console.log";

/**
 * Call this once, before any guest code runs.
 * @param {() => void} onUnawaitedPromise Called whenever JSON.stringify writes a promise.
 */
export function installJsonHints(onUnawaitedPromise) {
  const { toJSON } = {
    toJSON() {
      onUnawaitedPromise();
      return this;
    },
  };
  defineProperty(Promise.prototype, "toJSON", { value: toJSON, writable: true, configurable: true });
  /** @type {ProxyHandler<typeof JSON.stringify>} */
  const handler = {
    apply(stringify, receiver, args) {
      try {
        return apply(stringify, receiver, args);
      } catch (error) {
        if (isError(error) && error.message === BIGINT_ERROR) error.message += BIGINT_HINT;
        throw error;
      }
    },
  };
  JSON.stringify = new Proxy(JSON.stringify, Object.setPrototypeOf(handler, null));
}
