// The shadcn components that open over the view. The page moves an element with `data-slot="portal"` to the top of the
// view and manages its focus. Escape clicks the element with `data-slot="dismiss"`.

import { React } from "../guest_react.js";
import { getIcon } from "../lucide.jsx";
import { Button } from "./controls.jsx";
import {
  chainHandlers,
  createRequiredContext,
  createStyled,
  getOpenState,
  renderChildren,
  Slot,
  useControllableState,
} from "./primitives.jsx";

const [Check, X] = ["Check", "X"].map(getIcon);

// Options of Radix's positioning and focus handling, which the browser does here.
const UNUSED_PROP =
  /^(\w+Offset|avoidCollisions|collision\w+|sticky|loop|inset|on\w+(Outside|AutoFocus)|onEscapeKeyDown)$/;
const omitUnused = (props) => Object.fromEntries(Object.entries(props).filter(([name]) => !UNUSED_PROP.test(name)));

/** Each kind of overlay has its own context, so that a dialog's trigger can be inside a menu. */
function createOverlayKind(name) {
  const [Context, useOverlay] = createRequiredContext(name);

  function Root({ open, defaultOpen = false, onOpenChange, children }) {
    const [isOpen, setOpen] = useControllableState(open, defaultOpen, onOpenChange);
    const id = `overlay${React.useId().replace(/\W/g, "")}`;
    return <Context value={{ isOpen: Boolean(isOpen), setOpen, id }}>{children}</Context>;
  }

  function Trigger({ onClick, style, ...props }) {
    const { isOpen, setOpen, id } = useOverlay();
    const state = { "aria-expanded": isOpen, "data-state": getOpenState(isOpen) };
    const handleClick = chainHandlers(onClick, () => setOpen(!isOpen));
    return (
      <Slot
        as="button"
        type="button"
        {...props}
        {...state}
        style={{ ...style, anchorName: `--${id}` }}
        onClick={handleClick}
      />
    );
  }

  function Close({ onClick, ...props }) {
    const { setOpen } = useOverlay();
    return <Slot as="button" type="button" {...props} onClick={chainHandlers(onClick, () => setOpen(false))} />;
  }

  function Backdrop({ isDismissable = true }) {
    const { setOpen } = useOverlay();
    const dismiss = (event) => {
      event.stopPropagation();
      return setOpen(false);
    };
    if (isDismissable) return <div className="fr-ui-backdrop" aria-hidden data-slot="dismiss" onClick={dismiss} />;
    return (
      <>
        <div className="fr-ui-backdrop" />
        <div hidden aria-hidden data-slot="dismiss" onClick={dismiss} />
      </>
    );
  }

  return { Root, Trigger, Close, Backdrop, useOverlay };
}

const dialog = createOverlayKind("<Dialog>, <AlertDialog>, <Sheet> or <Drawer>");
const DialogBox = createStyled("div", "dialog", { tabIndex: -1, "aria-modal": true, "data-state": "open" });
const TitleText = createStyled("h2", "dialog-title");

export const { Root: Dialog, Trigger: DialogTrigger, Close: DialogClose } = dialog;
export const DialogHeader = createStyled("div", "dialog-header");
export const DialogFooter = createStyled("div", "dialog-footer");
export const DialogDescription = createStyled("div", "description");
export const DialogTitle = (props) => <TitleText id={dialog.useOverlay().id} {...props} />;
export const DialogPortal = renderChildren;
export const DialogOverlay = () => null;

export function DialogContent({ role = "dialog", side, showCloseButton = role === "dialog", children, ...props }) {
  const { isOpen, id } = dialog.useOverlay();
  if (!isOpen) return null;
  return (
    <div className="fr-ui-overlay" data-slot="portal">
      <dialog.Backdrop isDismissable={role === "dialog"} />
      <DialogBox role={role} aria-labelledby={id} data-side={side} {...omitUnused(props)}>
        {children}
        {showCloseButton && (
          <DialogClose className="fr-ui-dialog-close" aria-label="Close">
            <X size={16} />
          </DialogClose>
        )}
      </DialogBox>
    </div>
  );
}

export const AlertDialogContent = (props) => <DialogContent role="alertdialog" {...props} />;
export const AlertDialogAction = (props) => <DialogClose as={Button} {...props} />;
export const AlertDialogCancel = (props) => <DialogClose as={Button} variant="outline" {...props} />;
export const SheetContent = (props) => <DialogContent side="right" {...props} />;
export const DrawerContent = (props) => <DialogContent side="bottom" showCloseButton={false} {...props} />;
export {
  Dialog as AlertDialog,
  Dialog as Drawer,
  Dialog as Sheet,
  DialogClose as DrawerClose,
  DialogClose as SheetClose,
};
export { DialogTrigger as AlertDialogTrigger, DialogTrigger as DrawerTrigger, DialogTrigger as SheetTrigger };
export { DialogHeader as AlertDialogHeader, DialogHeader as DrawerHeader, DialogHeader as SheetHeader };
export { DialogFooter as AlertDialogFooter, DialogFooter as DrawerFooter, DialogFooter as SheetFooter };
export { DialogTitle as AlertDialogTitle, DialogTitle as DrawerTitle, DialogTitle as SheetTitle };
export {
  DialogDescription as AlertDialogDescription,
  DialogDescription as DrawerDescription,
  DialogDescription as SheetDescription,
};

const PopupBox = createStyled("div", "popup");

function Popup({ anchorId, side, align, style, ...props }) {
  const placement = { "data-side": side, "data-align": align, style: { ...style, positionAnchor: `--${anchorId}` } };
  return <PopupBox {...placement} {...omitUnused(props)} />;
}

function createPopupContent(kind, role) {
  return function PopupContent(props) {
    const { isOpen, id } = kind.useOverlay();
    if (!isOpen) return null;
    return (
      <div className="fr-ui-popup-layer" data-slot="portal">
        <kind.Backdrop />
        <Popup anchorId={id} role={role} tabIndex={-1} data-state="open" {...props} />
      </div>
    );
  };
}

const popover = createOverlayKind("<Popover>");
export const { Root: Popover, Trigger: PopoverTrigger } = popover;
export const PopoverContent = createPopupContent(popover, "dialog");

const menu = createOverlayKind("<DropdownMenu>");
const MenuButton = createStyled("button", "menu-item", { type: "button", role: "menuitem" });
const [MenuRadioContext, useMenuRadioGroup] = createRequiredContext("<DropdownMenuRadioGroup>");

export const { Root: DropdownMenu, Trigger: DropdownMenuTrigger } = menu;
export const DropdownMenuContent = createPopupContent(menu, "menu");
export const DropdownMenuGroup = createStyled("div", null, { role: "group" });
export const DropdownMenuSeparator = createStyled("div", "menu-separator", { role: "separator" });
export const DropdownMenuShortcut = createStyled("span", "menu-shortcut");
const MenuLabel = createStyled("div", "menu-label");
export const DropdownMenuLabel = (props) => <MenuLabel {...omitUnused(props)} />;
// A submenu is shown expanded, under its label.
export { DropdownMenuGroup as DropdownMenuSubContent, DropdownMenuLabel as DropdownMenuSubTrigger };
export { renderChildren as DropdownMenuPortal, renderChildren as DropdownMenuSub };

export function DropdownMenuItem({ onClick, onSelect, variant, ...props }) {
  const { setOpen } = menu.useOverlay();
  const handleClick = chainHandlers(onClick, chainHandlers(onSelect, () => setOpen(false)));
  return <MenuButton {...omitUnused(props)} data-variant={variant} onClick={handleClick} />;
}

export function DropdownMenuCheckboxItem({ checked, onCheckedChange, onClick, children, ...props }) {
  const handleClick = chainHandlers(onClick, () => onCheckedChange?.(!checked));
  return (
    <DropdownMenuItem role="menuitemcheckbox" aria-checked={Boolean(checked)} {...props} onClick={handleClick}>
      <Check />
      {children}
    </DropdownMenuItem>
  );
}

export function DropdownMenuRadioGroup({ value, onValueChange, ...props }) {
  return (
    <MenuRadioContext value={{ value, onValueChange }}>
      <DropdownMenuGroup {...props} />
    </MenuRadioContext>
  );
}

export function DropdownMenuRadioItem({ value, ...props }) {
  const group = useMenuRadioGroup();
  const state = { checked: group.value === value, onCheckedChange: () => group.onValueChange?.(value) };
  return <DropdownMenuCheckboxItem role="menuitemradio" {...props} {...state} />;
}

// A tooltip is always mounted, and CSS shows it while the trigger before it is hovered or focused.
const tooltip = createOverlayKind("<Tooltip> or <HoverCard>");

export const Tooltip = tooltip.Root;
export const TooltipContent = (props) => (
  <Popup anchorId={tooltip.useOverlay().id} role="tooltip" side="top" {...props} />
);
export const HoverCardContent = (props) => <TooltipContent side="bottom" {...props} />;

export function TooltipTrigger({ style, ...props }) {
  return <Slot as="button" type="button" {...props} style={{ ...style, anchorName: `--${tooltip.useOverlay().id}` }} />;
}
export { renderChildren as TooltipProvider, Tooltip as HoverCard, TooltipTrigger as HoverCardTrigger };
