// What a node's classes and styles imply for the view around it. Traits are bit flags, combined up the tree.

/** Has `position: fixed`, so the view may have to grow. */
export const FIXED = 1;
/** Has colours that are legible only on a light page. */
export const LIGHT_COLORS = 2;
/** Has `dark:` classes, so its author handled both schemes. */
export const DARK_VARIANT = 4;
/** Is a form field, which must be in the document when saved input is restored. */
export const FIELD = 8;

const FIELD_TYPE = /^(input|textarea|select|checkbox)$/i;
const COMMON_UTILITY =
  /(^|[\s:])(-?[mp][xytrbl]?-[\d[a]|(min-|max-)?[wh]-|(text|bg|font|gap|space|items|justify|size|leading)-|(flex|grid|border|rounded|shadow)($|[\s-]))/;
const LIGHT_COLOR =
  /(^|[\s:])((bg|from)-(white|[a-z]+-\d{2,3}|\[#)|text-(black|[a-z]+-[7-9]\d0|(gray|slate|zinc|neutral|stone)-600))/;

export function getTraits({ type, props: { className = "", style } }) {
  const fieldTrait = FIELD_TYPE.test(type) ? FIELD : 0;
  if (!className && !style) return fieldTrait;
  const isFixed = style?.position === "fixed" ||
    /(^|[\s:])(fixed|fr-ui-overlay|fr-ui-popup-layer)($|\s)/.test(className);
  return fieldTrait | (isFixed ? FIXED : 0) |
    (LIGHT_COLOR.test(className) ? LIGHT_COLORS : 0) |
    (/(^|\s)dark:/.test(className) ? DARK_VARIANT : 0);
}

/** Whether the element was written for Tailwind's reset, instead of a browser's default styles. */
export function expectsPreflight(className) {
  return COMMON_UTILITY.test(className) || className.includes("fr-ui-");
}
