import { clsx } from "clsx";
import { twMerge } from "tailwind-merge";

export { cva } from "class-variance-authority";
export { clsx, twMerge };

export const cn = (...inputs) => twMerge(clsx(inputs));
