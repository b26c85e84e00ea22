"""shadcn, framer-motion and next/link, used as a user would."""

import asyncio

import pytest
from playwright.async_api import expect

pytestmark = pytest.mark.asyncio(loop_scope="module")


def import_shadcn(**names_by_module):
    return "".join(
        f'import {{ {names} }} from "@/components/ui/{module.replace("_", "-")}";\n'
        for module, names in names_by_module.items()
    )


async def test_controls_report_changes_and_submit_with_form(page, open_view):
    imports = import_shadcn(
        button="Button",
        checkbox="Checkbox",
        label="Label",
        radio_group="RadioGroup, RadioGroupItem",
        select="Select, SelectContent, SelectItem, SelectTrigger, SelectValue",
        slider="Slider",
        switch="Switch",
        toggle_group="ToggleGroup, ToggleGroupItem",
    )
    code = """const state = {};
        const record = (name) => (value) => { state[name] = value; };
        mount(() => <form onSubmit={(values) => save(values, state)}>
          <Checkbox id="terms" name="terms" onCheckedChange={record("terms")} /><Label htmlFor="terms">Terms</Label>
          <Switch name="wifi" defaultChecked onCheckedChange={record("wifi")} />
          <RadioGroup name="size" defaultValue="s" onValueChange={record("size")}>
            <RadioGroupItem value="s" /><RadioGroupItem value="m" /></RadioGroup>
          <Slider defaultValue={[20, 80]} step={5} onValueChange={record("range")} />
          <Select name="day" onValueChange={record("day")}>
            <SelectTrigger><SelectValue placeholder="Pick a day" /></SelectTrigger>
            <SelectContent>{["Mon", "Tue"].map((day) => <SelectItem key={day} value={day}><b>{day}</b></SelectItem>)}
            </SelectContent></Select>
          <ToggleGroup type="multiple" onValueChange={record("marks")}>
            <ToggleGroupItem value="b">Bold</ToggleGroupItem></ToggleGroup>
          <Button variant="destructive" className="h-20">Save</Button></form>);"""
    saved = asyncio.Queue()
    await open_view(imports + code, round_trip_ms=50, save=lambda values, state: saved.put_nowait((values, state)))
    await page.get_by_text("Terms").click()
    await page.get_by_role("switch").click()
    await page.get_by_role("radio").last.click()
    for _ in range(2):
        await page.get_by_role("slider").last.press("ArrowLeft")
    await page.get_by_role("combobox").click()
    await page.get_by_role("option", name="Tue").click()
    await page.get_by_role("button", name="Bold").click()
    await expect(page.get_by_role("button", name="Save")).to_have_css("height", "80px")
    await expect(page.get_by_role("button", name="Save")).to_have_css("background-color", "rgb(220, 38, 38)")
    await page.get_by_role("button", name="Save").click()
    values, state = await saved.get()
    assert values == {"terms": True, "wifi": False, "size": "m", "day": "Tue"}
    assert state == {**values, "range": [20, 70], "marks": ["b"]}


async def test_tabs_and_accordion_mount_only_visible_content(page, open_view):
    imports = import_shadcn(
        tabs="Tabs, TabsContent, TabsList, TabsTrigger",
        accordion="Accordion, AccordionContent, AccordionItem, AccordionTrigger",
    )
    code = """const Broken = () => { throw Error("mounted"); };
        mount(<Tabs defaultValue="a">
          <TabsList><TabsTrigger value="a">A</TabsTrigger><TabsTrigger value="b">B</TabsTrigger></TabsList>
          <TabsContent value="a">first</TabsContent><TabsContent value="never"><Broken /></TabsContent>
          <TabsContent value="b"><Accordion type="single" collapsible>{["x", "y"].map((item) =>
            <AccordionItem key={item} value={item}><AccordionTrigger>open {item}</AccordionTrigger>
              <AccordionContent>body {item}</AccordionContent></AccordionItem>)}</Accordion></TabsContent></Tabs>);"""
    await open_view(imports + code)
    await expect(page.get_by_role("tabpanel")).to_have_text("first")
    await page.get_by_role("tab", name="A").press("ArrowRight")
    for item, expected_texts in (("x", ["body x"]), ("y", ["body y"]), ("y", [])):
        await page.get_by_role("button", name=f"open {item}").click()
        await expect(page.get_by_role("region")).to_have_text(expected_texts)


@pytest.mark.parametrize("host", ["page", "react"])
async def test_dialog_menu_and_tooltip_open_and_close(page, open_view, host):
    imports = import_shadcn(
        button="Button",
        dialog="Dialog, DialogContent, DialogTitle, DialogTrigger",
        dropdown_menu="DropdownMenu, DropdownMenuContent, DropdownMenuItem, DropdownMenuTrigger",
        tooltip="Tooltip, TooltipContent, TooltipTrigger",
    )
    code = """let picked = "";
        mount(() => <div className="flex h-12 translate-x-1 overflow-hidden">
          <Dialog><DialogTrigger asChild><Button>Edit</Button></DialogTrigger>
            <DialogContent><DialogTitle>Profile</DialogTitle>
              <input name="own" className="h-60" /></DialogContent></Dialog>
          <DropdownMenu><DropdownMenuTrigger>Menu</DropdownMenuTrigger><DropdownMenuContent>
            {["one", "two"].map((item) =>
              <DropdownMenuItem key={item} onSelect={() => picked = item}>{item}</DropdownMenuItem>)}
          </DropdownMenuContent></DropdownMenu>
          <Tooltip><TooltipTrigger>Help</TooltipTrigger><TooltipContent>Hint</TooltipContent></Tooltip>
          <h1>{picked}</h1></div>);"""
    await open_view(imports + code, host=host)
    await page.get_by_role("button", name="Edit").click()
    await expect(page.get_by_role("dialog", name="Profile")).to_be_in_viewport(ratio=1)
    for _ in range(2):
        await page.keyboard.press("Tab")
    await expect(page.locator("[name=own]")).to_be_focused()
    await page.keyboard.press("Escape")
    await expect(page.get_by_role("button", name="Edit")).to_be_focused()
    await page.get_by_role("button", name="Menu").click()
    await expect(page.get_by_role("menu")).to_be_in_viewport(ratio=1)
    await page.keyboard.press("ArrowDown")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("heading")).to_have_text("two")
    await expect(page.get_by_role("menu")).to_have_count(0)
    await expect(page.get_by_text("Hint")).to_be_hidden()
    await page.get_by_role("button", name="Help").hover()
    await expect(page.get_by_role("tooltip")).to_be_visible()


async def test_motion_shows_final_state_and_link_keeps_only_external_address(page, open_view):
    await open_view("""import { AnimatePresence, motion } from "framer-motion"; import Link from "next/link";
        import { cn } from "@/lib/utils";
        const variants = { hidden: { opacity: 0, y: 20 }, shown: { opacity: 0.5, y: [0, 7] } };
        mount(<AnimatePresence><motion.ul initial="hidden" animate="shown" exit={{ opacity: 0 }} layout>
          <motion.li variants={variants} whileHover={{ scale: 2 }} className={cn("p-8", false, "p-1")}>
            <Link href="/about">inside</Link><Link href="https://example.com/">outside</Link>
          </motion.li></motion.ul></AnimatePresence>);""")
    for name, value in {"opacity": "0.5", "transform": "matrix(1, 0, 0, 1, 0, 7)", "padding": "4px"}.items():
        await expect(page.get_by_role("listitem")).to_have_css(name, value)
    await expect(page.get_by_role("link")).to_have_text(["outside"])


async def test_brand_icon_has_its_own_shape(page, open_view):
    await open_view('import { Twitter, Unknown } from "lucide-react"; mount(<><Twitter /><Unknown /></>);')
    await expect(page.locator("[data-icon=Twitter] path")).to_have_count(1)
    await expect(page.locator("[data-icon=Unknown] path")).to_have_count(8)
