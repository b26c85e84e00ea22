// Converts the store's nodes to React elements. An unchanged subtree keeps its element, so React skips it.

import { createElement } from "react";
import { renderBuiltIn } from "./components/catalog.jsx";
import { isToggle } from "./input/forms.js";
import { getTraits } from "./styling/traits.js";

const HANDLER_NAME = /^on[A-Z]/;

let lastNamespace = 0;

/** `components` are the host's, by node type. Returns a function from a snapshot to the entries of the top nodes. */
export function createElementTree(store, components) {
  const entriesByNode = new WeakMap();
  const namespacesByView = new Map();

  return function updateEntries({ nodes, drafts }) {
    // Runs for every node in every update, so it allocates nothing for an unchanged one.
    function getEntry(id, isPending, namespace) {
      if (typeof id === "string") return id; // text
      const node = nodes[id];
      const draft = drafts.size > 0 ? drafts.get(String(id)) : undefined;
      const cached = entriesByNode.get(node);
      let children = cached?.children ?? [];
      for (let index = 0; index < node.children.length; index++) {
        const child = getEntry(node.children[index], isPending, namespace);
        if (child === children[index]) continue;
        if (children === cached?.children) children = [...children];
        children[index] = child;
      }
      const isSameContext = cached?.isPending === isPending && cached.namespace === namespace;
      if (isSameContext && cached.children === children && cached.draft === draft) return cached;
      const traits = children.reduce((all, child) => all | child.traits, getTraits(node));
      const entry = { id: String(id), node, draft, isPending, namespace, children, traits, element: null };
      entry.element = renderEntry(entry);
      entriesByNode.set(node, entry);
      return entry;
    }

    return nodes[0].children.map((child) => {
      const { view, pending = false } = typeof child === "string" ? {} : nodes[child];
      if (!namespacesByView.has(view)) namespacesByView.set(view, ++lastNamespace);
      return getEntry(child, pending, namespacesByView.get(view));
    });
  };

  function renderEntry(entry) {
    const { id, node: { type, props: { slots, ...props } }, draft } = entry;
    for (const name in props) {
      if (!HANDLER_NAME.test(name)) continue;
      const handler = props[name];
      props[name] = Object.assign((value) => store.dispatch(id, name, handler, value), { handler });
    }
    const stateProp = type === "Checkbox" || isToggle(props) || "checked" in props ? "checked" : "value";
    if (draft && stateProp in props) props[stateProp] = draft.value;
    const children = entry.children.map((child) => child.element ?? child);
    for (const name of slots ?? []) props[name] = children.shift();
    if (Object.hasOwn(components, type)) return createElement(components[type], { ...props, key: id }, ...children);
    props.entry = entry;
    return renderBuiltIn(type, props, children, id);
  }
}
