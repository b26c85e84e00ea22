// Gives each view its own ids and radio groups, since all views share one document. Python has put "view-" before each
// id and each reference to one.

const ID_LIST_PROP = /^(id|htmlFor|list|form|aria-(labelledby|describedby|controls|owns|activedescendant))$/;
const REFERENCE_PROP = /^(fill|stroke|clipPath|mask|filter|marker\w*)$/;

/** Rewrites `#view-name` in a selector or a `url()`. */
export function scopeReferences(css, namespace) {
  return css.replaceAll("#view-", `#view-${namespace}-`);
}

/** Modifies `props`. A radio button's own name moves to `data-name`. */
export function scopeIds(props, namespace) {
  for (const name in props) {
    if (typeof props[name] !== "string") continue;
    if (ID_LIST_PROP.test(name)) props[name] = props[name].replace(/(^| )view-/g, `$1view-${namespace}-`);
    else if (REFERENCE_PROP.test(name)) props[name] = scopeReferences(props[name], namespace);
  }
  if (props.type === "radio" && props.name) {
    Object.assign(props, { "data-name": props.name, name: `view-${namespace}-${props.name}` });
  }
  return props;
}
