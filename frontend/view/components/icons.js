import { icons as lucideIcons } from "lucide";
import * as brandIcons from "./brand_icons.js";

const icons = { ...brandIcons, ...lucideIcons };

/** lucide-react exports each icon as `Name`, `NameIcon` and `LucideName`. An unknown name gives a dashed circle. */
export function getIconShapes(name) {
  const candidates = [name, name.replace(/^Lucide|Icon$/, ""), "CircleDashed"];
  return icons[candidates.find((candidate) => Object.hasOwn(icons, candidate))];
}
