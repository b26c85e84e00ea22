// Renders the component that ui_fastapi.py declares. `h` has the shape of React.createElement.

export default {
  Stars({ value = 0, onRate }, h) {
    const renderStar = (count) =>
      h(
        "button",
        { className: "fr-ghost", "aria-label": `${count} of 5`, onClick: () => onRate?.(count) },
        count > value ? "☆" : "★",
      );
    return h("span", {}, [1, 2, 3, 4, 5].map(renderStar));
  },
};
