// The components of react_host.jsx, for pages without React.

export default {
  Stars: ({ value, onRate }, h) => h("button", { onClick: () => onRate(value + 1) }, "★".repeat(value)),
  Badge: ({ children }, h) => h("mark", {}, children),
};
