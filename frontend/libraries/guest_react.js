// The React that the generated code sees. The libraries are evaluated after it is set.

export let React;

export function setReact(value) {
  React = value;
}
