/** The text in a React node, for places that cannot show elements. Components are not called. */
export function getText(node) {
  if (Array.isArray(node)) return node.map(getText).join("");
  if (typeof node === "string" || typeof node === "number") return String(node);
  return node?.props ? getText(node.props.children) : "";
}
