// Converts a node's checked `style` prop to the one that React renders.

import { localizeValue } from "./stylesheet.js";

const PALE_COLOR =
  /^(light\w+|\w*white\w*|ivory|beige|snow|azure|lavender|aliceblue|honeydew|mistyrose|yellow|pink|gold)$/;

export function convertStyle(checkedStyle) {
  const entries = Object.entries(checkedStyle).map(([name, value]) => [convertName(name), localizeValue(name, value)]);
  const style = Object.fromEntries(entries);
  return { ...style, ...getSchemeOverrides(style) };
}

function convertName(name) {
  return name.startsWith("--") ? localizeValue("", name) : name.replace(/-(.)/g, (_, letter) => letter.toUpperCase());
}

// Models choose colours for a white page. A background sets the colour scheme inside it, and dark text is lightened
// in the dark scheme.
function getSchemeOverrides({ color, background, backgroundColor = background }) {
  if (backgroundColor) {
    const brightness = getBrightness(backgroundColor);
    if (brightness === null) return {};
    return { colorScheme: brightness > 150 ? "light" : "dark", "--fr-own-background": "1" };
  }
  const isLiteral = /^(#\w+|rgba?\(.*\)|[a-z]+)$/.test(color ?? "") && !["inherit", "initial", "unset"].includes(color);
  return isLiteral ? { color: `light-dark(${color}, oklch(from ${color} max(l, 1.2 - l) c h))` } : {};
}

/** From 0 to 255, or null if unknown. A gradient counts as its first colour. */
function getBrightness(color) {
  if (PALE_COLOR.test(color)) return 255;
  if (color === "black") return 0;
  const [, digits] = /#([\da-f]{3}|[\da-f]{6})\b/i.exec(color) ?? [];
  const pairs = (digits?.length === 3 ? digits.replace(/./g, "$&$&") : digits)?.match(/../g);
  const channels = pairs?.map((pair) => parseInt(pair, 16)) ?? /rgb\((\d+)[, ]+(\d+)[, ]+(\d+)\)/.exec(color)?.slice(1);
  return channels ? 0.3 * channels[0] + 0.59 * channels[1] + 0.11 * channels[2] : null;
}
