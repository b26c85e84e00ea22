// lucide-react. The page has the shapes, so any capitalised name is an icon here.

import { React } from "./guest_react.js";

const ICON_NAME = /^[A-Z][A-Za-z0-9]*$/;

const components = new Map();

export function getIcon(name) {
  if (!components.has(name)) {
    const Icon = ({ absoluteStrokeWidth: _, width, height, size = width ?? height, children: _children, ...props }) =>
      React.createElement("LucideIcon", { ...props, size, name });
    components.set(name, Object.assign(Icon, { displayName: name }));
  }
  return components.get(name);
}

const isIconName = (name) => typeof name === "string" && ICON_NAME.test(name);

export const lucideModule = new Proxy({}, {
  has: (_target, name) => isIconName(name),
  get: (_target, name) => isIconName(name) ? getIcon(name) : undefined,
  getOwnPropertyDescriptor: (_target, name) =>
    isIconName(name) ? { value: getIcon(name), configurable: true } : undefined,
});
