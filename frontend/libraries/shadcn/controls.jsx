// The shadcn controls. They render native fields, so forms, labels and the keyboard work as the browser defines.

import { React } from "../guest_react.js";
import { getText } from "../text.js";
import {
  chainHandlers,
  createRequiredContext,
  createStyled,
  useControllableState,
  useSelection,
} from "./primitives.jsx";

const ButtonBox = createStyled("button", "button");
export const Button = ({ variant, size, ...props }) => (
  <ButtonBox {...props} data-variant={variant ?? "default"} data-size={size} />
);

const VARIANT_CLASSES = {
  default: "bg-primary text-primary-foreground",
  secondary: "bg-secondary text-secondary-foreground",
  destructive: "bg-destructive text-destructive-foreground",
  outline: "border hover:bg-accent",
  ghost: "hover:bg-accent",
  link: "hover:underline",
};
export const buttonVariants = ({ variant = "default", className = "" } = {}) =>
  `fr-ui-button ${VARIANT_CLASSES[variant]} ${className}`;

export const Input = createStyled("input", "input");
export const Textarea = createStyled("textarea", "textarea");
export const Label = createStyled("label", "label");

const getCheckedState = (isChecked) => isChecked ? "checked" : "unchecked";

function createCheckable(name, role) {
  const Field = createStyled("input", name, { type: "checkbox", role });
  return function Checkable({ checked, defaultChecked = false, onCheckedChange, onChange, ...props }) {
    const [state, setState] = useControllableState(checked, defaultChecked, onCheckedChange);
    const isChecked = Boolean(state) && state !== "indeterminate";
    const handleChange = chainHandlers(onChange, (event) => setState(event.target.checked));
    return <Field {...props} checked={isChecked} data-state={getCheckedState(isChecked)} onChange={handleChange} />;
  };
}
export const Checkbox = createCheckable("checkbox");
export const Switch = createCheckable("switch", "switch");

const [RadioContext, useRadioGroup] = createRequiredContext("<RadioGroup>");
const RadioBox = createStyled("div", "radio-group", { role: "radiogroup" });
const RadioField = createStyled("input", "radio", { type: "radio" });

export function RadioGroup({ value, defaultValue, onValueChange, name, disabled, required, orientation: _, ...props }) {
  const [selected, select] = useControllableState(value, defaultValue, onValueChange);
  const generatedName = React.useId();
  const field = { name: name ?? generatedName, disabled, required };
  return (
    <RadioContext value={{ selected, select, field }}>
      <RadioBox {...props} />
    </RadioContext>
  );
}

export function RadioGroupItem({ children: _, ...props }) {
  const { selected, select, field } = useRadioGroup();
  const isChecked = selected === props.value;
  const state = { checked: isChecked, "data-state": getCheckedState(isChecked) };
  return <RadioField {...field} {...props} {...state} onChange={() => select(props.value)} />;
}

const SliderTrack = createStyled("span", "slider");

export function Slider(
  {
    value,
    min = 0,
    max = 100,
    step = 1,
    defaultValue = [min],
    onValueChange,
    onValueCommit,
    className,
    style,
    ...rest
  },
) {
  const [state, setValues] = useControllableState(value, defaultValue, onValueChange);
  const values = [state].flat();
  const { orientation: _, minStepsBetweenThumbs: _minSteps, inverted: _inverted, ...fieldProps } = rest;
  const toPercent = (number) => `${(number - min) / (max - min || 1) * 100}%`;
  const range = { "--fr-start": toPercent(values.length > 1 ? values[0] : min), "--fr-end": toPercent(values.at(-1)) };
  const commit = onValueCommit && (() => onValueCommit(values));
  const moveThumb = (index, number) =>
    setValues(values.with(index, Math.min(Math.max(number, values[index - 1] ?? min), values[index + 1] ?? max)));
  return (
    <SliderTrack className={className} style={{ ...style, ...range }}>
      {values.map((number, index) => (
        <input
          key={index}
          {...{ ...fieldProps, type: "range", min, max, step, value: number, onPointerUp: commit, onKeyUp: commit }}
          id={index === 0 ? fieldProps.id : undefined}
          onChange={(event) => moveThumb(index, Number(event.target.value))}
        />
      ))}
    </SliderTrack>
  );
}

// The trigger renders a <select>, with the children of SelectContent as its options.
const [SelectContext, useSelect] = createRequiredContext("<Select>");
const SelectField = createStyled("select", "select");

function findElement(children, type) {
  for (const child of React.Children.toArray(children)) {
    const found = child.type === type ? child : child.props && findElement(child.props.children, type);
    if (found) return found;
  }
}

export function Select({ value, defaultValue = "", onValueChange, name, disabled, required, children }) {
  const [selected, select] = useControllableState(value, defaultValue, onValueChange);
  const options = findElement(children, SelectContent)?.props.children;
  // The page sends text, but an item's value may be a number.
  const itemValues = new Map();
  const onChange = ({ target }) => select(itemValues.get(target.value) ?? target.value);
  const field = { name, disabled, required, value: String(selected ?? ""), onChange };
  return <SelectContext value={{ field, options, itemValues }}>{children}</SelectContext>;
}

export function SelectTrigger({ children, size: _, ...props }) {
  const { field, options } = useSelect();
  const placeholder = getText(findElement(children, SelectValue)?.props.placeholder);
  return (
    <SelectField {...field} {...props}>
      <option value="" hidden>{placeholder}</option>
      {options}
    </SelectField>
  );
}

export function SelectItem({ value, disabled, className, children }) {
  useSelect().itemValues.set(String(value), value);
  return <option {...{ value: String(value), disabled, className }}>{getText(children)}</option>;
}

export function SelectGroup({ children }) {
  const label = getText(findElement(children, SelectLabel)?.props.children);
  return label ? <optgroup label={label}>{children}</optgroup> : children;
}

export const SelectContent = () => null;
export const SelectValue = () => null;
export const SelectLabel = () => null;
export const SelectSeparator = () => <hr />;

const ToggleButton = createStyled("button", "toggle", { type: "button" });

export function Toggle({ pressed, defaultPressed = false, onPressedChange, onClick, variant, size, ...props }) {
  const [isPressed, setPressed] = useControllableState(pressed, defaultPressed, onPressedChange);
  const state = { "aria-pressed": isPressed, "data-state": isPressed ? "on" : "off" };
  const handleClick = chainHandlers(onClick, () => setPressed(!isPressed));
  return <ToggleButton {...props} {...state} data-variant={variant} data-size={size} onClick={handleClick} />;
}

const [ToggleContext, useToggleGroup] = createRequiredContext("<ToggleGroup>");
const ToggleBox = createStyled("div", "toggle-group", { role: "group" });

export function ToggleGroup({ type, value, defaultValue, onValueChange, variant, size, disabled, ...props }) {
  const selection = useSelection({ type, value, defaultValue, onValueChange, isClearable: true });
  return (
    <ToggleContext value={{ selection, shared: { variant, size, disabled } }}>
      <ToggleBox {...props} />
    </ToggleContext>
  );
}

export function ToggleGroupItem({ value, ...props }) {
  const { selection, shared } = useToggleGroup();
  return (
    <Toggle
      {...shared}
      {...props}
      pressed={selection.has(value)}
      onPressedChange={() => selection.toggle(value)}
    />
  );
}
