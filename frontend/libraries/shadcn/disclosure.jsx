// The shadcn components that show one part of their content at a time. Hidden content is not mounted.

import { React } from "../guest_react.js";
import { getIcon } from "../lucide.jsx";
import {
  chainHandlers,
  createRequiredContext,
  createStyled,
  getOpenState,
  Slot,
  useControllableState,
  useSelection,
} from "./primitives.jsx";

const ChevronDown = getIcon("ChevronDown");

const [TabsContext, useTabs] = createRequiredContext("<Tabs>");
const TabsBox = createStyled("div", "tabs");
const TabButton = createStyled("button", "tabs-trigger", { type: "button", role: "tab" });
const TabPanel = createStyled("div", "tabs-content", { role: "tabpanel", "data-state": "active" });

export function Tabs({ value, defaultValue, onValueChange, orientation, activationMode: _, ...props }) {
  const selection = useSelection({ value, defaultValue, onValueChange });
  return (
    <TabsContext value={selection}>
      <TabsBox {...props} data-orientation={orientation} />
    </TabsContext>
  );
}

export const TabsList = createStyled("div", "tabs-list", { role: "tablist" });

export function TabsTrigger({ value, onClick, ...props }) {
  const { has, toggle } = useTabs();
  const state = { "aria-selected": has(value), "data-state": has(value) ? "active" : "inactive" };
  return <TabButton {...props} {...state} onClick={chainHandlers(onClick, () => toggle(value))} />;
}

export function TabsContent({ value, ...props }) {
  return useTabs().has(value) ? <TabPanel {...props} /> : null;
}

const [CollapsibleContext, useCollapsible] = createRequiredContext("<Collapsible> or <AccordionItem>");

export function Collapsible({ open, defaultOpen = false, onOpenChange, disabled, ...props }) {
  const [isOpen, setOpen] = useControllableState(open, defaultOpen, onOpenChange);
  return (
    <CollapsibleContext value={{ isOpen, setOpen, disabled }}>
      <Slot as="div" {...props} data-state={getOpenState(isOpen)} />
    </CollapsibleContext>
  );
}

export function CollapsibleTrigger({ onClick, ...props }) {
  const { isOpen, setOpen, disabled } = useCollapsible();
  const state = { disabled, "aria-expanded": isOpen, "data-state": getOpenState(isOpen) };
  return (
    <Slot
      as="button"
      type="button"
      {...state}
      {...props}
      onClick={chainHandlers(onClick, () => setOpen(!isOpen))}
    />
  );
}

export function CollapsibleContent(props) {
  return useCollapsible().isOpen ? <Slot as="div" {...props} data-state="open" /> : null;
}

const [AccordionContext, useAccordion] = createRequiredContext("<Accordion>");
const AccordionSection = createStyled(Collapsible, "accordion-item");
const AccordionButton = createStyled(CollapsibleTrigger, "accordion-trigger");

export function Accordion({ type, value, defaultValue, onValueChange, collapsible, ...props }) {
  const selection = useSelection({ type, value, defaultValue, onValueChange, isClearable: collapsible });
  return (
    <AccordionContext value={selection}>
      <div {...props} />
    </AccordionContext>
  );
}

export function AccordionItem({ value, ...props }) {
  const { has, toggle } = useAccordion();
  return <AccordionSection {...props} open={has(value)} onOpenChange={() => toggle(value)} />;
}

export function AccordionTrigger({ children, ...props }) {
  return (
    <AccordionButton {...props}>
      {children}
      <ChevronDown size={16} />
    </AccordionButton>
  );
}

export const AccordionContent = createStyled(CollapsibleContent, "accordion-content", { role: "region" });
