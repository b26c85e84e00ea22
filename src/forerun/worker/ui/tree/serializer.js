// Gives nodes their ids, and collects the JSON of those that changed.
//
// A top-level node gets the next integer. Any other gets a hash of its parent's id, its type and its ordinal among the
// parent's children of that type. So a preview can predict the ids of the real view, and real ids never depend on
// whether there was a preview, which a replay requires.

import { encodeUtf8 } from "../../platform/deno.js";
import { getFunctionSource } from "../../platform/primordials.js";
import { getFieldProps } from "../browser/forms.js";
import { HostNode, TEXT } from "./host_node.js";
import { quoteText, serializeProps } from "./props.js";

/** @import { UiOptions } from "../extension.js" */
/** @import { View } from "../view.js" */

const MAX_ID = 2 ** 31 - 1;
const VERSIONS_PER_SOURCE = 1_000_000;
const EMPTY_ROOT_JSON = '{"type":"Root","props":{},"children":[]}';
const NON_ASCII = /[^ -~]/;

/** @type {(text: string, seed: number) => number} */
function hashText(text, seed) {
  let hash = Math.imul(seed ^ (seed >>> 15), 0x85ebca6b);
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0xc2b2ae35);
  return (hash ^ (hash >>> 13)) & MAX_ID;
}

/**
 * The part of a handler's id that changes when the element comes to stand for something else: for another item (see
 * item_identity.js), or for another function, as in `isOpen ? <button onClick={close} /> : <button onClick={pay} />`.
 * @type {(node: HostNode, name: string) => number}
 */
export function getHandlerVersion(node, name) {
  const version = node.interaction?.version ?? 0;
  const handler = name === "onClick" || name === "onSubmit" ? node.props.handlers?.[name] : undefined;
  if (!handler) return version;
  const source = getFunctionSource(handler);
  const index = (node.handlerSources ??= []).indexOf(source);
  return version + VERSIONS_PER_SOURCE * (index >= 0 ? index : node.handlerSources.push(source) - 1);
}

export class Serializer {
  root = Object.assign(new HostNode("Root", {}, null), { id: 0, json: EMPTY_ROOT_JSON });
  /** The nodes of real views. @type {Map<number, HostNode>} */
  nodes = new Map([[0, this.root]]);
  /** A real node has taken an id that the preview uses, or one that it depends on. */
  isPreviewStale = false;
  /** @type {Set<number>} */
  #previewIds = new Set();
  #lastTopLevelId = 0;
  /** @type {Set<HostNode>} */
  #unsentNodes = new Set();

  /** @param {UiOptions} options */
  constructor(options) {
    this.options = options;
  }

  /**
   * Serializes `node` and its new descendants. Returns its previous JSON if that changed.
   * @param {HostNode} node
   */
  updateNode(node) {
    if (node.id < 0) return;
    /** @type {(string | HostNode)[]} */
    const content = node.text ? [node.text] : [];
    collectContent(node, content);
    let childrenJson = "";
    if (node.children.length > 0 || node.sentChildren.length > 0) this.#updateChildren(node, content);
    for (const item of content) childrenJson += `,${typeof item === "string" ? quoteText(item) : item.id}`;
    const json = `{"type":${quoteText(node.type)},"props":{${serializeAllProps(node).slice(1)}},` +
      `"children":[${childrenJson.slice(1)}]${serializeFields(node)}}`;
    const previousJson = node.json;
    if (json === previousJson) return;
    const byteCount = NON_ASCII.test(json) ? encodeUtf8(json).length : json.length;
    if (node.view) node.view.byteCount += byteCount - node.byteCount;
    node.byteCount = byteCount;
    node.json = json;
    this.#unsentNodes.add(node);
    return previousJson;
  }

  /** Returns the changed nodes as a JSON object by id, or "" if there are none. */
  takeChanges() {
    let json = "";
    for (const node of this.#unsentNodes) if (node.id >= 0) json += `,"${node.id}":${node.json}`;
    this.#unsentNodes.clear();
    return json && `{${json.slice(1)}}`;
  }

  /** For when Python may have discarded its copy of the tree. */
  resendAll() {
    this.root.forEachNode((node) => node.json && this.#unsentNodes.add(node));
  }

  /**
   * Forgets the ids in a subtree. If it is still attached, the next update of its parent assigns new ones.
   * @param {HostNode} node
   */
  releaseNode(node) {
    if (node.id < 0) return;
    const view = /** @type {View} */ (node.view);
    if (view.isPreview) this.#previewIds.delete(node.id);
    else this.nodes.delete(node.id);
    view.nodeCount--;
    view.byteCount -= node.byteCount;
    for (const child of node.sentChildren) this.releaseNode(child);
    node.id = -1;
    node.json = "";
    node.byteCount = 0;
    node.sentChildren = [];
    node.childCounts = null;
  }

  /** @type {(node: HostNode, content: (string | HostNode)[]) => void} */
  #updateChildren(node, content) {
    let children = content.filter((item) => typeof item !== "string");
    if (node.depth >= this.options.maxDepth && children.length > 0) {
      /** @type {View} */ (node.view).isTooDeep = true;
      children = [];
      content.length = 0;
    }
    if (node.sentChildren.length > 0) {
      const remainingChildren = new Set(children);
      for (const child of node.sentChildren) if (!remainingChildren.has(child)) this.releaseNode(child);
    }
    node.sentChildren = children;
    // A preview is numbered as if it were committed for the first time, as the real view will be.
    if (node.view?.isPreview) node.childCounts = null;
    let previewOffset = 0;
    for (const child of children) {
      if (!child.view?.isPreview) {
        if (child.id < 0) this.#addNode(child, node, this.#getFreeId(this.#getNextId(node, child)));
      } else if (node !== this.root) this.#addPreviewNode(child, node, this.#getNextId(node, child));
    }
    for (const child of node === this.root ? children : []) {
      if (child.view?.isPreview) this.#addPreviewNode(child, node, this.#lastTopLevelId + ++previewOffset);
    }
  }

  /** @type {(parent: HostNode, child: HostNode) => number} */
  #getNextId(parent, child) {
    if (parent === this.root) return ++this.#lastTopLevelId;
    const ordinal = (parent.childCounts ??= new Map()).get(child.type) ?? 0;
    parent.childCounts.set(child.type, ordinal + 1);
    return hashText(child.type, parent.id + Math.imul(ordinal + 1, 0x9e3779b1));
  }

  /** @param {number} id */
  #getFreeId(id) {
    while (this.nodes.has(id)) id = (id + 1) & MAX_ID;
    if (this.#previewIds.has(id)) this.isPreviewStale = true;
    return id;
  }

  /** @type {(node: HostNode, parent: HostNode, id: number) => void} */
  #addPreviewNode(node, parent, id) {
    if (node.id === id && !this.nodes.has(id)) return;
    this.releaseNode(node);
    while (this.nodes.has(id) || this.#previewIds.has(id)) {
      const sibling = parent.sentChildren.find((other) => other.id === id && other.view?.isPreview);
      if (sibling && parent.sentChildren.indexOf(sibling) > parent.sentChildren.indexOf(node)) {
        this.releaseNode(sibling);
      } else id = (id + 1) & MAX_ID;
    }
    this.#addNode(node, parent, id);
  }

  /** @type {(node: HostNode, parent: HostNode, id: number) => void} */
  #addNode(node, parent, id) {
    const view = /** @type {View} */ (node.view);
    if (view.isPreview) this.#previewIds.add(id);
    else this.nodes.set(id, node);
    view.nodeCount++;
    node.id = id;
    node.depth = parent.depth + 1;
    this.updateNode(node);
  }
}

/**
 * Appends the visible children of `node` to `content`, without transparent nodes and with adjacent text joined.
 * @type {(node: HostNode, content: (string | HostNode)[]) => void}
 */
function collectContent(node, content) {
  for (const child of node.children) {
    if (child.isHidden) continue;
    if (!child.isTransparent) content.push(child);
    else if (child.type !== TEXT && !child.text) collectContent(child, content);
    else if (typeof content.at(-1) === "string") content[content.length - 1] += child.text;
    else content.push(child.text);
  }
}

/** @param {HostNode} node */
function serializeAllProps(node) {
  const fieldProps = getFieldProps(node);
  let json = fieldProps ? serializeProps({ ...node.props.data, ...fieldProps }, node.type) : node.props.json ?? "";
  for (const name in node.props.handlers) {
    if (name !== "action" && !fieldProps?.[name]) json += `,${quoteText(name)}:${getHandlerVersion(node, name)}`;
  }
  return json;
}

/** @param {HostNode} node */
function serializeFields({ view, depth, interaction }) {
  let json = "";
  if (view && depth === 1) {
    json = `,"view":${quoteText(view.id)}${view.answer ? ',"ask":true' : ""}${view.isPreview ? ',"pending":true' : ""}`;
  }
  if (!interaction) return json;
  for (const name in interaction.counters) json += `,"${name}":${interaction.counters[name]}`;
  const busyNames = Object.keys(interaction.pendingCallCounts).filter((name) => interaction.pendingCallCounts[name]);
  return busyNames.length > 0 ? `${json},"busy":${JSON.stringify(busyNames)}` : json;
}
