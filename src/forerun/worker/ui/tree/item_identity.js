// Detects that React has reused an element for another item. The ids of its handlers then change, so that an action
// which the user aimed at the old item is refused.
//
// In a list without stable keys, deleting the first row keeps its button and gives it the second row's handler. A
// counter's button keeps its meaning while its text changes, so a change of numbers alone is not another item.

import { LIST_ITEM } from "./host_node.js";

/** @import { HostNode } from "./host_node.js" */

const PRESENTATIONAL_PROP = /^(on[A-Z]|data-|aria-(?!label$)|(className|style|disabled|variant|tone|rewrite)$)/;
const NUMBER = /[-+]?\d[\d.,:]*/g;

/**
 * The text and data of a node, from its JSON.
 * @param {string} json
 */
function getLabel(json) {
  if (!json) return "";
  const { props, children } = JSON.parse(json);
  const values = Object.keys(props).filter((name) => !PRESENTATIONAL_PROP.test(name)).map((name) => props[name]);
  return [...values, ...children.filter((/** @type {unknown} */ child) => typeof child === "string")].join(" ");
}

/** @type {(a: string, b: string) => boolean} */
const differInWords = (a, b) => a.replace(NUMBER, "0") !== b.replace(NUMBER, "0");

/** @type {(a: string, b: string) => boolean} */
function isReplacement(a, b) {
  const [wordsA, wordsB] = [a.replace(NUMBER, "0"), b.replace(NUMBER, "0")];
  return !wordsA.startsWith(wordsB) && !wordsB.startsWith(wordsA);
}

const isPositionalItem = (/** @type {HostNode} */ node) =>
  node.type === LIST_ITEM && node.props.listLength !== undefined;

/**
 * Returns the nodes whose handlers now stand for another item.
 * @param {Map<HostNode, string>} previousJson For each node that changed in place.
 * @param {Map<HostNode, number>} resizedItems For each item of a list that changed its length, the previous length.
 * @param {{node: HostNode, name: string} | null} lastAction
 */
export function findReusedNodes(previousJson, resizedItems, lastAction) {
  /** @type {Set<HostNode>} */
  const changedItems = new Set();
  for (const node of previousJson.keys()) {
    for (let ancestor = node.parent; ancestor; ancestor = ancestor.parent) {
      if (isPositionalItem(ancestor)) changedItems.add(ancestor);
    }
  }
  /** @type {HostNode[]} */
  const reusedRoots = [];
  for (const items of Map.groupBy(changedItems, (item) => item.parent).values()) {
    const controls = items.filter((item) => item.findNode((node) => node.props.handlers));
    const changes = controls.map((item) => describeChange(item, previousJson)).filter(({ from, to }) => from !== to);
    const previousLabels = new Set(changes.map(({ from }) => from));
    for (const { item, from, to } of changes) {
      const isEdited = lastAction?.name === "onChange" && lastAction.node.findClosest((node) => node === item);
      const isReordered = changes.length > 1 && !isEdited && (previousLabels.has(to) || differInWords(from, to));
      if (resizedItems.has(item) || isReordered) reusedRoots.push(item);
    }
  }
  if (lastAction?.name === "onClick" && isReplacedByClick(lastAction.node, previousJson, resizedItems)) {
    reusedRoots.push(lastAction.node);
  }
  /** @type {Set<HostNode>} */
  const reusedNodes = new Set();
  for (const root of reusedRoots) root.forEachNode((node) => node.props.handlers && reusedNodes.add(node));
  return reusedNodes;
}

/** @type {(item: HostNode, previousJson: Map<HostNode, string>) => {item: HostNode, from: string, to: string}} */
function describeChange(item, previousJson) {
  let from = "", to = "";
  item.forEachNode((node) => {
    const label = getLabel(node.json);
    const json = previousJson.get(node);
    from += `${json === undefined ? label : getLabel(json)}\n`;
    to += `${label}\n`;
  });
  return { item, from, to };
}

/**
 * Whether a click has shortened the button's own list, or replaced the words beside it, as in a queue of cards.
 * @type {(button: HostNode, previousJson: Map<HostNode, string>, resizedItems: Map<HostNode, number>) => boolean}
 */
function isReplacedByClick(button, previousJson, resizedItems) {
  if (button.findClosest((node) => (resizedItems.get(node) ?? 0) > (node.props.listLength ?? Infinity))) return true;
  const parent = button.parentElement;
  const scope = button.findClosest((node) => node.type === LIST_ITEM || node === (parent?.parentElement ?? parent));
  for (const [node, json] of previousJson) {
    // A list that shifts beside the button, such as a log, does not change what the button means.
    const container = node.findClosest((ancestor) => ancestor === scope || ancestor.type === LIST_ITEM);
    if (container === scope && isReplacement(getLabel(json), getLabel(node.json))) return true;
  }
  return false;
}
