// shadcn's and sonner's toasts. `<Toaster>` is usually in a layout that the code lacks, so a toast is the view's `alert`.

import { getText } from "../text.js";

/** Takes shadcn's `({ title, description })` or sonner's `(title, { description })`. */
function showToast(content, options) {
  const { title = content, description } = content?.title || content?.description ? content : options ?? {};
  alert([title, description].map(getText).filter(Boolean).join(": "));
  return { id: "toast", dismiss, update: showToast };
}

function dismiss() {}

const TOAST_KINDS = ["success", "error", "info", "warning", "message", "loading"];

export const toast = Object.assign(showToast, { dismiss }, ...TOAST_KINDS.map((kind) => ({ [kind]: showToast })));
export const useToast = () => ({ toast, dismiss, toasts: [] });
export const Toaster = () => null;
export const ToastAction = () => null;
