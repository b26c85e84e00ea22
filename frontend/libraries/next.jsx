// next/link and next/image, without a router or an image optimiser.

import { React } from "./guest_react.js";

export function Link({ href, prefetch: _p, replace: _r, scroll: _s, passHref: _h, legacyBehavior: _l, ...props }) {
  return <a {...props} href={href?.pathname ?? href} />;
}

export function Image({ src, fill, layout, objectFit, alt, width, height, className, style, onClick }) {
  const fillStyle = (fill || layout === "fill") && { position: "absolute", inset: 0, width: "100%", height: "100%" };
  const props = { alt, width, height, className, onClick, style: { objectFit, ...fillStyle, ...style } };
  return <img {...props} src={src?.src ?? src} />;
}
