// `using` and `await using` in a scope that started before its end was known.

import {
  apply,
  isObject,
  List,
  promiseReject,
  promiseResolve,
  SuppressedError,
  Symbol,
  TypeError,
} from "../platform/primordials.js";
import { Await, createThrowCompletion } from "./completion.js";
import { getMethod } from "./iteration.js";

/** @import { Scope } from "./bindings.js" */
/** @import { Completion, Steps } from "./completion.js" */

/** @typedef {{value: unknown, method: Function | undefined, isAsync: boolean, isMethodAsync: boolean}} Resource */

/**
 * @param {Scope} scope
 * @param {unknown} value
 * @param {boolean} isAsync
 */
export function registerResource(scope, value, isAsync) {
  let method, asyncMethod;
  if (value !== null && value !== undefined) {
    if (!isObject(value)) throw new TypeError("An object is expected with `using` declarations");
    asyncMethod = isAsync ? getMethod(value, Symbol.asyncDispose) : undefined;
    method = asyncMethod ?? getMethod(value, Symbol.dispose);
    if (!method) throw new TypeError(`Symbol(Symbol.${isAsync ? "asyncDispose" : "dispose"}) is not a function`);
  }
  const resource = { value, method, isAsync, isMethodAsync: asyncMethod !== undefined };
  if (method || isAsync) (scope.resources ??= new List()).push(resource);
  return value;
}

/** @param {() => unknown} action */
function callAsPromise(action) {
  try {
    action();
    return promiseResolve();
  } catch (error) {
    return promiseReject(error);
  }
}

/**
 * Returns the scope's completion after its resources have been disposed of.
 * @param {Scope} scope
 * @param {Completion} completion
 * @returns {Steps}
 */
export function* disposeResources(scope, completion) {
  let needsAwait = false;
  let hasAwaited = false;
  while (scope.resources?.length) {
    const { value, method, isAsync, isMethodAsync } = /** @type {Resource} */ (scope.resources.pop());
    if (!isAsync && needsAwait && !hasAwaited) {
      needsAwait = false;
      yield new Await();
    }
    needsAwait ||= !method;
    if (!method) continue;
    try {
      const dispose = () => apply(method, value, []);
      if (isAsync) {
        const result = isMethodAsync ? dispose() : callAsPromise(dispose);
        hasAwaited = true;
        yield new Await(result);
      } else dispose();
    } catch (error) {
      const message = "An error was suppressed during disposal";
      const isSuppressing = completion.type === "throw";
      completion = createThrowCompletion(isSuppressing ? new SuppressedError(error, completion.value, message) : error);
    }
  }
  if (needsAwait && !hasAwaited) yield new Await();
  return completion;
}
