// shadcn's Command: a list that its input filters by substring.

import { React } from "../guest_react.js";
import { getText } from "../text.js";
import { Dialog, DialogContent } from "./overlays.jsx";
import { createRequiredContext, createStyled } from "./primitives.jsx";
import { createUtilityStyled } from "./utility_styled.jsx";

const [CommandContext, useCommand] = createRequiredContext("<Command>");
const CommandBox = createUtilityStyled("div", "group/command flex flex-col overflow-hidden rounded-md bg-popover");
const SearchField = createUtilityStyled("input", "h-10 w-full border-b bg-transparent px-3 text-sm outline-none");
const GroupBox = createUtilityStyled("div", "hidden p-1 has-[[role=option]]:block", { role: "group" });
const ItemButton = createStyled("button", "menu-item", { type: "button", role: "option" });

export function Command({ shouldFilter = true, className, children }) {
  const [query, setQuery] = React.useState("");
  const matchesQuery = (text) => !shouldFilter || text.toLowerCase().includes(query.trim().toLowerCase());
  return (
    <CommandContext value={{ query, setQuery, matchesQuery }}>
      <CommandBox className={className}>{children}</CommandBox>
    </CommandContext>
  );
}

export function CommandDialog({ children, ...props }) {
  return (
    <Dialog {...props}>
      <DialogContent className="p-0">
        <Command>{children}</Command>
      </DialogContent>
    </Dialog>
  );
}

export function CommandInput({ value, onValueChange, ...props }) {
  const { query, setQuery } = useCommand();
  React.useEffect(() => void (value !== undefined && setQuery(value)), [value]);
  const handleChange = ({ target }) => {
    setQuery(target.value);
    return onValueChange?.(target.value);
  };
  return <SearchField {...props} value={value ?? query} onChange={handleChange} />;
}

export function CommandGroup({ heading, children, ...props }) {
  return (
    <GroupBox {...props}>
      {heading && <div className="px-2 py-1.5 text-xs font-medium text-muted-foreground">{heading}</div>}
      {children}
    </GroupBox>
  );
}

export function CommandItem({ value, keywords, onSelect, ...props }) {
  const text = value ?? getText(props.children).trim();
  if (!useCommand().matchesQuery([text, keywords].flat().join(" "))) return null;
  return <ItemButton onClick={() => onSelect?.(text)} {...props} />;
}

export const CommandList = createUtilityStyled("div", "max-h-72 overflow-y-auto", { role: "listbox" });
export const CommandEmpty = createUtilityStyled(
  "div",
  "py-6 text-center text-sm group-has-[[role=option]]/command:hidden",
);
export { DropdownMenuSeparator as CommandSeparator, DropdownMenuShortcut as CommandShortcut } from "./overlays.jsx";
