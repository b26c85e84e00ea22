// The rules for JSX. An open element has the children that have arrived, once its opening tag is complete.

import { evaluateIfPresent } from "./expressions.js";
import { copyProperties } from "./patterns.js";
import { defineField, PredictedElement, UNKNOWN } from "./values.js";

/** @import { Evaluator, Rule } from "./evaluator.js" */
/** @import { IrNode } from "./ir.js" */

/**
 * In a preview, an expression that throws is left blank, and the rest of its element shows.
 * @param {Evaluator} evaluator
 * @param {IrNode} node
 */
function evaluateOrBlank(evaluator, node) {
  const hadExit = evaluator.flow.exit !== null;
  const value = evaluator.evaluate(node);
  if (hadExit || !evaluator.flow.exit) return value;
  evaluator.flow = evaluator.flow.withExit(null);
  return evaluator.blockReads();
}

/** @type {Rule} */
function evaluateAttributes(evaluator, node, state) {
  const attributes = state?.value ?? { props: {}, hasUnknownProps: false };
  if (state) state.value = attributes;
  const pendingChild = evaluator.visitFinalChildren(node, state, 0, (child) => {
    const value = evaluateOrBlank(evaluator, child);
    if (child.kind !== "spread") defineField(attributes.props, child.value, value);
    else if (!copyProperties(evaluator, value, attributes.props)) attributes.hasUnknownProps = true;
  });
  evaluateIfPresent(evaluator, pendingChild);
  return attributes;
}

/**
 * An expression that is not final shows only as elements: `{format(price)` may yet become another text.
 * @param {Evaluator} evaluator
 * @param {IrNode} node
 */
function evaluatePendingChild(evaluator, node) {
  const value = evaluateOrBlank(evaluator, node);
  if (node.kind === "jsx text" || value instanceof PredictedElement) return value;
  return Array.isArray(value) ? value.map(keepElements) : UNKNOWN;
}

/** @type {(value: unknown) => unknown} */
const keepElements = (value) => {
  return value instanceof PredictedElement ? value : Array.isArray(value) ? value.map(keepElements) : UNKNOWN;
};

/** @type {Rule} */
function evaluateElement(evaluator, node, state) {
  const [tag, attributes] = node.children;
  const type = evaluateIfPresent(evaluator, tag);
  const opening = evaluateIfPresent(evaluator, attributes);
  if (!attributes?.isFinal || opening === UNKNOWN) return UNKNOWN;
  const finalChildren = state?.value ?? [];
  if (state) state.value = finalChildren;
  const pendingChild = evaluator.visitFinalChildren(node, state, 2, (child) => {
    if (child.kind !== "jsx text" || child.value) finalChildren.push(evaluateOrBlank(evaluator, child));
  });
  const children = node.isOpen ? finalChildren.slice() : finalChildren;
  if (pendingChild && pendingChild.value !== "") children.push(evaluatePendingChild(evaluator, pendingChild));
  const { key = null, ...props } = opening.props;
  if (children.length > 0) props.children = children.length === 1 ? children[0] : children;
  return new PredictedElement(type, props, key, opening.hasUnknownProps);
}

/** @type {Record<string, Rule>} */
export const JSX_RULES = {
  "jsx element": evaluateElement,
  "jsx tag name": (_, node) => node.value,
  "jsx text": (_, node) => node.value,
  "jsx attributes": evaluateAttributes,
  "jsx attribute": (evaluator, node) => (node.children.length > 0 ? evaluator.evaluate(node.children[0]) : true),
};
