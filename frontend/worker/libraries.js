// The modules that generated code may import besides React. They run in the worker and render plain tags.

import { setReact } from "../libraries/guest_react.js";

// With `require`, esbuild evaluates a module on first use.
const loadContent = () => require("../libraries/shadcn/content.jsx");
const loadControls = () => require("../libraries/shadcn/controls.jsx");
const loadDisclosure = () => require("../libraries/shadcn/disclosure.jsx");
const loadOverlays = () => require("../libraries/shadcn/overlays.jsx");
const loadNavigation = () => require("../libraries/shadcn/navigation.jsx");
const loadToast = () => require("../libraries/shadcn/toast.js");
const loadClassNames = () => require("../libraries/class_names.js");
const loadNext = () => require("../libraries/next.jsx");
const loadMotion = () => require("../libraries/motion.jsx").motionModule;

const SHADCN_LOADERS = [
  [
    loadContent,
    "alert aspect-ratio avatar badge breadcrumb card pagination progress scroll-area separator skeleton table",
  ],
  [loadControls, "button checkbox input label radio-group select slider switch textarea toggle toggle-group"],
  [loadDisclosure, "accordion collapsible tabs"],
  [loadOverlays, "alert-dialog dialog drawer dropdown-menu hover-card popover sheet tooltip"],
  [() => require("../libraries/shadcn/chart.jsx"), "chart"],
  [() => require("../libraries/shadcn/calendar.jsx"), "calendar"],
  [() => require("../libraries/shadcn/command.jsx"), "command"],
  [() => require("../libraries/shadcn/panels.jsx"), "carousel resizable"],
  [loadNavigation, "navigation-menu sidebar"],
  [() => loadNavigation().menubarModule, "menubar"],
  [loadToast, "sonner toast toaster use-toast"],
];

const LOADERS = {
  "lucide-react": () => require("../libraries/lucide.jsx").lucideModule,
  "recharts": () => require("../libraries/recharts/components.jsx").rechartsModule,
  "framer-motion": loadMotion,
  "motion/react": loadMotion,
  "next/link": () => ({ default: loadNext().Link }),
  "next/image": () => ({ default: loadNext().Image }),
  "sonner": () => ({ ...loadToast() }),
  "@/hooks/use-toast": () => ({ ...loadToast() }),
  "clsx": () => ({ default: loadClassNames().clsx, clsx: loadClassNames().clsx }),
  "tailwind-merge": () => ({ twMerge: loadClassNames().twMerge }),
  "class-variance-authority": () => ({ cva: loadClassNames().cva, cx: loadClassNames().clsx }),
  "@/lib/utils": () => ({ cn: loadClassNames().cn }),
  ...Object.fromEntries(SHADCN_LOADERS.flatMap(([load, names]) => {
    return names.split(" ").map((name) => [`@/components/ui/${name}`, () => ({ ...load() })]);
  })),
};

/** The modules by specifier. Each is evaluated when it is first read. */
export function createLibraries(React) {
  setReact(React);
  const libraries = {};
  for (const [specifier, load] of Object.entries(LOADERS)) {
    let module;
    Object.defineProperty(libraries, specifier, { enumerable: true, get: () => module ??= load() });
  }
  return libraries;
}
