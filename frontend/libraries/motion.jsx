// framer-motion, reduced to the state in which each animation ends.

import { React } from "./guest_react.js";

const ANIMATION_PROP =
  /^(exit|transition|layout\w*|while[A-Z]\w*|viewport|drag([A-Z]\w*)?|inherit|transformTemplate|on(Animation|Drag|Pan|Hover|Tap|Viewport|Layout|Update)\w*)$/;
const TRANSFORM_FUNCTIONS = { x: "translateX", y: "translateY", z: "translateZ" };
const TRANSFORM_KEY = /^([xyz]|(scale|rotate|skew)[XYZ]?)$/;
const SVG_ATTRIBUTE = /^(d|cx|cy|r|x1|x2|y1|y2|points)$/;
const IGNORED_KEY = /^(transition|transitionEnd|path(Length|Offset|Spacing)|origin[XYZ])$/;

// A child with `variants` and no `animate` of its own follows its parent's label.
const LabelContext = React.createContext(undefined);

class MotionValue {
  constructor(get, set) {
    Object.assign(this, { get, set, jump: set, on: () => () => {} });
  }
}

function resolveTarget(target, variants, custom) {
  if (Array.isArray(target)) return Object.assign({}, ...target.map((label) => resolveTarget(label, variants, custom)));
  const resolved = typeof target === "string" ? variants?.[target] : target;
  if (resolved?.isControls) return resolveTarget(resolved.target, variants, custom);
  return (typeof resolved === "function" ? resolved(custom) : resolved) ?? {};
}

function getFinalProps(state) {
  const props = { style: {} };
  const transforms = [];
  for (const [key, keyframes] of Object.entries(state)) {
    const value = keyframes instanceof MotionValue ? keyframes.get() : [keyframes].flat().at(-1);
    if (IGNORED_KEY.test(key)) continue;
    if (TRANSFORM_KEY.test(key)) {
      const unit = typeof value !== "number" || key.startsWith("scale") ? "" : key.length === 1 ? "px" : "deg";
      // Any transform would make the element the containing block of its fixed descendants.
      const isIdentity = parseFloat(value) === (key.startsWith("scale") ? 1 : 0);
      if (!isIdentity) {
        transforms[key.length === 1 ? "unshift" : "push"](`${TRANSFORM_FUNCTIONS[key] ?? key}(${value}${unit})`);
      }
    } else (SVG_ATTRIBUTE.test(key) ? props : props.style)[key] = value;
  }
  if (transforms.length > 0) props.style.transform = transforms.join(" ");
  return props;
}

function createMotionComponent(Tag) {
  return function Motion({ initial, animate, whileInView, variants, custom, style, onTap, ...rest }) {
    const inheritedLabel = React.useContext(LabelContext);
    const target = whileInView ?? animate ?? inheritedLabel;
    const states = [initial, animate, target].map((state) => resolveTarget(state || undefined, variants, custom));
    const props = Object.fromEntries(Object.entries(rest).filter(([name]) => !ANIMATION_PROP.test(name)));
    if (props.children instanceof MotionValue) props.children = props.children.get();
    const element = <Tag onClick={onTap} {...props} {...getFinalProps(Object.assign({}, style, ...states))} />;
    const label = target?.isControls ? target.target : target;
    return <LabelContext value={typeof label === "string" ? label : inheritedLabel}>{element}</LabelContext>;
  };
}

const motion = new Proxy(createMotionComponent, {
  get: (components, tag) => components[`<${String(tag)}>`] ??= tag === "create" ? components : components(tag),
});

function useAnimation() {
  const [target, setTarget] = React.useState();
  const [controls] = React.useState(() => {
    return { isControls: true, start: (next) => Promise.resolve(setTarget(() => next)), set: setTarget, stop() {} };
  });
  return Object.assign(controls, { target });
}

function useMotionValue(source) {
  const [value, setValue] = React.useState(source);
  return source instanceof MotionValue ? source : new MotionValue(() => value, setValue);
}

// A range maps to its nearest stop, which is exact at both ends.
function useTransform(source, input, output) {
  if (typeof source === "function") return new MotionValue(source);
  if (typeof input === "function") return new MotionValue(() => input(source.get()));
  const distances = input.map((stop) => Math.abs(stop - source.get()));
  return new MotionValue(() => output[distances.indexOf(Math.min(...distances))]);
}

function useMotionTemplate(strings, ...values) {
  const getValue = (value) => value instanceof MotionValue ? value.get() : value;
  return new MotionValue(() => String.raw({ raw: strings }, ...values.map(getValue)));
}

/** Jumps to the last keyframe of a motion value or a number. An element is left as it is. */
function animate(subject, keyframes, { onUpdate, onComplete } = {}) {
  const value = [keyframes].flat().at(-1);
  if (subject instanceof MotionValue) subject.set(value);
  onUpdate?.(value);
  onComplete?.();
  return Object.assign(Promise.resolve(), { stop() {} });
}

// The items keep their order.
const Reorder = {
  Group: ({ as = "ul", axis: _a, values: _v, onReorder: _o, ...props }) => React.createElement(motion[as], props),
  Item: ({ as = "li", value: _, ...props }) => React.createElement(motion[as], props),
};

const renderChildren = ({ children }) => children;

export const motionModule = {
  motion,
  m: motion,
  AnimatePresence: renderChildren,
  LayoutGroup: renderChildren,
  LazyMotion: renderChildren,
  MotionConfig: renderChildren,
  Reorder,
  animate,
  domAnimation: {},
  useAnimate: () => [React.useRef(null), animate],
  useAnimation,
  useAnimationControls: useAnimation,
  useInView: () => true,
  useMotionTemplate,
  useMotionValue,
  useMotionValueEvent() {},
  useReducedMotion: () => true,
  useScroll: () => ({ scrollY: new MotionValue(() => 0), scrollYProgress: new MotionValue(() => 0) }),
  useSpring: useMotionValue,
  useTransform,
};
