// Class components. React runs a subclass, which renders as function components do and skips `componentDidUpdate`
// for forerun's extra renders.

import { areEquivalent } from "./dependencies.js";
import { RenderFrame } from "./render_frame.js";

/** @import { Instance } from "./components.js" */

/**
 * Returns an object whose `receive(element)` takes the next element, and returns the class for React.
 * @param {Instance} instance
 */
export function wrapClass(instance) {
  let isInvalidated = false;
  let hasUpdated = false;
  /** @type {{props: unknown, state: unknown} | null} */
  let previous = null;

  class WrappedClass extends instance.type {
    /** @param {() => void} [callback] */
    forceUpdate(callback) {
      isInvalidated = true;
      super.forceUpdate(callback);
    }

    render() {
      const { props, state } = this;
      const frame = new RenderFrame(instance, isInvalidated || (previous !== null && previous.state !== state));
      hasUpdated ||= frame.isInvalidated || (previous !== null && !areEquivalent(previous.props, props, false));
      isInvalidated = false;
      previous = { props, state };
      instance.stateCalls = instance.effectCalls = null;
      return instance.renderOutput(frame, () => super.render());
    }

    componentDidMount() {
      hasUpdated = false;
      if (instance.hasRendered && super.componentDidMount) instance.runEffect(() => super.componentDidMount());
    }

    /** @param {unknown[]} args */
    componentDidUpdate(...args) {
      if (!hasUpdated) return;
      hasUpdated = false;
      if (super.componentDidUpdate) instance.runEffect(() => super.componentDidUpdate(...args));
    }

    componentWillUnmount() {
      if (instance.hasRendered && super.componentWillUnmount) instance.runCallback(() => super.componentWillUnmount());
    }
  }

  return {
    /** @param {unknown} element */
    receive(element) {
      isInvalidated = instance.receiveElement(element) || isInvalidated;
      return WrappedClass;
    },
  };
}
