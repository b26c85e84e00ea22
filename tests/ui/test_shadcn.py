"""The state of the shadcn components that need no browser."""

import pytest


async def click_label(driver, label):
    (button,) = [node for node in driver.find_nodes("button") if node["props"].get("aria-label") == label]
    assert (await driver.ui.act(button["props"]["onClick"])).error is None


@pytest.mark.parametrize(
    ("mode", "expected_days"), [("single", ["3"]), ("multiple", ["3", "6"]), ("range", ["3", "4", "5", "6"])]
)
async def test_calendar_selects_days_by_mode(driver, mode, expected_days):
    await driver.run(f"""import {{ Calendar }} from "@/components/ui/calendar";
        let selected;
        mount(() => <Calendar mode="{mode}" defaultMonth={{new Date(2024, 0, 31)}} selected={{selected}}
            onSelect={{(value) => selected = value}} disabled={{{{ after: new Date(2024, 1, 27) }}}} />);""")
    for label in ("Next month", "Tue Feb 06 2024", "Sat Feb 03 2024"):
        await click_label(driver, label)
    buttons = driver.find_nodes("button")
    assert [driver.get_text(node) for node in buttons if node["props"].get("aria-pressed")] == expected_days
    assert [driver.get_text(node) for node in buttons if node["props"].get("disabled")] == ["28", "29"]


async def test_carousel_stops_at_last_slide(driver):
    await driver.run("""import { Carousel, CarouselContent, CarouselItem, CarouselNext } from "../ui/Carousel";
        mount(<Carousel><CarouselContent><CarouselItem /><CarouselItem /></CarouselContent><CarouselNext /></Carousel>);
    """)
    await driver.click()
    assert driver.get_props("div", -1)["style"] == {"transform": "translateX(-100%)"}
    assert driver.get_props("button")["disabled"]


async def test_command_filters_items_and_reports_selection(driver):
    await driver.run("""import { Command, CommandInput, CommandItem } from "@/components/ui/command";
        const items = ["Remix", "Astro"].map((name) => <CommandItem onSelect={console.log}>{name}</CommandItem>);
        mount(<Command><CommandInput />{items}</Command>);""")
    await driver.act("input", "onChange", "ast")
    assert (driver.get_text(), (await driver.click()).logs) == ("Astro", "Astro\n")


async def test_sidebar_trigger_hides_sidebar(driver):
    await driver.run("""import { Sidebar, SidebarProvider, SidebarTrigger } from "@/components/ui/sidebar";
        mount(<SidebarProvider><Sidebar>Home</Sidebar><SidebarTrigger /></SidebarProvider>);""")
    assert driver.get_text() == "Home"
    await driver.click()
    assert driver.get_text() == ""


@pytest.mark.parametrize(
    "source",
    [
        "import { useToast } from '@/hooks/use-toast'; useToast().toast({ title: 'Saved', description: 'Two rows' });",
        "import { toast } from 'sonner'; toast.success('Saved', { description: 'Two rows' });",
    ],
)
async def test_toast_is_shown_without_toaster(driver, source):
    await driver.run(source)
    assert driver.get_text() == "Saved: Two rowsOK"


async def test_unknown_component_module_lists_available_ones(driver):
    message = (await driver.run_for_error("import { Form } from '@/components/ui/form';")).message
    assert "ui/form" in message and "accordion, alert, " in message
