// The values that exist only in a prediction. Every other value is an ordinary JavaScript value.

/** @import { Frame } from "./frame.js" */
/** @import { IrNode } from "./ir.js" */
/** @import { Scope } from "./scope.js" */

/** A value that cannot be predicted. Converting it to a string or a number throws, so it cannot leak into a result. */
export const UNKNOWN = Symbol("unknown");

/** The result of an optional chain whose remainder is skipped. */
export const SHORT_CIRCUIT = Symbol("short circuit");

/** An object that built-in functions must not inspect. It is truthy, and equal only to itself. */
export class OpaqueValue {}

/** A promise that the program will create. */
export class Future extends OpaqueValue {
  /**
   * @param {unknown} value
   * @param {"no" | "possible" | "certain"} rejection
   */
  constructor(value = UNKNOWN, rejection = "no") {
    super();
    this.value = value;
    this.rejection = rejection;
  }
}

/** A function of the program: its IR, and the variables that it captures. */
export class Closure extends OpaqueValue {
  /**
   * For a function that was invoked while it was open, the frame of each invocation.
   * @type {Frame[]}
   */
  frames = [];
  hasWrites = false;

  /**
   * @param {IrNode} node
   * @param {Scope} scope
   */
  constructor(node, scope) {
    super();
    this.node = node;
    this.scope = scope;
  }
}

/** A JSX element. `props` includes `children`. */
export class PredictedElement extends OpaqueValue {
  /**
   * @param {unknown} type
   * @param {Record<string, any>} props
   * @param {unknown} key
   */
  constructor(type, props, key = null, hasUnknownProps = false) {
    super();
    this.type = type;
    this.props = props;
    this.key = key;
    this.hasUnknownProps = hasUnknownProps;
  }
}

/** @param {unknown} value */
export const isCallable = (value) => typeof value === "function" || value instanceof Closure;

/**
 * Whether `value` is a function that is open, or that was invoked while it was.
 * @param {unknown} value
 */
export const isStreamedLiteral = (value) => value instanceof Closure && (value.node.isOpen || value.frames.length > 0);

/**
 * Create an own property, without running a setter such as `__proto__`.
 * @param {any} object
 * @param {PropertyKey} key
 * @param {unknown} value
 */
export function defineField(object, key, value) {
  if (key in object) {
    Reflect.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
  } else object[key] = value;
}
