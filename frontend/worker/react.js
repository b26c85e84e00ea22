// React for the worker. bundle.js resolves `scheduler` to its virtual-time build, so rendering is deterministic.

export { default as React } from "react";
export { default as createReconciler } from "react-reconciler";
export { DefaultEventPriority, NoEventPriority } from "react-reconciler/constants.js";
export { unstable_flushAllWithoutAsserting as flushScheduler } from "scheduler";
