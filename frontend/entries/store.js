// static/store.js: the store without a renderer.

export { createStore } from "../view/state/store.js";
