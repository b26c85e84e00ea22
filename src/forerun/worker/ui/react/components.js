// Runs the code's components under React. Each is called read-only, renders again in every pass, and keeps its last
// output if it throws.

import { isPromise } from "../../platform/deno.js";
import { runReadOnly } from "../../run/read_only.js";
import { React } from "../../vendor/react.js";
import { runWithOrigin } from "../origin.js";
import { invalidatedElements } from "./api.js";
import { wrapClass } from "./classes.js";
import { isSameComponent, preserveIdentities } from "./dependencies.js";
import { setRecordedInstance } from "./mutations.js";
import { HOOK_MISMATCH, RenderFrame, setCurrentFrame } from "./render_frame.js";

/** @import { HookCall } from "./render_frame.js" */
/** @import { View } from "../view.js" */

const MAX_COMPONENT_DEPTH = 500;
// The production codes of the exceptions with which `use` and `useActionState` suspend.
const SUSPENSE_EXCEPTION = /^Minified React error #(460|474|542);/;

const MEMO = Symbol.for("react.memo");
const FORWARD_REF = Symbol.for("react.forward_ref");
const LAZY = Symbol.for("react.lazy");

/** Its value changes in every pass, which makes React call every component, also below `memo`. */
export const PassContext = React.createContext(0);

/** @type {View | null} */
let renderingView = null;

export const getRenderingView = () => renderingView;

/** One mounted component. */
export class Instance {
  /** The hooks' slots. @type {unknown[]} */
  slots = [];
  /** The hook calls of the last render that returned. @type {HookCall[] | null} */
  stateCalls = null;
  /** @type {HookCall[] | null} */
  effectCalls = null;
  /** @type {any} */
  props = null;
  /** @type {unknown} */
  output = null;
  /** @type {any} */
  wrappedClass = null;
  hasRendered = false;
  /** Whether React alone would have done the last render too. */
  isInvalidated = false;
  needsRemount = false;
  mutatesClosure = false;
  #wasVerified = false;

  /**
   * @param {View} view
   * @param {Instance | null} parent
   * @param {any} type A function or a class.
   * @param {number} key
   */
  constructor(view, parent, type, key) {
    this.view = view;
    /** @type {any} */
    this.type = type;
    this.key = key;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** @type {boolean} */
    this.hasErrorBoundary = !!parent && (parent.hasErrorBoundary || !!parent.type?.getDerivedStateFromError);
  }

  /**
   * Runs an effect, unless effects have been updating the view without end.
   * @param {() => unknown} effect
   */
  runEffect(effect) {
    return this.view.admitEffect() ? this.runCallback(effect) : undefined;
  }

  /**
   * Runs an effect, a cleanup, a lifecycle method or a ref callback.
   * @param {Function} callback
   */
  runCallback(callback) {
    const { view } = this;
    try {
      return runWithOrigin({ view }, () => callback());
    } catch (error) {
      if (this.hasErrorBoundary && !view.isStopping) throw error;
      view.reportError(error);
    } finally {
      view.hasRunEffects = true;
    }
  }

  /** See mutations.js. */
  requestVerification() {
    if (this.mutatesClosure || !this.#wasVerified) this.view.needsAnotherPass = true;
    this.#wasVerified = true;
  }

  /**
   * Sets the props of the render that begins, and returns whether React alone would have passed new ones.
   * @param {any} element
   */
  receiveElement(element) {
    const previousProps = this.props;
    this.props = element.props;
    if (previousProps === element.props) return false;
    if (invalidatedElements.has(element)) return true;
    preserveIdentities(previousProps, element.props);
    return false;
  }

  /**
   * @param {RenderFrame} frame
   * @param {() => unknown} render
   */
  renderOutput(frame, render) {
    const { view } = this;
    renderingView = view;
    try {
      if (this.depth > MAX_COMPONENT_DEPTH) throw new RangeError("The view's components nest without end.");
      runReadOnly(() => {
        const returnedValue = callComponent(frame, render);
        this.isInvalidated = frame.isInvalidated;
        const output = view.adaptOutput(returnedValue, this.output, this);
        frame.completeHooks();
        this.output = output;
      });
      this.hasRendered = true;
    } catch (error) {
      if (isSuspension(error)) throw error;
      if (error === HOOK_MISMATCH) this.needsRemount = view.needsAnotherPass = true;
      else this.handleRenderError(error, frame.isInvalidated);
    } finally {
      renderingView = null;
    }
    return this.output;
  }

  /**
   * An error boundary gets an error only once the view is needed, since until then the data may still arrive.
   * @param {unknown} error
   * @param {boolean} isInvalidated
   */
  handleRenderError(error, isInvalidated) {
    const { view } = this;
    const isFinal = (view.isNeeded || isInvalidated) && !(error instanceof ReferenceError) && !view.isStopping;
    if (this.hasErrorBoundary && isFinal) throw error;
    view.renderErrors.push(error);
  }
}

/** @type {(frame: RenderFrame, render: () => unknown) => unknown} */
function callComponent(frame, render) {
  setCurrentFrame(frame);
  setRecordedInstance(frame.instance);
  try {
    const output = render();
    if (isPromise(output)) /** @type {Promise<unknown>} */ (output).catch(() => {}); // adaptOutput reports it
    return output;
  } finally {
    setRecordedInstance(null);
    setCurrentFrame(null);
  }
}

/** @param {any} error */
function isSuspension(error) {
  return isPromise(error) || (error instanceof Error && SUSPENSE_EXCEPTION.test(error.message));
}

/**
 * Removes the wrappers of `memo`, `forwardRef` and `lazy`.
 * @param {any} type
 * @returns {{render: any, takesRef: boolean}}
 */
function unwrapType(type) {
  if (typeof type === "function") return { render: type, takesRef: false };
  if (type.$$typeof === FORWARD_REF) return { render: type.render, takesRef: true };
  return unwrapType(type.$$typeof === MEMO ? type.type : type._init(type._payload));
}

export const isComponentType = (/** @type {any} */ type) =>
  typeof type === "function" || [MEMO, FORWARD_REF, LAZY].includes(type?.$$typeof);

/**
 * Stands for every component in React's tree, and decides when the component is remounted.
 * @param {{element: any, parent: Instance}} props
 */
export function ComponentHost({ element, parent }) {
  React.useContext(PassContext);
  const holder = React.useRef(null);
  const { render, takesRef } = unwrapType(element.type);
  /** @type {Instance | null} */
  let instance = holder.current;
  if (!instance?.hasRendered || instance.needsRemount || !isSameComponent(instance.type, render)) {
    instance = holder.current = new Instance(parent.view, parent, render, instance ? instance.key + 1 : 0);
  }
  instance.type = render;
  const { key } = instance;
  if (!render.prototype?.isReactComponent) {
    return React.createElement(FunctionBody, { key, instance, element, takesRef });
  }
  instance.wrappedClass ??= wrapClass(instance);
  return React.createElement(instance.wrappedClass.receive(element), { ...element.props, key });
}

/** @param {{instance: Instance, element: any, takesRef: boolean}} props */
function FunctionBody({ instance, element, takesRef }) {
  const frame = new RenderFrame(instance, instance.receiveElement(element));
  const render = instance.type;
  const output = instance.renderOutput(frame, () => {
    if (!takesRef) return render(element.props);
    const { ref = null, ...props } = element.props;
    return render(props, ref);
  });
  frame.callRemainingHooks();
  return output;
}
