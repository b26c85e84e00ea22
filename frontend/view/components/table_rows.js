import { useEffect, useState } from "react";

const FIRST_PAINT_ROW_COUNT = 100;

/** When a table becomes long, its first rows are painted one frame before the rest, whose layout is slow. */
export function TableRows({ rows, canDefer }) {
  const isLong = rows.length > FIRST_PAINT_ROW_COUNT;
  const [wasLong, setWasLong] = useState(false);
  useEffect(() => {
    if (isLong === wasLong) return;
    let timer;
    const frame = requestAnimationFrame(() => timer = setTimeout(setWasLong, 0, isLong));
    return () => {
      cancelAnimationFrame(frame);
      clearTimeout(timer);
    };
  }, [isLong, wasLong]);
  return canDefer && isLong && !wasLong ? rows.slice(0, FIRST_PAINT_ROW_COUNT) : rows;
}
