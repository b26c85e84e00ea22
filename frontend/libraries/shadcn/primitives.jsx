// What the shadcn components are made of. Their look is in view/css/shadcn_*.css, under classes that start with fr-ui-.

import { clsx } from "clsx";
import { React } from "../guest_react.js";

/** Renders `Tag`, or with `asChild` merges the props into the only child. */
export function Slot({ as: Tag, asChild, forceMount: _, ...props }) {
  if (!asChild) return <Tag {...props} />;
  const { children, type: _type, ...shared } = props;
  const child = React.Children.toArray(children).find(React.isValidElement);
  if (!child) return null;
  const merged = { ...shared, ...child.props, className: clsx(shared.className, child.props.className) || undefined };
  if (shared.style) merged.style = { ...shared.style, ...child.props.style };
  if (shared.onClick) merged.onClick = chainHandlers(child.props.onClick, shared.onClick);
  return React.cloneElement(child, merged);
}

/** Creates a component that is a tag with a class. */
export function createStyled(tag, name, defaults = {}) {
  return ({ className, ...props }) => (
    <Slot as={tag} {...defaults} {...props} className={clsx(name && `fr-ui-${name}`, className) || undefined} />
  );
}

/** `second` is skipped if `first` prevents the default. The result settles when both have. */
export function chainHandlers(first, second) {
  return (event) => {
    const results = [first?.(event)];
    if (!event?.defaultPrevented) results.push(second(event));
    return results.some((result) => result?.then) ? Promise.all(results) : undefined;
  };
}

/** State that the parent controls unless `value` is undefined. */
export function useControllableState(value, defaultValue, onChange) {
  const [ownValue, setOwnValue] = React.useState(defaultValue);
  const setValue = (next) => {
    if (value === undefined) setOwnValue(next);
    return onChange?.(next);
  };
  return [value === undefined ? ownValue : value, setValue];
}

/** The state of a group in which one item (`type="single"`) or several can be on. */
export function useSelection({ type, value, defaultValue, onValueChange, isClearable }) {
  const isMultiple = type === "multiple";
  const [selection, setSelection] = useControllableState(value, defaultValue ?? (isMultiple ? [] : ""), onValueChange);
  const has = (item) => [selection].flat().includes(item);
  const toggle = (item) => {
    if (isMultiple) return setSelection(has(item) ? selection.filter((other) => other !== item) : [...selection, item]);
    if (!has(item) || isClearable) return setSelection(has(item) ? "" : item);
  };
  return { has, toggle };
}

/** Returns the context and a hook that reads it, or throws if `parentName` is missing. */
export function createRequiredContext(parentName) {
  const Context = React.createContext(null);
  function useRequiredContext() {
    const value = React.useContext(Context);
    if (value === null) throw new Error(`The parts of ${parentName} must be rendered inside it.`);
    return value;
  }
  return [Context, useRequiredContext];
}

export const getOpenState = (isOpen) => isOpen ? "open" : "closed";

export const renderChildren = ({ children }) => children;
