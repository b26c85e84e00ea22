// Expands a predicted view into React elements that contain none of the program's components or functions.
// A subtree that cannot change keeps its element, so React skips it and an update costs only the open path.

import { Date, isObject, Map, WeakMap } from "../platform/primordials.js";
import { Evaluator } from "../prediction/evaluator.js";
import { BLOCKED } from "../prediction/flow.js";
import { Frame } from "../prediction/frame.js";
import { invokeClosure, resolveClosure } from "../prediction/functions.js";
import { Heap, isPlainObject } from "../prediction/heap.js";
import { Closure, defineField, isCallable, PredictedElement, UNKNOWN } from "../prediction/values.js";
import { createElement, describeType, Fragment } from "../ui/introspection.js";
import { doNothing, getContextValue, PredictedContext, toElement } from "./react_models.js";

/** @import { Pass } from "../prediction/pass.js" */
/** @import { PredictedView, PreviewCollector } from "./collector.js" */

/** @typedef {{heap: Heap, contextValues: Map<unknown, unknown>, depth: number}} RenderContext */

const MAX_STEPS_PER_RENDER = 400_000;
const STEPS_PER_ELEMENT = 10;
const GROUP_LENGTH = 24;
const MAX_DEPTH = 300;
const HANDLER_NAME = /^on[A-Z]/;
const VISIBLE_PROPS = ["title", "label", "placeholder", "value", "src", "data", "rows"];

export class PreviewRenderer {
  /** Counts the texts and labelled elements that were rendered, so a caller can tell whether a view shows anything. */
  #contentCount = 0;
  /** Counts the open components that were rendered. A result that contains one is not cached. */
  #openCount = 0;
  /** @type {WeakMap<object, {node: unknown, hasContent: boolean}>} */
  #renderedNodes = new WeakMap();
  /** @type {WeakMap<object, unknown>} */
  #convertedProps = new WeakMap();
  /** The invocations of open components. @type {WeakMap<object, {evaluator: Evaluator, frame: Frame}>} */
  #invocations = new WeakMap();
  /** @type {WeakMap<object, PredictedElement>} */
  #rootElements = new WeakMap();
  /** @type {WeakMap<object, unknown[]>} */
  #groups = new WeakMap();
  #runGuarded;

  /**
   * @param {Pass} pass
   * @param {(action: () => unknown) => unknown} runGuarded Calls an action in which no guest code can run.
   */
  constructor(pass, runGuarded) {
    this.pass = pass;
    this.previews = /** @type {PreviewCollector} */ (pass.previews);
    this.#runGuarded = runGuarded;
  }

  /** @param {PredictedView} predictedView */
  renderView({ view, heap }) {
    const isComponent = isObject(view) && !toElement(view) && !Array.isArray(view);
    if (isComponent && !this.#rootElements.has(view)) this.#rootElements.set(view, new PredictedElement(view, {}));
    const contentCount = this.#contentCount;
    this.pass.resetBudget(MAX_STEPS_PER_RENDER);
    this.previews.isRendering = true;
    const root = isComponent ? this.#rootElements.get(view) : view;
    const node = this.#renderChild(root, { heap, contextValues: new Map(), depth: 0 });
    this.previews.isRendering = false;
    return { node, hasContent: this.#contentCount > contentCount };
  }

  /**
   * @param {any} value
   * @param {RenderContext} context
   * @returns {any}
   */
  #renderChild(value, context) {
    if (typeof value === "string" || typeof value === "number" || typeof value === "bigint") {
      if (value !== "") this.#contentCount++;
      return value;
    }
    if (!isObject(value)) return null;
    const cached = this.#renderedNodes.get(value);
    if (cached?.hasContent) this.#contentCount++;
    if (cached) return cached.node;
    this.pass.stepCount += STEPS_PER_ELEMENT;
    const [contentCount, openCount] = [this.#contentCount, this.#openCount];
    if (context.depth > MAX_DEPTH || this.pass.isExhausted) return null;
    const innerContext = { ...context, depth: context.depth + 1 };
    const element = context.heap.getContents(value) === UNKNOWN ? null : toElement(value);
    const items = element ? UNKNOWN : context.heap.getItems(value);
    let node = null;
    if (element) node = this.#renderElement(element, innerContext);
    else if (items !== UNKNOWN) node = this.#groupItems(items).map((item) => this.#renderChild(item, innerContext));
    if (this.#openCount === openCount) {
      this.#renderedNodes.set(value, { node, hasContent: this.#contentCount > contentCount });
    }
    return node;
  }

  /**
   * React visits every child of an element that has changed. So a long list is divided into arrays, each of which
   * keeps its identity while its items do, and is then skipped as a whole.
   * @param {unknown[]} items
   */
  #groupItems(items) {
    const groups = Array.from(items.slice(0, GROUP_LENGTH));
    for (let start = GROUP_LENGTH; start < items.length; start += GROUP_LENGTH) {
      const group = items.slice(start, start + GROUP_LENGTH);
      const firstObject = group.find(isObject) ?? group;
      const previous = this.#groups.get(firstObject);
      const isUnchanged = previous?.length === group.length && previous.every((item, index) => item === group[index]);
      if (!isUnchanged) this.#groups.set(firstObject, group);
      groups.push(isUnchanged ? previous : group);
    }
    return groups;
  }

  /**
   * @param {any} element
   * @param {RenderContext} context
   * @returns {unknown}
   */
  #renderElement(element, context, type = element.type) {
    const { props } = element;
    const key = element.key === null || element.key === UNKNOWN || isObject(element.key) ? undefined : element.key;
    const description = type instanceof PredictedContext
      ? { kind: "provider", context: type }
      : type === UNKNOWN || type === "" || type instanceof Closure
      ? null
      : describeType(type);
    if (description?.kind === "wrapper") return this.#renderElement(element, context, description.render);
    if (description?.kind === "host" || description?.kind === "trusted") {
      const converted = this.#convertProps(props, context, description.kind === "trusted");
      if (VISIBLE_PROPS.some((name) => name in converted)) this.#contentCount++;
      if (key !== undefined) converted.key = key;
      if ("children" in props) converted.children = this.#renderChild(props.children, context);
      return createElement(type, converted);
    }
    if (description?.kind === "consumer") {
      const value = getContextValue(context.contextValues, description.context);
      return this.#renderComponent({ props: value }, props.children, context);
    }
    if (description?.kind === "provider") {
      context = { ...context, contextValues: new Map([...context.contextValues, [description.context, props.value]]) };
    }
    // The children of a component that is not declared yet, or cannot be evaluated, show without it.
    const node = isCallable(type) && !description
      ? this.#renderComponent(element, type, context)
      : this.#renderChild(props.children, context);
    return key === undefined ? node : createElement(Fragment, { key, children: node });
  }

  /**
   * @param {any} element
   * @param {unknown} type
   * @param {RenderContext} context
   */
  #renderComponent(element, type, context) {
    const { evaluator, frame } = this.#invocations.get(element) ?? { evaluator: this.#createEvaluator(context) };
    const closure = resolveClosure(evaluator, type);
    if (!(closure instanceof Closure)) return this.#renderChild(element.props?.children, context);
    const invocation = { evaluator, frame: frame ?? new Frame(closure.node.isOpen) };
    invocation.frame.isViewRoot = context.depth === 1;
    if (closure.node.isOpen) {
      this.#invocations.set(element, invocation);
      this.#openCount++;
    }
    this.previews.contextValues = context.contextValues;
    evaluator.flow = evaluator.flow.withExit(null);
    const props = element.hasUnknownProps ? UNKNOWN : element.props;
    const output = invokeClosure(evaluator, closure, undefined, [props], invocation.frame);
    return this.#renderChild(output, { ...context, heap: evaluator.heap });
  }

  /**
   * What a component writes stays in a heap of its own, because it is evaluated more often than it is rendered.
   * @param {RenderContext} context
   */
  #createEvaluator({ heap }) {
    const evaluator = new Evaluator(this.pass, new Heap(heap), this.pass.topLevelScope, new Frame(), null);
    evaluator.addFlags(BLOCKED);
    return evaluator;
  }

  /**
   * @param {Record<string, unknown>} props
   * @param {RenderContext} context
   * @param {boolean} callsFunctions Whether the component calls its function props, as a chart calls a formatter.
   */
  #convertProps(props, context, callsFunctions) {
    /** @type {Record<string, unknown>} */
    const converted = {};
    for (const [name, value] of Object.entries(props)) {
      if (name === "children" || name === "ref") continue;
      const isHandler = HANDLER_NAME.test(name)
        ? value === UNKNOWN || isCallable(value)
        : isCallable(value) && !callsFunctions;
      const result = isHandler ? doNothing : this.#convertValue(value, context);
      if (result !== UNKNOWN) defineField(converted, name, result);
    }
    return converted;
  }

  /**
   * Return a copy without the items and fields that are unknown.
   * @param {any} value
   * @param {RenderContext} context
   * @returns {unknown}
   */
  #convertValue(value, context) {
    if (!isObject(value)) return value;
    if (this.#convertedProps.has(value)) return this.#convertedProps.get(value);
    const contents = context.heap.getContents(value);
    if (contents === UNKNOWN || context.depth > MAX_DEPTH || this.pass.stepCount++ > this.pass.stepLimit) {
      return UNKNOWN;
    }
    if (toElement(value)) return this.#renderChild(value, context);
    const innerContext = { ...context, depth: context.depth + 1 };
    /** @type {unknown} */
    let result = UNKNOWN;
    if (!(value instanceof Closure) && describeType(value)?.kind === "trusted") result = value;
    else if (isCallable(value)) result = this.#wrapFunction(value, innerContext);
    else if (contents instanceof Date) result = new Date(contents.getTime());
    else if (Array.isArray(contents)) {
      result = contents.map((item) => this.#convertValue(item, innerContext)).filter((item) => item !== UNKNOWN);
    } else if (isPlainObject(contents)) {
      const fields = Object.entries(contents).map(([key, field]) => [key, this.#convertValue(field, innerContext)]);
      result = Object.fromEntries(fields.filter(([, field]) => field !== UNKNOWN));
    }
    this.#convertedProps.set(value, result);
    return result;
  }

  /**
   * Return a function that a library component may call, and that evaluates `callable` instead of running it.
   * @param {unknown} callable
   * @param {RenderContext} context
   */
  #wrapFunction(callable, context) {
    return (/** @type {unknown[]} */ ...args) =>
      this.#runGuarded(() => {
        const evaluator = this.#createEvaluator(context);
        const closure = resolveClosure(evaluator, callable);
        const value = closure instanceof Closure ? invokeClosure(evaluator, closure, undefined, args) : UNKNOWN;
        const result = this.#convertValue(value, { ...context, heap: evaluator.heap });
        return result === UNKNOWN ? null : result;
      });
  }
}
