// The shadcn components that have no state.

import { React } from "../guest_react.js";
import { getIcon } from "../lucide.jsx";
import { Button } from "./controls.jsx";
import { createStyled } from "./primitives.jsx";

const [ChevronLeft, ChevronRight, Ellipsis] = ["ChevronLeft", "ChevronRight", "Ellipsis"].map(getIcon);

export const Card = createStyled("div", "card");
export const CardHeader = createStyled("div", "card-header");
export const CardTitle = createStyled("h3", "card-title");
export const CardDescription = createStyled("div", "description");
export const CardAction = createStyled("div", "card-action");
export const CardContent = createStyled("div", "card-content");
export const CardFooter = createStyled("div", "card-footer");

const AlertBox = createStyled("div", "alert", { role: "alert" });
export const Alert = ({ variant, ...props }) => <AlertBox {...props} data-variant={variant ?? "default"} />;
export const AlertTitle = createStyled("h5", "alert-title");
export const AlertDescription = createStyled("div", "alert-description");

const BadgeBox = createStyled("span", "badge");
export const Badge = ({ variant, ...props }) => <BadgeBox {...props} data-variant={variant ?? "default"} />;

export const Avatar = createStyled("span", "avatar");
export const AvatarFallback = createStyled("span", "avatar-fallback");
const AvatarPicture = createStyled("img", "avatar-image");
/** A path such as "/avatar.png" names no file here, so the fallback shows. */
export const AvatarImage = (props) => /^(https?:|data:)/.test(props.src) ? <AvatarPicture {...props} /> : null;

const Rule = createStyled("div", "separator", { role: "separator" });
export const Separator = ({ orientation = "horizontal", decorative: _, ...props }) => (
  <Rule {...props} data-orientation={orientation} />
);

export const Skeleton = createStyled("div", "skeleton");

const ScrollBox = createStyled("div", "scroll-area");
export const ScrollArea = ({ type: _, ...props }) => <ScrollBox {...props} />;
export const ScrollBar = () => null;

export const AspectRatio = ({ ratio = 1, style, ...props }) => (
  <div {...props} style={{ position: "relative", aspectRatio: ratio, ...style }} />
);

const ProgressTrack = createStyled("div", "progress", { role: "progressbar" });
export function Progress({ value, max = 100, indicatorClassName = "", ...props }) {
  const percent = Math.min(100, Math.max(0, value / max * 100 || 0));
  return (
    <ProgressTrack aria-valuenow={String(value ?? 0)} aria-valuemax={String(max)} {...props}>
      <div className={`fr-ui-progress-bar ${indicatorClassName}`} style={{ width: `${percent}%` }} />
    </ProgressTrack>
  );
}

export const Table = createStyled("table", "table");
export const TableHeader = "thead";
export const TableBody = "tbody";
export const TableFooter = "tfoot";
export const TableRow = "tr";
export const TableHead = "th";
export const TableCell = "td";
export const TableCaption = "caption";

export const Breadcrumb = createStyled("nav", "breadcrumb", { "aria-label": "Breadcrumb" });
export const BreadcrumbList = createStyled("ol", "breadcrumb-list");
export const BreadcrumbItem = createStyled("li", "breadcrumb-item");
export const BreadcrumbPage = createStyled("span", "breadcrumb-page", { "aria-current": "page" });
const Anchor = createStyled("a", "breadcrumb-link");
export const BreadcrumbLink = ({ href, ...props }) => (
  <Anchor {...props} href={/^https?:/.test(href) ? href : undefined} />
);
export const BreadcrumbEllipsis = () => <Ellipsis size={16} />;
export const BreadcrumbSeparator = ({ children = <ChevronRight size={14} />, ...props }) => (
  <li aria-hidden {...props}>{children}</li>
);

export const Pagination = createStyled("nav", "pagination", { "aria-label": "Pagination" });
export const PaginationContent = createStyled("ul", "pagination");
export const PaginationItem = "li";
export const PaginationEllipsis = BreadcrumbEllipsis;
export const PaginationLink = ({ isActive, href: _, ...props }) => (
  <Button
    type="button"
    size="icon"
    variant={isActive ? "outline" : "ghost"}
    aria-current={isActive && "page"}
    {...props}
  />
);
export const PaginationPrevious = (props) => (
  <PaginationLink size="default" {...props}>
    <ChevronLeft />Previous
  </PaginationLink>
);
export const PaginationNext = (props) => (
  <PaginationLink size="default" {...props}>
    Next<ChevronRight />
  </PaginationLink>
);
