// shadcn's NavigationMenu, Menubar and Sidebar. The menus open on a click.

import { cn } from "../class_names.js";
import { React } from "../guest_react.js";
import { getIcon } from "../lucide.jsx";
import { Button, Input } from "./controls.jsx";
import * as overlays from "./overlays.jsx";
import { chainHandlers, createRequiredContext, useControllableState } from "./primitives.jsx";
import { createUtilityStyled } from "./utility_styled.jsx";

const { DropdownMenuTrigger, Popover, PopoverContent, PopoverTrigger } = overlays;
const [ChevronDown, PanelLeft] = ["ChevronDown", "PanelLeft"].map(getIcon);

export const navigationMenuTriggerStyle = () =>
  "inline-flex h-9 w-max items-center gap-1 rounded-md px-4 py-2 text-sm font-medium hover:bg-accent";

const NavigationButton = createUtilityStyled(PopoverTrigger, navigationMenuTriggerStyle());

export const NavigationMenu = createUtilityStyled("nav", "relative flex max-w-max items-center");
export const NavigationMenuList = createUtilityStyled("ul", "flex list-none items-center gap-1");
export const NavigationMenuLink = createUtilityStyled("a", "");
export const NavigationMenuContent = createUtilityStyled(PopoverContent, "w-auto p-0", { align: "start" });
export const NavigationMenuIndicator = () => null;
export const NavigationMenuViewport = () => null;

export const NavigationMenuItem = ({ className, children }) => (
  <li className={className}>
    <Popover>{children}</Popover>
  </li>
);

export const NavigationMenuTrigger = ({ children, ...props }) => (
  <NavigationButton {...props}>
    {children}
    <ChevronDown size={12} />
  </NavigationButton>
);

export const menubarModule = {
  ...Object.fromEntries(
    Object.entries(overlays).map(([name, part]) => [name.replace("DropdownMenu", "Menubar"), part]),
  ),
  Menubar: createUtilityStyled("div", "flex h-10 items-center gap-1 rounded-md border p-1", { role: "menubar" }),
  MenubarMenu: overlays.DropdownMenu,
  MenubarTrigger: createUtilityStyled(DropdownMenuTrigger, "rounded-sm px-3 py-1 text-sm font-medium hover:bg-accent"),
};

const [SidebarContext, useSidebar] = createRequiredContext("<SidebarProvider>");
export { useSidebar };

export function SidebarProvider({ open, defaultOpen = true, onOpenChange, className, style, children }) {
  const [isOpen, setOpen] = useControllableState(open, defaultOpen, onOpenChange);
  const state = isOpen ? "expanded" : "collapsed";
  return (
    <SidebarContext value={{ open: isOpen, setOpen, state, isMobile: false, toggleSidebar: () => setOpen(!isOpen) }}>
      <div className={cn("flex min-h-screen w-full", className)} style={style}>{children}</div>
    </SidebarContext>
  );
}

export function Sidebar({ collapsible, side, className, children }) {
  if (!useSidebar().open && collapsible !== "none") return null;
  const border = side === "right" ? "border-l" : "border-r";
  return <aside className={cn("flex w-64 shrink-0 flex-col bg-muted/40", border, className)}>{children}</aside>;
}

export function SidebarTrigger({ className, onClick }) {
  const handleClick = chainHandlers(onClick, useSidebar().toggleSidebar);
  return (
    <Button variant="ghost" aria-label="Toggle sidebar" className={cn("size-7 p-0", className)} onClick={handleClick}>
      <PanelLeft size={16} />
    </Button>
  );
}

const MenuButtonBox = createUtilityStyled(
  "button",
  "flex w-full items-center gap-2 rounded-md p-2 text-left text-sm hover:bg-accent data-[active=true]:bg-accent " +
    "data-[active=true]:font-medium [&>svg]:size-4 [&>svg]:shrink-0",
  { type: "button" },
);

export const SidebarMenuButton = ({ isActive, tooltip: _, ...props }) => (
  <MenuButtonBox data-active={String(Boolean(isActive))} {...props} />
);
export const SidebarHeader = createUtilityStyled("div", "flex flex-col gap-2 p-2");
export const SidebarContent = createUtilityStyled("div", "flex min-h-0 flex-1 flex-col gap-2 overflow-auto");
export const SidebarInset = createUtilityStyled("main", "relative flex min-w-0 flex-1 flex-col");
export const SidebarGroup = createUtilityStyled("div", "relative flex flex-col p-2");
export const SidebarGroupLabel = createUtilityStyled("div", "flex h-8 items-center px-2 text-xs text-muted-foreground");
export const SidebarGroupContent = createUtilityStyled("div", "text-sm");
export const SidebarMenu = createUtilityStyled("ul", "flex flex-col gap-1");
export const SidebarMenuItem = createUtilityStyled("li", "relative");
export const SidebarMenuAction = createUtilityStyled("button", "absolute top-2 right-2 [&>svg]:size-4");
export const SidebarMenuBadge = createUtilityStyled("div", "absolute top-2 right-2 text-xs font-medium");
export const SidebarMenuSub = createUtilityStyled("ul", "mx-3 flex flex-col gap-1 border-l px-2");
export const SidebarSeparator = createUtilityStyled("div", "mx-2 h-px bg-border", { role: "separator" });
export const SidebarRail = () => null;
export {
  Input as SidebarInput,
  SidebarHeader as SidebarFooter,
  SidebarMenuAction as SidebarGroupAction,
  SidebarMenuButton as SidebarMenuSubButton,
  SidebarMenuItem as SidebarMenuSubItem,
};
