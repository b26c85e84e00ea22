import { useEffect, useRef } from "react";

const END_TOLERANCE_PIXELS = 24;

/** A ref for a scrolling box with one child. It starts at its end, and stays there until the user scrolls up. */
export function useScrollToEnd() {
  const ref = useRef(null);
  useEffect(() => {
    const box = ref.current;
    let isFollowing = true;
    let lastTop = 0;
    box.onscroll = () => {
      const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < END_TOLERANCE_PIXELS;
      isFollowing = isAtEnd || (isFollowing && box.scrollTop >= lastTop);
      lastTop = box.scrollTop;
    };
    const observer = new ResizeObserver(() => {
      if (isFollowing) box.scrollTop = box.scrollHeight;
      lastTop = box.scrollTop;
    });
    observer.observe(box);
    observer.observe(box.firstElementChild);
    return () => observer.disconnect();
  }, []);
  return ref;
}
