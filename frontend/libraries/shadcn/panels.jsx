// shadcn's Carousel, and its resizable panels, which keep their initial sizes here.

import { cn } from "../class_names.js";
import { React } from "../guest_react.js";
import { getIcon } from "../lucide.jsx";
import { Button } from "./controls.jsx";
import { createRequiredContext } from "./primitives.jsx";
import { createUtilityStyled } from "./utility_styled.jsx";

const [CarouselContext, useCarousel] = createRequiredContext("<Carousel>");
const SlideIndexContext = React.createContext(0);

export function Carousel({ opts, className, style, children }) {
  const [index, setIndex] = React.useState(opts?.startIndex ?? 0);
  const [slideCount, setSlideCount] = React.useState(0);
  return (
    <CarouselContext value={{ index, setIndex, slideCount, setSlideCount, isLoop: opts?.loop }}>
      <div role="region" aria-roledescription="carousel" className={cn("relative", className)} style={style}>
        {children}
      </div>
    </CarouselContext>
  );
}

export function CarouselContent({ className, children }) {
  const { index, setSlideCount } = useCarousel();
  const slides = React.Children.toArray(children);
  React.useEffect(() => setSlideCount(slides.length), [slides.length]);
  return (
    <div className="overflow-hidden">
      <div className={cn("-ml-4 flex", className)}>
        <SlideIndexContext value={index}>{slides}</SlideIndexContext>
      </div>
    </div>
  );
}

const Slide = createUtilityStyled("div", "min-w-0 shrink-0 grow-0 basis-full pl-4 transition-transform");

// A percentage refers to the slide's own width, which the worker does not know.
export function CarouselItem({ style, ...props }) {
  const index = React.useContext(SlideIndexContext);
  return <Slide role="group" {...props} style={{ ...style, transform: `translateX(${-100 * index}%)` }} />;
}

function createCarouselButton(iconName, label, step, side) {
  const Icon = getIcon(iconName);
  return function CarouselButton({ className, children, ...props }) {
    const { index, setIndex, slideCount, isLoop } = useCarousel();
    return (
      <Button
        type="button"
        variant="outline"
        aria-label={label}
        disabled={!isLoop && (index + step < 0 || index + step >= slideCount)}
        onClick={() => setIndex((index + step + slideCount) % slideCount)}
        {...props}
        className={cn("absolute top-1/2 size-8 -translate-y-1/2 rounded-full p-0", side, className)}
      >
        {children ?? <Icon size={16} />}
      </Button>
    );
  };
}

// Inside the carousel, since the view clips what lies beyond its edge.
export const CarouselPrevious = createCarouselButton("ArrowLeft", "Previous slide", -1, "left-2");
export const CarouselNext = createCarouselButton("ArrowRight", "Next slide", 1, "right-2");

export function ResizablePanelGroup({ direction, orientation = direction, className, children }) {
  return <div className={cn("flex size-full", orientation === "vertical" && "flex-col", className)}>{children}</div>;
}

export function ResizablePanel({ defaultSize, className, children }) {
  const style = { flex: `${parseFloat(defaultSize) || 50} 1 0` };
  return <div className={cn("overflow-hidden", className)} style={style}>{children}</div>;
}

export const ResizableHandle = () => <div role="separator" className="shrink-0 basis-px bg-border" />;
