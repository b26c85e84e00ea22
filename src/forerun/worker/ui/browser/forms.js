// Form fields and submissions. The page holds the text of the fields, and the worker knows what actions tell it.

/** @import { HostNode } from "../tree/host_node.js" */

const FIELD_TYPES = new Set(["input", "textarea", "select", "Input", "Textarea", "Select", "Checkbox"]);

/** The form node behind a DOM element or a submit event's target. @type {WeakMap<object, HostNode>} */
export const formNodes = new WeakMap();

export const isField = (/** @type {HostNode} */ node) => FIELD_TYPES.has(node.type);
const isCheckbox = (/** @type {HostNode} */ node) => node.type === "Checkbox" || node.props.data?.type === "checkbox";

/** @param {HostNode} node */
export function getFieldValue({ interaction, props: { data = {}, source } }) {
  const [firstOption] = /** @type {any[]} */ ([data.options ?? source?.props.children]).flat(Infinity);
  const optionValue = firstOption?.props?.value ?? firstOption?.props?.children ?? firstOption?.value ?? firstOption;
  return String([interaction?.value ?? data.value ?? data.defaultValue ?? optionValue].flat()[0] ?? "");
}

/** @param {HostNode} node */
export function isChecked({ interaction, props: { data = {} } }) {
  return Boolean(interaction?.checked ?? data.checked ?? data.defaultChecked);
}

/**
 * Whether an uncontrolled field is sent as a controlled one, because the code may read or assign its value.
 * @param {HostNode} node
 */
export function isMirrored(node) {
  const { data = {}, ref, handlers } = node.props;
  if (!(ref || handlers?.onKeyDown) || !isField(node) || data.multiple || data.type === "radio") return false;
  return (isCheckbox(node) ? data.checked : data.value) === undefined;
}

/**
 * The props that the worker adds to a form or a field, or null. A handler's value is its version.
 * @param {HostNode} node
 * @returns {Record<string, unknown> | null}
 */
export function getFieldProps(node) {
  const { handlers } = node.props;
  const version = node.interaction?.version ?? 0;
  if (node.isForm) {
    const needsHandler = !handlers?.onSubmit && (handlers?.action || node.view?.answer);
    return { rewrite: node.interaction?.rewrite, onSubmit: needsHandler ? version : undefined };
  }
  if (!isMirrored(node)) return null;
  const onChange = handlers?.onChange ? undefined : version;
  if (isCheckbox(node)) return { checked: isChecked(node), defaultChecked: undefined, onChange };
  return { value: getFieldValue(node), defaultValue: undefined, onChange };
}

/**
 * Asks the page to change the form's fields. The changes since the last submission accumulate.
 * @param {HostNode} form
 * @param {{reset?: boolean, values: Record<string, string>}} change
 */
function rewriteForm(form, change) {
  const interaction = form.getInteraction();
  interaction.fieldChanges = change;
  interaction.rewrite = { ...change, count: (interaction.rewrite?.count ?? 0) + 1 };
  form.markChanged();
}

/** @param {HostNode} form */
export function resetForm(form) {
  rewriteForm(form, { reset: true, values: {} });
  form.forEachNode((node) => {
    if (!node.interaction || !isField(node)) return;
    node.interaction.value = node.interaction.checked = undefined;
    node.markChanged();
  });
}

/**
 * React resets a form after its action. After one that failed, the user keeps what they typed.
 * @param {HostNode} form
 */
export function resetFormAfterAction(form) {
  if (!form.interaction?.submitOrigin?.hasFailed) resetForm(form);
}

/**
 * The target of a submit event: the form's methods, and its fields by name.
 * @param {HostNode} form
 * @param {Record<string, any>} values
 */
export function createSubmitTarget(form, values) {
  const interaction = form.getInteraction();
  interaction.submittedValues = { ...values };
  interaction.fieldChanges = { values: {} };
  /** @type {(name: string, value: unknown) => object} */
  const createField = (name, value) => ({
    name,
    checked: !!value,
    valueAsNumber: parseFloat(`${value}`),
    focus: () => form.findNode((node) => node.props.data?.name === name)?.incrementCounter("focus"),
    blur() {},
    select() {},
    get value() {
      const { values } = interaction.fieldChanges;
      return Object.hasOwn(values, name) ? values[name] : `${value ?? ""}`;
    },
    set value(text) {
      const { fieldChanges } = interaction;
      rewriteForm(form, { ...fieldChanges, values: { ...fieldChanges.values, [name]: `${text}` } });
    },
  });
  const fields = Object.fromEntries(Object.entries(values).map(([name, value]) => [name, createField(name, value)]));
  const namedItem = (/** @type {string} */ name) => fields[name] ?? null;
  const target = {
    ...Object.values(fields),
    ...fields,
    elements: { ...Object.values(fields), namedItem, ...fields },
    reset: () => resetForm(form),
    // The page submits only a valid form.
    checkValidity: () => true,
    reportValidity: () => true,
  };
  formNodes.set(target, form);
  return target;
}

/**
 * Returns the class for `new FormData(event.target)`. Deno loads URLSearchParams on first use.
 * @type {() => new (form?: object) => URLSearchParams}
 */
export const getFormDataClass = () =>
  formDataClass ??= class FormData extends URLSearchParams {
    /** @param {object} [form] */
    constructor(form = {}) {
      super();
      for (const [name, value] of Object.entries(formNodes.get(form)?.interaction?.submittedValues ?? {})) {
        for (const item of [value].flat()) if (item !== false) this.append(name, item === true ? "on" : item ?? "");
      }
    }
  };

/** @type {(new (form?: object) => URLSearchParams) | undefined} */
let formDataClass;
