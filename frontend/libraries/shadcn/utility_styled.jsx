import { cn } from "../class_names.js";
import { React } from "../guest_react.js";
import { Slot } from "./primitives.jsx";

/** Creates a component that is a tag with Tailwind classes, which those of its `className` override. */
export function createUtilityStyled(tag, classNames, defaults = {}) {
  return ({ className, ...props }) => <Slot as={tag} {...defaults} {...props} className={cn(classNames, className)} />;
}
